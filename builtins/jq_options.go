package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/shell/command"
)

type jqOptions struct {
	call   *command.Call
	filter string
	files  []string

	nullInput, rawInput, slurp, stream, seq bool
	raw, exitStatus, unbuffered             bool
	fromFile, monochrome                    bool
	style                                   jsonval.Style
	end                                     string // follows each output
	libraries                               []string

	names  []string // of the variables
	values []jsonval.Value

	operands   []string        // the filter and the files
	positional []jsonval.Value // $ARGS.positional

	// readPositional is set once --args or --jsonargs has been seen.
	readPositional func(string) (jsonval.Value, error)
	version, help  bool
}

func jqParseArgs(c *command.Call) (*jqOptions, error) {
	o := &jqOptions{call: c, end: "\n", style: jsonval.Style{Pretty: true, Indent: "  "}}
	f := c.Flags()
	o.declareInput(f)
	o.declareOutput(f)
	o.declareVariables(f)
	f.Bool(&o.version, "-V, --version", "print the version of jq that this follows")
	f.Bool(&o.help, "-h", "the same as --help")
	f.IsOperand = func(arg string) bool { return arg[1] != '-' && !unicode.IsLetter(rune(arg[1])) }
	f.OnOperand = o.addOperand
	if _, err := f.Parse(); err != nil {
		return nil, err
	}
	switch {
	case o.help:
		c.Args = []string{"--help"}
		f.Operands() // prints the help, and ends the command
	case o.version:
		c.Stdout.WriteString("jq-1.8.2\n")
		return nil, command.Exit(0)
	}
	return o, o.finish()
}

func (o *jqOptions) addOperand(arg string) error {
	if len(o.operands) == 0 || o.readPositional == nil {
		o.operands = append(o.operands, arg)
		return nil
	}
	v, err := o.readPositional(arg)
	o.positional = append(o.positional, v)
	return err
}

func (o *jqOptions) finish() (err error) {
	o.style.Color = o.style.Color && !o.monochrome
	named := jsonval.NewObject(len(o.names))
	for i, name := range o.names {
		named.Set(name, o.values[i])
	}
	o.names = append(o.names, "ARGS")
	o.values = append(o.values, jqArgsShape.Object(jsonval.NewArray(o.positional...), named))
	if len(o.operands) == 0 && o.fromFile {
		return errors.New("-f needs the name of a file")
	} else if len(o.operands) == 0 {
		o.filter = "."
		return nil
	}
	o.filter, o.files = o.operands[0], o.operands[1:]
	if o.fromFile {
		o.filter, err = o.readFile(o.filter)
	}
	return err
}

var jqArgsShape = jsonval.NewShape("positional", "named")

func (o *jqOptions) declareInput(f *command.Flags) {
	f.Bool(&o.nullInput, "-n, --null-input", "run once on null; input and inputs read the rest")
	f.Bool(&o.rawInput, "-R, --raw-input", "read lines as strings")
	f.Bool(&o.slurp, "-s, --slurp", "read all the input as one array, or with -R one string")
	f.Bool(&o.stream, "--stream", "read [path, leaf] events")
	f.Refuse("--stream-errors", "use --stream, and try … catch around inputs")
	f.Bool(&o.seq, "--seq", "read and write RFC 7464 sequences")
	f.Bool(&o.fromFile, "-f, --from-file", "FILTER names a file that holds the filter")
	f.List(&o.libraries, "-L, --library-path=DIR", "look for modules in DIR")
}

