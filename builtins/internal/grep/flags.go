package grep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	listNone = iota
	listMatching
	listOthers
)

type options struct {
	patterns      []string
	patternsGiven bool
	match         regex.Options
	syntaxChosen  bool
	invert        bool
	delim         byte
	max           int
	binary        search.Binary
	gunzip        bool

	recursive, followLinks   bool
	skipFolders, skipDevices bool
	fileRules, folderRules   []nameRule

	quiet, silent, count     bool
	list                     int
	names                    search.When
	numbers, offsets, tabs   bool
	width                    int // of numbers, under -T
	onlyMatching, nulAfter   bool
	label                    string
	before, after, context   int // -1 unless given
	separator                string
	noSeparator, colorWanted bool
	colors                   colors
}

func (o *options) parse(c *command.Call) (operands []string, err error) {
	o.delim, o.max, o.binary, o.label, o.separator = '\n', -1, search.SplitAtNUL, "(standard input)", "--"
	o.before, o.after, o.context = -1, -1, -1
	f, conflict := c.Flags(), false
	o.declareMatching(c, f, &conflict)
	o.declareOutput(f)
	o.declareFiles(c, f)
	operands = f.Operands()
	if !o.patternsGiven {
		if len(operands) == 0 {
			return nil, errors.New("no pattern given; usage: grep " + Usage)
		}
		o.patterns, operands = strings.Split(operands[0], "\n"), operands[1:]
	}
	switch {
	case conflict:
		return nil, errors.New("conflicting matchers specified")
	case o.match.Syntax == regex.Perl && len(slices.Compact(slices.Clone(o.patterns))) > 1:
		return nil, errors.New("the -P option only supports a single pattern")
	}
	o.match.Bytes, o.match.ASCII, o.match.EndOnly = search.InCLocale(c), o.match.Syntax == regex.Perl, true
	if o.before < 0 {
		o.before = o.context
	}
	if o.after < 0 {
		o.after = o.context
	}
	if o.colorWanted {
		o.colors = colorsFrom(c)
	}
	return operands, nil
}

// selectsNothing reports whether the inputs need not be read, even for a count.
func (o *options) selectsNothing() bool {
	if o.invert {
		return o.max == 0 || slices.Equal(o.patterns, []string{""}) && !o.match.WholeLine && !o.match.WholeWord
	}
	return o.max == 0 || len(o.patterns) == 0
}

func (o *options) declareMatching(c *command.Call, f *command.Flags, conflict *bool) {
	syntax := func(s regex.Syntax) func() {
		return func() {
			*conflict = *conflict || o.syntaxChosen && o.match.Syntax != s
			o.match.Syntax, o.syntaxChosen = s, true
		}
	}
	f.On("-E, --extended-regexp", "patterns are extended regular expressions", syntax(regex.Extended))
	f.On("-F, --fixed-strings", "patterns are plain strings", syntax(regex.Fixed))
	f.On("-G, --basic-regexp", "patterns are basic regular expressions (the default)", syntax(regex.Basic))
	f.On("-P, --perl-regexp", "the pattern is a Perl regular expression", syntax(regex.Perl))
	f.Each("-e, --regexp=PATTERNS", "search for PATTERNS, one a line", func(text string) {
		o.patterns, o.patternsGiven = append(o.patterns, strings.Split(text, "\n")...), true
	})
	f.Func("-f, --file=FILE", "take patterns from FILE", func(name string) error {
		patterns, err := search.ReadLines(c, name)
		o.patterns, o.patternsGiven = append(o.patterns, patterns...), true
		return err
	})
	f.Bool(&o.match.FoldCase, "-i, -y, --ignore-case", "let upper and lower case match each other")
	f.On("--no-ignore-case", "undo -i", func() { o.match.FoldCase = false })
	f.Bool(&o.match.WholeWord, "-w, --word-regexp", "match only whole words")
	f.Bool(&o.match.WholeLine, "-x, --line-regexp", "match only whole lines")
	f.Bool(&o.invert, "-v, --invert-match", "select the lines that do not match")
	f.On("-z, --null-data", "lines end in NUL", func() { o.delim = 0 })
	f.Func("-m, --max-count=NUM", "stop after NUM selected lines of each file", func(text string) (err error) {
		o.max, err = strconv.Atoi(strings.TrimSpace(text))
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return errors.New("invalid max count")
		}
		return nil
	})
}

