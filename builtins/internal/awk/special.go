package awk

import (
	"slices"
	"strings"
)

var initialValues = map[string]value{
	"FS": stringValue(" "), "OFS": stringValue(" "), "RS": stringValue("\n"), "ORS": stringValue("\n"),
	"OFMT": stringValue("%.6g"), "CONVFMT": stringValue("%.6g"), "SUBSEP": stringValue("\x1c"),
	"FPAT": stringValue("[^[:space:]]+"), "FIELDWIDTHS": stringValue(""),
	"FILENAME": stringValue(""), "ERRNO": stringValue(""), "RT": stringValue(""),
	"NR": numberValue(0), "FNR": numberValue(0), "ARGIND": numberValue(0), "IGNORECASE": numberValue(0),
	"RSTART": numberValue(0), "RLENGTH": numberValue(0), "inplace::enable": numberValue(1),
}

func isSpecial(name string) bool {
	_, found := initialValues[name]
	return found || slices.Contains([]string{"NF", "ARGC", "ARGV", "ENVIRON", "PROCINFO"}, name)
}

// global returns a variable, which comes into being when it is first named.
func (in *interp) global(name string) *cell {
	if c := in.globals[name]; c != nil {
		return c
	}
	c := &cell{value: initialValues[name]}
	in.globals[name] = c
	switch name {
	case "RT":
		in.terminator = c
	case "ENVIRON":
		environ := in.arrayIn(c, name)
		for _, setting := range in.call.Shell.Environ() {
			variable, text, _ := strings.Cut(setting, "=")
			environ.set(variable, inputValue(text))
		}
	case "PROCINFO":
		info := in.arrayIn(c, name)
		info.set("version", stringValue("5.2.1"))
		info.set("strftime", stringValue(defaultTimeFormat))
		info.set("platform", stringValue("posix"))
		info.set("FS", stringValue(in.splitBy))
		for _, id := range []string{"uid", "euid", "gid", "egid"} {
			info.set(id, numberValue(1000))
		}
	case "SYMTAB", "FUNCTAB":
		refuse(name, "keep the values in an array of your own")
	}
	return c
}

func (in *interp) setArguments(operands []string) {
	argv := in.arrayIn(in.global("ARGV"), "ARGV")
	argv.element(integerKey(0)).value = inputValue("awk")
	for i, operand := range operands {
		argv.element(integerKey(i + 1)).value = inputValue(operand)
	}
	in.global("ARGC").value = numberValue(float64(len(operands) + 1))
}

// assignOperand carries out NAME=VALUE, and reports whether operand has that form.
func (in *interp) assignOperand(operand string) bool {
	name, text, found := strings.Cut(operand, "=")
	if !found || name == "" || nameLength(name) != len(name) {
		return false
	}
	if _, builtin := arities[name]; builtin || isKeyword(name) || in.functions[name] != nil {
		in.fatalf("cannot use `%s' as a variable's name", name)
	}
	v := inputValue(unescape(text))
	if len(text) > 2 && strings.HasPrefix(text, "@/") && strings.HasSuffix(text, "/") {
		v = value{text: text[2 : len(text)-1], kind: regexKind}
	}
	(&compiler{interp: in}).setter(&node{op: variableOp, text: name})(v)
	return true
}

// reaction returns what must follow an assignment to a global variable, or nil.
func (in *interp) reaction(name string) func() {
	text := func() string { return in.toText(in.global(name).value) }
	switch name {
	case "FS", "FPAT", "FIELDWIDTHS":
		return func() { in.chooseSplitter(name) }
	case "RS":
		return in.chooseRecordSeparator
	case "IGNORECASE":
		return func() {
			in.ignoreCase = in.global(name).toBool()
			in.chooseRecordSeparator()
		}
	case "OFS":
		return func() {
			in.wholeRecord() // changed fields are joined by the OFS of their time
			in.outputSeparator = text()
		}
	case "ORS":
		return func() { in.outputTerminator = text() }
	case "OFMT":
		return func() { in.outputFormat = numberFormat(text()) }
	case "CONVFMT":
		return func() { in.conversionFormat = numberFormat(text()) }
	}
	return nil
}

func (in *interp) chooseRecordSeparator() {
	in.recordSeparator = in.toText(in.global("RS").value)
	if len(in.recordSeparator) > 1 {
		in.recordRegex = in.compileRegex(in.recordSeparator)
	}
	in.chooseSplitter(in.splitBy)
}

func (in *interp) chooseSplitter(variable string) {
	in.splitBy = variable
	if info := in.globals["PROCINFO"]; info != nil {
		info.array.set("FS", stringValue(variable))
	}
	switch text := in.toText(in.global(variable).value); {
	case in.csv:
		in.splitter = &splitter{mode: intoCSV}
	case variable == "FPAT":
		in.splitter = &splitter{mode: intoMatches, re: in.compileRegex(text)}
	case variable == "FIELDWIDTHS":
		in.splitter = in.fixedWidths(text)
	case in.recordSeparator == "" && len(text) == 1 && text != " ":
		in.splitter = &splitter{mode: atAnyOf, separator: text + "\n"}
	default:
		in.splitter = in.separatedBy(text)
	}
}

// environment returns ENVIRON for a command, or nil if the program never names it.
func (in *interp) environment() []string {
	environ := in.globals["ENVIRON"]
	if environ == nil {
		return nil
	}
	settings := []string{}
	for _, k := range environ.array.keys() {
		settings = append(settings, k.String()+"="+in.toText(environ.array.find(k).value))
	}
	return settings
}

func (in *interp) lookupEnv(name string) (string, bool) {
	environ := in.globals["ENVIRON"]
	if environ == nil {
		return in.call.Shell.LookupEnv(name)
	}
	if setting := environ.array.find(textKey(name)); setting != nil {
		return in.toText(setting.value), true
	}
	return "", false
}

// checkSetting refuses the elements of PROCINFO that would change how gawk reads and writes.
func checkSetting(subscript *node) {
	if subscript.op == groupOp {
		subscript = subscript.args[len(subscript.args)-1]
	}
	if name := subscript.text; subscript.op == stringOp && (name == "NONFATAL" || name == "READ_TIMEOUT" || name == "RETRY") {
		refuse(`PROCINFO["`+name+`"]`, "test the file beforehand, or run the command under timeout")
	}
}
