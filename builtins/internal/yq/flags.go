package yq

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mikefarah/yq/v4/pkg/yqlib"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// options are what the command line asks for.
type options struct {
	preferences
	expression, expressionFile, split, splitFile string
	from, to, frontMatter                        string
	files                                        []string
	indent                                       int
	unwrap                                       *bool

	together, nullInput, inPlace, pretty, exitStatus, nul, noSeparators, noEnv, noFiles bool
}

// flagSet declares flags as yq spells them: -o=json, and --flag=false for a switch.
type flagSet struct{ *command.Flags }

func (f flagSet) text(p *string, spec, help string) {
	f.Each(spec, help, func(value string) {
		if len(value) > 1 && spec[1] != '-' {
			value = strings.TrimPrefix(value, "=")
		}
		*p = value
	})
}

func (f flagSet) toggle(p *bool, spec, help string) {
	f.Func(spec+"[=BOOL]", help, func(value string) (err error) {
		*p = true
		if value != "" {
			*p, err = strconv.ParseBool(value)
		}
		return err
	})
}

func (o *options) declare(f flagSet) {
	f.text(&o.to, "-o, --output-format=FORMAT", "yaml, json, toml, xml, csv, tsv, props, ini, shell, hcl, lua, kyaml, base64 or uri")
	f.text(&o.from, "-p, --input-format=FORMAT", "one of the same, but for shell and lua")
	f.On("-j, --tojson", "the same as -o json", func() { o.to = "json" })
	f.Func("-I, --indent=N", "indent by N; with 0, JSON takes one line", func(value string) (err error) {
		o.indent, err = strconv.Atoi(strings.TrimPrefix(value, "="))
		return err
	})
	f.Bool(&o.inPlace, "-i, --inplace", "write the result to the first FILE; a failure changes nothing")
	f.Bool(&o.nullInput, "-n, --null-input", "read no input")
	f.Bool(&o.pretty, "-P, --prettyPrint", "print in block style, without needless quotes")
	f.Bool(&o.exitStatus, "-e, --exit-status", "fail if there is no result but null and false")
	f.On("-r", "print strings without quotes, as is the default for YAML", func() { o.unwrap = new(true) })
	f.Each("--unwrapScalar[=BOOL]", "the same; false keeps quotes and comments", func(value string) { o.unwrap = new(value != "false") })
	f.Bool(&o.noSeparators, "-N, --no-doc", "print no --- between documents")
	f.Bool(&o.nul, "-0, --nul-output", "end each result with NUL")
	f.Bool(&o.yaml.CompactSequenceIndent, "-c, --yaml-compact-seq-indent", "count a list's '- ' as indentation")
	f.text(&o.frontMatter, "-f, --front-matter=HOW", "extract the YAML at the top of FILE, or process it and keep the rest")
	f.text(&o.split, "-s, --split-exp=EXPRESSION", "write each result to the file that EXPRESSION names; $index counts them")
	f.text(&o.splitFile, "--split-exp-file=FILE", "read that expression from FILE")
	f.text(&o.expression, "--expression=EXPRESSION", "the expression, even if a file has its name")
	f.text(&o.expressionFile, "--from-file=FILE", "read the expression from FILE")
	f.toggle(&o.noEnv, "--security-disable-env-ops", "refuse env, strenv and envsubst")
	f.toggle(&o.noFiles, "--security-disable-file-ops", "refuse load and its kin")
	f.Accept("-M, --no-colors", "there are no colours")
	f.Refuse("-C, --colors", "leave it out")
	f.Refuse("-v, --verbose, --debug-node-info", "print parts of the expression instead")
	f.Refuse("--security-enable-system-operator", "run the command in the script, and pass its output with strenv")
	f.Refuse("--arg, --argjson", "export a variable, and read it with strenv(NAME) or env(NAME)")
	f.Refuse("-y, -Y, --yaml-output", "this is Mike Farah's yq; use -o yaml")
}

