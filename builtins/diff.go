package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var diffCommand = command.Command{
	Name:    "diff",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Compare two files or folders line by line; exit 1 if they differ.",
	Help: `A line format may hold %L (the line), %l (without its newline) and %dn (its number).
A group format may hold %< and %> (the old and new lines), %= (common lines), and %df, %dl and
%dn (first, last, count; capitals for FILE2).`,
	FailStatus: 2,
	Run:        runDiff,
}

type diffRun struct {
	c       *command.Call
	options diff.Options
	printer diff.Printer

	style       string // the long name of the flag that chose it
	conflict    bool
	context     int  // -1 until a flag gives it
	bare, sized bool // -u or -c, and -U or -C, were given
	labels      []string

	brief, reportSame, asText, stripCR bool
	recursive, noFollow, foldNames     bool
	absentIsEmpty                      [2]bool
	excluded, ignored, headings        []string
	firstName, fromFile, toFile        string

	switches string // the flags as typed, for the line before each file of a folder
	differs  bool
}

func (d *diffRun) setStyle(style string) {
	d.style, d.conflict = style, d.conflict || d.style != "" && d.style != style
}

func (d *diffRun) declareStyles(flags *command.Flags) {
	style := func(name string) func() { return func() { d.setStyle(name) } }
	bare := func(name string) func() {
		return func() {
			d.setStyle(name)
			d.bare = true
		}
	}
	context := func(name string) func(string) error {
		return func(text string) error {
			n, err := strconv.Atoi(cmp.Or(text, "3"))
			if err != nil || n < 0 {
				return fmt.Errorf("invalid context length '%s'", text)
			}
			d.setStyle(name)
			d.context = max(d.context, min(n, math.MaxInt32))
			d.sized = true
			return nil
		}
	}
	p := &d.printer
	flags.On("--normal", "print the default format", style("normal"))
	flags.Bool(&d.brief, "-q, --brief", "only say whether the files differ")
	flags.Bool(&d.reportSame, "-s, --report-identical-files", "say when they do not")
	flags.On("-u", "print the unified format, with 3 lines of context", bare("unified"))
	flags.Func("-U NUM", "-u, with NUM lines", context("unified"))
	flags.Func("--unified[=NUM]", "same as -U", context("unified"))
	flags.On("-c", "print the context format, with 3 lines", bare("context"))
	flags.Func("-C NUM", "-c, with NUM lines", context("context"))
	flags.Func("--context[=NUM]", "same as -C", context("context"))
	flags.Int(&d.context, "-NUM", "with -u or -c, NUM lines of context")
	flags.On("-e, --ed", "print an ed script", style("ed"))
	flags.On("-n, --rcs", "print the RCS format", style("rcs"))
	flags.On("-y, --side-by-side", "print two columns", style("side-by-side"))
	flags.Int(&p.Width, "-W, --width=NUM", "with -y, fill NUM columns; 130 by default")
	flags.Bool(&p.LeftColumn, "--left-column", "with -y, print common lines once")
	flags.Bool(&p.HideCommon, "--suppress-common-lines", "with -y, leave out common lines")
	flags.On("-p, --show-c-function", "name the function that each hunk is in", func() { d.headings = append(d.headings, diffFunction) })
	flags.List(&d.headings, "-F, --show-function-line=REGEX", "head each hunk with the last line that matches")
	flags.List(&d.labels, "-L, --label=TEXT", "use TEXT for a file's name and time; may be given twice")
	flags.Bool(&p.ExpandTabs, "-t, --expand-tabs", "print tabs as spaces")
	flags.Bool(&p.InitialTab, "-T, --initial-tab", "put a tab before each line")
	flags.Int(&p.TabSize, "--tabsize=NUM", "tabs stop every NUM columns")
	flags.Bool(&p.BareEmpty, "--suppress-blank-empty", "put no blank before an empty line")
	flags.Func("--color[=WHEN]", "use colour: always, never or auto", func(when string) error {
		when, err := cmdline.Choice("--color", cmp.Or(when, "auto"), "always", "never", "auto")
		p.Colour = when == "always"
		return err
	})
	flags.Refuse("--palette=COLOURS", "leave it out for the default colours")
	flags.Refuse("-l, --paginate", "leave it out")
	flags.Refuse("-f, --forward-ed", "use -e or -n")
}