func (o *jqOptions) declareOutput(f *command.Flags) {
	f.On("-c, --compact-output", "one line for each value", func() { o.style.Pretty = false })
	f.Bool(&o.raw, "-r, --raw-output", "print strings without quotes")
	f.On("-j, --join-output", "as -r, with no newline after each value", func() { o.raw, o.end = true, strings.TrimSuffix(o.end, "\n") })
	f.On("--raw-output0", "as -r, with NUL after each value", func() { o.raw, o.end = true, "\x00" })
	f.Bool(&o.style.ASCII, "-a, --ascii-output", "escape all but ASCII")
	f.Bool(&o.style.SortKeys, "-S, --sort-keys", "sort the keys of objects")
	f.Bool(&o.style.Color, "-C, --color-output", "colour the output")
	f.Bool(&o.monochrome, "-M, --monochrome-output", "do not colour it")
	f.On("--tab", "indent with tabs", func() { o.style.Pretty, o.style.Indent = true, "\t" })
	f.Func("--indent N", "indent with N spaces, from 0 to 7", o.setIndent)
	f.Bool(&o.exitStatus, "-e, --exit-status", "exit 1 if the last output is false or null, 4 if there is none")
	f.Bool(&o.unbuffered, "--unbuffered", "write each value at once")
	f.Accept("-b, --binary", "line ends are never changed")
}

func (o *jqOptions) setIndent(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < -1 || n > 7 {
		return errors.New("--indent takes a number between -1 and 7")
	}
	o.style.Pretty, o.style.Indent = true, "\t"
	if n >= 0 {
		o.style.Indent = strings.Repeat(" ", n)
	}
	return nil
}

func (o *jqOptions) declareVariables(f *command.Flags) {
	f.Pair("--arg NAME TEXT", "set $NAME to a string", o.variable(jqStringArg))
	f.Pair("--argjson NAME JSON", "set $NAME to a JSON value", o.variable(jqJSONArg("--argjson")))
	f.Pair("--slurpfile NAME FILE", "set $NAME to an array of the values in FILE", o.variable(o.slurpFile))
	f.Pair("--rawfile NAME FILE", "set $NAME to the text of FILE", o.variable(func(name string) (jsonval.Value, error) {
		return o.readFile(name)
	}))
	f.On("--args", "later operands are strings for $ARGS.positional", func() { o.readPositional = jqStringArg })
	f.On("--jsonargs", "later operands are JSON for $ARGS.positional", func() { o.readPositional = jqJSONArg("--jsonargs") })
}

// variable keeps the first value that a name is given.
func (o *jqOptions) variable(read func(string) (jsonval.Value, error)) func(name, arg string) error {
	return func(name, arg string) error {
		name = jsonval.ValidText(name)
		if slices.Contains(o.names, name) {
			return nil
		}
		v, err := read(arg)
		o.names, o.values = append(o.names, name), append(o.values, v)
		return err
	}
}

func jqStringArg(arg string) (jsonval.Value, error) { return jsonval.ValidText(arg), nil }

func jqJSONArg(flag string) func(string) (jsonval.Value, error) {
	return func(arg string) (jsonval.Value, error) {
		v, err := jsonval.Parse(arg)
		if err != nil {
			return nil, fmt.Errorf("invalid JSON text passed to %s", flag)
		}
		return v, nil
	}
}

func (o *jqOptions) slurpFile(name string) (jsonval.Value, error) {
	in, err := o.call.Open(name)
	if err != nil {
		return nil, jqOpenError(name, err)
	}
	defer in.Close()
	all, err := jsonval.All(jsonval.NewDecoder(in).Next)
	if err != nil {
		return nil, fmt.Errorf("Bad JSON in --slurpfile %s: %w", name, err)
	}
	return all, nil
}

func (o *jqOptions) readFile(name string) (string, error) {
	in, err := o.call.Open(name)
	if err != nil {
		return "", jqOpenError(name, err)
	}
	defer in.Close()
	return jqReadText(in)
}

func jqOpenError(name string, err error) error {
	return fmt.Errorf("Could not open %s: %s", name, command.Reason(err))
}

func (o *jqOptions) readModule(file, search string) (string, error) {
	dirs := o.libraries
	if search != "" || len(dirs) == 0 {
		dirs = append([]string{cmp.Or(search, ".")}, dirs...)
	}
	name := strings.TrimSuffix(file, path.Ext(file))
	for _, dir := range dirs {
		for _, place := range []string{path.Join(dir, file), path.Join(dir, name, path.Base(file))} {
			if text, err := o.readFile(place); err == nil {
				return text, nil
			}
		}
	}
	return "", fmt.Errorf("module not found: %s", name)
}