func (p *preferences) declare(f flagSet) {
	f.toggle(&p.yaml.LeadingContentPreProcessing, "--header-preprocess", "keep a file's first comments apart (default)")
	f.toggle(&p.yaml.FixMergeAnchorToSpec, "--yaml-fix-merge-anchor-to-spec", "let a map's own keys always win over <<")
	f.toggle(&p.interpolate, "--string-interpolation", `evaluate \(...) in strings (default)`)
	f.Func("--csv-separator=CHAR", "the separator of CSV", func(value string) error {
		value = strings.ReplaceAll(value, `\t`, "\t")
		if utf8.RuneCountInString(value) != 1 {
			return fmt.Errorf("--csv-separator takes one character, not '%s'", value)
		}
		p.csv.Separator, _ = utf8.DecodeRuneInString(value)
		return nil
	})
	f.toggle(&p.csv.AutoParse, "--csv-auto-parse", "read YAML and JSON within CSV fields (default)")
	f.toggle(&p.tsv.AutoParse, "--tsv-auto-parse", "the same for TSV")
	f.text(&p.xml.AttributePrefix, "--xml-attribute-prefix=TEXT", "what marks an attribute's key (+@)")
	f.text(&p.xml.ContentName, "--xml-content-name=TEXT", "the key of an element's text (+content)")
	f.text(&p.xml.ProcInstPrefix, "--xml-proc-inst-prefix=TEXT", "what marks a processing instruction's key (+p_)")
	f.text(&p.xml.DirectiveName, "--xml-directive-name=TEXT", "the key of a directive (+directive)")
	f.toggle(&p.xml.StrictMode, "--xml-strict-mode", "refuse XML that is not well-formed")
	f.toggle(&p.xml.KeepNamespace, "--xml-keep-namespace", "keep the prefixes of attributes (default)")
	f.toggle(&p.xml.UseRawToken, "--xml-raw-token", "leave prefixes untranslated (default)")
	f.toggle(&p.xml.SkipProcInst, "--xml-skip-proc-inst", "drop processing instructions")
	f.toggle(&p.xml.SkipDirectives, "--xml-skip-directives", "drop directives")
	f.text(&p.properties.KeyValueSeparator, "--properties-separator=TEXT", "what stands between key and value")
	f.toggle(&p.properties.UseArrayBrackets, "--properties-array-brackets", "write a[0], not a.0")
	f.text(&p.shell.KeySeparator, "--shell-key-separator=TEXT", "what joins the keys in a variable's name (_)")
	f.toggle(&p.ini.PreserveSurroundedQuote, "--ini-preserve-quotes", "keep the quotes around INI values")
	f.text(&p.lua.DocPrefix, "--lua-prefix=TEXT", "what starts a Lua document")
	f.text(&p.lua.DocSuffix, "--lua-suffix=TEXT", "what ends it")
	f.toggle(&p.lua.UnquotedKeys, "--lua-unquoted", "write Lua keys without quotes")
	f.toggle(&p.lua.Globals, "--lua-globals", "write the top keys as Lua globals")
}

func parseOptions(c *command.Call) (*options, error) {
	o := &options{preferences: defaultPreferences(), indent: 2}
	c.Args = plainSwitches(c.Args)
	f := flagSet{c.Flags()}
	o.declare(f)
	o.preferences.declare(f)
	f.Func("-V, --version[=]", "say which yq this is", func(string) error {
		c.Stdout.WriteString("yq (https://github.com/mikefarah/yq/) version v4 (toolpipe)\n")
		return command.Exit(0)
	})
	err := o.takeOperands(c, f.Operands())
	if err == nil {
		err = o.check()
	}
	return o, err
}

// plainSwitches rewrites the likes of -i=true and --no-doc=false, which the flag parser does not take.
func plainSwitches(args []string) (plain []string) {
	const switches = " -i --inplace -n --null-input -P --prettyPrint -e --exit-status -N --no-doc -0 --nul-output -c --yaml-compact-seq-indent -M --no-colors -C --colors "
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch on, err := strconv.ParseBool(value); {
		case name == "-r" && value != "":
			plain = append(plain, "--unwrapScalar="+value)
		case err != nil || !strings.Contains(switches, " "+name+" "):
			plain = append(plain, arg)
		case on:
			plain = append(plain, name)
		}
	}
	return plain
}