const diffFunction = `^[[:alpha:]$_]`

func (d *diffRun) declareFormats(flags *command.Flags) {
	line, group := &d.printer.Formats.Line, &d.printer.Formats.Group
	format := func(targets ...**string) func(string) {
		return func(text string) {
			d.setStyle("ifdef")
			for _, target := range targets {
				*target = &text
			}
		}
	}
	flags.Each("--line-format=FORMAT", "print every line by FORMAT", format(&line[diff.Old], &line[diff.New], &line[diff.Unchanged]))
	flags.Each("--old-line-format=FORMAT", "the same for lines only in FILE1", format(&line[diff.Old]))
	flags.Each("--new-line-format=FORMAT", "the same for lines only in FILE2", format(&line[diff.New]))
	flags.Each("--unchanged-line-format=FORMAT", "the same for lines in both", format(&line[diff.Unchanged]))
	flags.Each("--old-group-format=FORMAT", "print each run of removed lines by FORMAT", format(&group[diff.Old]))
	flags.Each("--new-group-format=FORMAT", "the same for added lines", format(&group[diff.New]))
	flags.Each("--changed-group-format=FORMAT", "the same for replaced lines", format(&group[diff.Changed]))
	flags.Each("--unchanged-group-format=FORMAT", "the same for common lines", format(&group[diff.Unchanged]))
	flags.Each("-D, --ifdef=NAME", "merge the files with #ifdef NAME", func(name string) {
		d.setStyle("ifdef")
		group[diff.Old] = new("#ifndef " + name + "\n%<#endif /* ! " + name + " */\n")
		group[diff.New] = new("#ifdef " + name + "\n%>#endif /* " + name + " */\n")
		group[diff.Changed] = new("#ifndef " + name + "\n%<#else /* " + name + " */\n%>#endif /* " + name + " */\n")
	})
}

func (d *diffRun) declareComparison(flags *command.Flags) {
	o := &d.options
	flags.Bool(&d.recursive, "-r, --recursive", "compare the folders within folders")
	flags.Bool(&d.noFollow, "--no-dereference", "compare symbolic links themselves")
	flags.On("-N, --new-file", "take a missing file as empty", func() { d.absentIsEmpty = [2]bool{true, true} })
	flags.Bool(&d.absentIsEmpty[0], "-P, --unidirectional-new-file", "-N for FILE1 only")
	flags.Bool(&d.foldNames, "--ignore-file-name-case", "pair names without regard to case")
	flags.On("--no-ignore-file-name-case", "pair only equal names", func() { d.foldNames = false })
	flags.List(&d.excluded, "-x, --exclude=GLOB", "skip names that match")
	flags.Func("-X, --exclude-from=FILE", "skip names that match a line of FILE", func(name string) error {
		data, err := textio.ReadFile(d.c, name)
		for line := range strings.Lines(string(data)) {
			d.excluded = append(d.excluded, strings.TrimRight(line, " \t\r\n"))
		}
		return err
	})
	flags.String(&d.firstName, "-S, --starting-file=NAME", "in a folder, start at NAME")
	flags.String(&d.fromFile, "--from-file=FILE", "compare FILE with each operand")
	flags.String(&d.toFile, "--to-file=FILE", "compare each operand with FILE")
	flags.Bool(&o.IgnoreCase, "-i, --ignore-case", "ignore the case of ASCII letters")
	flags.Bool(&o.IgnoreTabs, "-E, --ignore-tab-expansion", "take a tab as the spaces that it stands for")
	flags.Bool(&o.IgnoreTrailing, "-Z, --ignore-trailing-space", "ignore white space at the end of a line")
	flags.Bool(&o.IgnoreAmount, "-b, --ignore-space-change", "ignore the amount of white space")
	flags.Bool(&o.IgnoreAllSpace, "-w, --ignore-all-space", "ignore all white space")
	flags.Bool(&o.IgnoreBlankLines, "-B, --ignore-blank-lines", "ignore changes made only of blank lines")
	flags.List(&d.ignored, "-I, --ignore-matching-lines=REGEX", "ignore changes made only of lines that match")
	flags.Bool(&d.asText, "-a, --text", "compare binary files line by line too")
	flags.Bool(&d.stripCR, "--strip-trailing-cr", "read CRLF as LF")
	flags.Bool(&o.Minimal, "-d, --minimal", "find the smallest set of changes, however long it takes")
	flags.Int(&o.Horizon, "--horizon-lines=NUM", "let changes slide NUM lines into the common start and end")
	flags.Accept("-H, --speed-large-files", "the usual search is used")
	flags.Accept("--binary", "files are always read as bytes")
}