func (o *options) declareOutput(f *command.Flags) {
	f.Bool(&o.count, "-c, --count", "print only how many lines each file has selected")
	f.On("-l, --files-with-matches", "print only the names of files with a selected line", func() { o.list = listMatching })
	f.On("-L, --files-without-match", "print only the names of the other files", func() { o.list = listOthers })
	f.Bool(&o.onlyMatching, "-o, --only-matching", "print each match on a line of its own")
	f.Bool(&o.quiet, "-q, --quiet, --silent", "print nothing, and stop at the first selected line")
	f.Bool(&o.silent, "-s, --no-messages", "say nothing of files that cannot be read")
	f.Bool(&o.numbers, "-n, --line-number", "print line numbers")
	f.Bool(&o.offsets, "-b, --byte-offset", "print byte offsets")
	f.On("-H, --with-filename", "print file names", func() { o.names = search.Always })
	f.On("-h, --no-filename", "print no file names", func() { o.names = search.Never })
	f.String(&o.label, "--label=NAME", "the file name to print for stdin")
	f.Bool(&o.tabs, "-T, --initial-tab", "line the text up after a tab")
	f.Bool(&o.nulAfter, "-Z, --null", "put NUL after each file name")
	f.Func("-A, --after-context=NUM", "print NUM lines after each selected one", search.ContextFlag(&o.after))
	f.Func("-B, --before-context=NUM", "print NUM lines before each selected one", search.ContextFlag(&o.before))
	f.Func("-C, --context=NUM", "print NUM lines on both sides", search.ContextFlag(&o.context))
	f.Func("-NUM", "the same as -C NUM", search.ContextFlag(&o.context))
	f.Each("--group-separator=TEXT", "print TEXT between groups of lines, in place of --", func(text string) {
		o.separator, o.noSeparator = text, false
	})
	f.Bool(&o.noSeparator, "--no-group-separator", "print nothing between groups of lines")
	f.Func("--color, --colour[=WHEN]", "mark matches if WHEN is always; never and auto do not", func(when string) error {
		o.colorWanted = slices.Contains([]string{"always", "yes", "force"}, when)
		if !o.colorWanted && !slices.Contains([]string{"", "never", "no", "none", "auto", "tty", "if-tty"}, when) {
			return fmt.Errorf("invalid argument '%s' for '--color'", when)
		}
		return nil
	})
	f.Accept("--line-buffered", "output is always flushed before waiting for input")
	f.Accept("-U, --binary", "line ends are never converted")
}

func (o *options) declareFiles(c *command.Call, f *command.Flags) {
	rule := func(rules *[]nameRule, include bool) func(string) {
		return func(pattern string) {
			if rules == &o.folderRules && len(pattern) > 1 {
				pattern = strings.TrimRight(pattern, "/")
			}
			*rules = append(*rules, nameRule{glob.Test(pattern, glob.Options{}), include})
		}
	}
	f.Bool(&o.recursive, "-r, --recursive", "search all the files under each folder")
	f.On("-R, --dereference-recursive", "as -r, and follow symbolic links", func() { o.recursive, o.followLinks = true, true })
	f.Each("--include=GLOB", "search only files whose names match GLOB", rule(&o.fileRules, true))
	f.Each("--exclude=GLOB", "skip files whose names match GLOB", rule(&o.fileRules, false))
	f.Each("--exclude-dir=GLOB", "skip folders whose names match GLOB", rule(&o.folderRules, false))
	f.Func("--exclude-from=FILE", "take globs for --exclude from FILE", func(name string) error {
		patterns, err := search.ReadLines(c, name)
		for _, pattern := range patterns {
			o.fileRules = append(o.fileRules, nameRule{fits: glob.Test(pattern, glob.Options{})})
		}
		return err
	})
	f.Func("-d, --directories=ACTION", "read, skip or recurse into folders", func(action string) error {
		o.recursive, o.skipFolders = action == "recurse", action == "skip"
		if !o.recursive && !o.skipFolders && action != "read" {
			return fmt.Errorf("invalid argument '%s' for '--directories'", action)
		}
		return nil
	})
	f.Func("-D, --devices=ACTION", "read or skip devices and named pipes", func(action string) error {
		o.skipDevices = action == "skip"
		if !o.skipDevices && action != "read" {
			return errors.New("unknown devices method")
		}
		return nil
	})
	f.On("-a, --text", "treat binary files as text", func() { o.binary = search.AsText })
	f.On("-I", "take binary files to have no match", func() { o.binary = search.StopAtNUL })
	f.Func("--binary-files=TYPE", "binary (the default), text (-a) or without-match (-I)", func(kind string) error {
		at := slices.Index([]string{search.AsText: "text", search.SplitAtNUL: "binary", search.StopAtNUL: "without-match"}, kind)
		o.binary = search.Binary(at)
		if at < 0 {
			return errors.New("unknown binary-files type")
		}
		return nil
	})
}