// takeOperands sorts the operands: the first is the expression, unless a file has its name.
func (o *options) takeOperands(c *command.Call, operands []string) error {
	isFile := func(name string) bool {
		info, err := c.FS.Stat(name)
		return name == "-" || err == nil && !info.IsDir()
	}
	if len(operands) > 0 {
		switch operands[0] {
		case "ea", "eval-all":
			o.together, operands = true, operands[1:]
		case "e", "eval":
			operands = operands[1:]
		}
	}
	switch {
	case len(operands) == 0 || o.expressionFile != "" || o.expression != "":
	case !isFile(operands[0]):
		o.expression, operands = operands[0], operands[1:]
	case strings.HasSuffix(operands[0], ".yq"):
		o.expressionFile, operands = operands[0], operands[1:]
	}
	o.files = operands
	if len(operands) == 0 && !o.nullInput {
		o.files = []string{"-"}
	}
	return cmp.Or(readExpression(c, o.expressionFile, &o.expression), readExpression(c, o.splitFile, &o.split))
}

func readExpression(c *command.Call, file string, expression *string) error {
	if file == "" {
		return nil
	}
	text, err := textio.ReadFile(c, file)
	*expression = strings.ReplaceAll(string(text), "\r\n", "\n")
	return err
}

func (o *options) check() error {
	switch {
	case o.nullInput && len(o.files) > 0:
		return errors.New("cannot pass files in when using null-input flag")
	case o.inPlace && (o.nullInput || o.files[0] == "-"):
		return errors.New("write in place flag only applicable when giving an expression and at least one file")
	case o.inPlace && o.split != "":
		return errors.New("write in place cannot be used with split file")
	case o.frontMatter != "" && (o.nullInput || o.frontMatter != "extract" && o.frontMatter != "process"):
		return errors.New("--front-matter takes extract or process, and needs a file")
	case o.indent < 0 || o.indent > 100:
		return errors.New("the indent must be from 0 to 100")
	}
	return nil
}

// formats returns the formats of the input and the output, and sets the preferences that depend on them.
func (o *options) formats() (from, to *yqlib.Format, err error) {
	automatic := func(name string) bool { return name == "" || name == "auto" || name == "a" }
	usualOutput := "yaml"
	if automatic(o.from) {
		o.from = "yaml"
		if len(o.files) > 0 {
			o.from = yqlib.FormatStringFromFilename(o.files[0])
		}
		usualOutput = o.from
	}
	if automatic(o.to) {
		o.to = usualOutput
	}
	from, fromErr := yqlib.FormatFromString(o.from)
	to, toErr := yqlib.FormatFromString(o.to)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, nil, err
	}
	if from == yqlib.LuaFormat || from.DecoderFactory == nil { // Lua is a program, and could not be stopped
		return nil, nil, command.Unsupported(from.FormalName+" input", "name another format with -p")
	}
	unwrap := to == yqlib.YamlFormat || to == yqlib.PropertiesFormat
	if o.unwrap != nil {
		unwrap = *o.unwrap
	}
	o.yaml.Indent, o.kyaml.Indent, o.json.Indent, o.xml.Indent = o.indent, o.indent, o.indent, o.indent
	o.yaml.UnwrapScalar, o.kyaml.UnwrapScalar, o.json.UnwrapScalar = unwrap, unwrap, unwrap
	o.properties.UnwrapScalar, o.shell.UnwrapScalar = unwrap, unwrap
	o.yaml.PrintDocSeparators, o.kyaml.PrintDocSeparators = !o.noSeparators, !o.noSeparators
	o.yaml.EvaluateTogether = o.together
	return from, to, nil
}