func runDiff(c *command.Call) error {
	d := diffRun{c: c, context: -1, printer: diff.Printer{Out: c.Stdout, TabSize: 8, Width: 130}}
	flags := c.Flags()
	d.declareStyles(flags)
	d.declareFormats(flags)
	d.declareComparison(flags)
	operands := flags.Operands()
	if err := d.settle(operands); err != nil {
		return err
	}
	if d.fromFile == "" && d.toFile == "" {
		d.compareOperands(operands[0], operands[1])
	} else {
		for _, operand := range operands {
			d.compareOperands(cmp.Or(d.fromFile, operand), cmp.Or(d.toFile, operand))
		}
	}
	return command.ExitIf(d.differs && !c.Failed())
}

// settle checks the flags, and works out what follows from them.
func (d *diffRun) settle(operands []string) (err error) {
	pair := d.fromFile == "" && d.toFile == ""
	switch {
	case d.conflict:
		return errors.New("conflicting output style options")
	case len(d.labels) > 2:
		return errors.New("too many file label options")
	case d.printer.TabSize == 0 || d.printer.Width == 0:
		return errors.New("invalid width or tab size '0'")
	case d.fromFile != "" && d.toFile != "":
		return errors.New("--from-file and --to-file both specified")
	case pair && len(operands) < 2:
		return fmt.Errorf("missing operand after '%s'", slices.Concat([]string{"diff"}, d.c.Args)[len(d.c.Args)])
	case pair && len(operands) > 2:
		return fmt.Errorf("extra operand '%s'", operands[2])
	case d.style == "" && slices.Contains(d.headings, diffFunction):
		d.style = "context"
	}
	if d.style == "unified" || d.style == "context" {
		d.printer.Context = d.context
		if d.context < 0 || d.bare && d.sized {
			d.printer.Context = max(d.context, 3)
		}
	}
	d.options.Horizon, d.options.TabSize = max(d.options.Horizon, d.printer.Context), d.printer.TabSize
	d.switches = diffSwitches(d.c.Args, operands)
	if d.options.Ignore, err = d.matcher(d.ignored); err != nil {
		return err
	}
	d.printer.Heading, err = d.matcher(d.headings)
	return err
}

func (d *diffRun) matcher(patterns []string) (func(line []byte) bool, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	re, err := regex.CompileAny(patterns, regex.Options{})
	return func(line []byte) bool {
		found, err := re.Match(line)
		if err != nil {
			d.c.Errorf("%s", err)
		}
		return found
	}, err
}

// diffSwitches returns the arguments that are not operands, quoted for a shell.
func diffSwitches(args, operands []string) (switches string) {
	for _, arg := range slices.Backward(args) {
		if last := len(operands) - 1; last >= 0 && arg == operands[last] {
			operands = operands[:last]
		} else {
			switches = " " + files.QuoteIfNeeded(arg) + switches
		}
	}
	return switches
}
