package builtins

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

const grepUsage = "[OPTION]... PATTERNS [FILE]..."

var grepCommand = command.Command{
	Name: "grep", Usage: grepUsage, Summary: "Print the lines that match a pattern.",
	Help: "The status is 0 if a line was selected, 1 if none was, and 2 after an error.",
	Differences: []string{
		"-r goes through each folder in order of name.",
		"-P has no conditional groups, branch resets, verbs such as (*SKIP), \\G or \\X; it allows lookbehind of any length.",
		"-i does not pair an ASCII letter with one outside ASCII, such as k with the Kelvin sign.",
		"GREP_COLORS sets only mt, ms, mc, fn, ln, bn and se.",
	},
	FailStatus: 2, Run: func(c *command.Call) error { return runGrep(c, &grepOptions{}) },
}

var (
	egrepCommand = grepAlias("egrep", "Run grep -E.", regex.Extended)
	fgrepCommand = grepAlias("fgrep", "Run grep -F.", regex.Fixed)
)

var zgrepCommand = command.Command{
	Name: "zgrep", Usage: grepUsage, Summary: "Run grep on files that may be compressed with gzip.",
	Differences: []string{"It takes all of grep's flags, -r included, and does not add .gz to a name."},
	FailStatus:  2, Run: func(c *command.Call) error { return runGrep(c, &grepOptions{gunzip: true}) },
}

func grepAlias(name, summary string, syntax regex.Syntax) command.Command {
	return command.Command{Name: name, Usage: grepUsage, Summary: summary, FailStatus: 2, Run: func(c *command.Call) error {
		return runGrep(c, &grepOptions{match: regex.Options{Syntax: syntax}, syntaxChosen: true})
	}}
}

// A grepRun is one search through all the inputs.
type grepRun struct {
	*grepOptions
	c       *command.Call
	scanner search.Scanner
	output  fs.FileInfo // the file that stdout goes to, if it matters

	name     string // of the input, as shown
	withName bool
	withheld bool // a selected line of this input was binary
	printed  bool
	selected bool
	failed   bool
	err      error
	digits   [20]byte
}

func runGrep(c *command.Call, o *grepOptions) error {
	operands, err := o.parse(c)
	if err != nil {
		return err
	}
	if o.selectsNothing() && o.list != grepListOthers {
		return command.Exit(1)
	}
	re, err := regex.CompileAny(o.patterns, o.match)
	if err != nil {
		return err
	}
	g := &grepRun{grepOptions: o, c: c, withName: o.names == grepAlways || o.names == grepAuto && len(operands) > 1}
	g.prepare(re)
	for name, in := range search.Open(c, func(yield func(string) bool) { g.find(operands, yield) }, g.openFailed) {
		if err := g.searchInput(name, in); err != nil {
			return err
		}
		if g.quiet && g.selected {
			return command.Exit(0)
		}
	}
	switch {
	case c.Ctx.Err() != nil:
		return c.Ctx.Err()
	case g.failed:
		return command.Exit(2)
	case !g.selected:
		return command.Exit(1)
	}
	return nil
}

func (g *grepRun) prepare(re *regex.Regexp) {
	g.scanner = search.Scanner{Regexp: re, Delim: g.delim, Invert: g.invert, Max: g.max, Binary: g.binary}
	if g.gunzip {
		g.scanner.Decode = search.Gunzip
	}
	switch s := &g.scanner; {
	case g.quiet || g.list != grepListNone:
		s.Emit = func(*search.Line) bool { return false }
	case g.count:
		s.Emit = func(*search.Line) bool { return true }
	default:
		s.Emit, s.Numbered, s.Before, s.After = g.printLine, g.numbers, max(g.before, 0), max(g.after, 0)
	}
}

func (g *grepRun) printsLines() bool { return !g.quiet && !g.count && g.list == grepListNone }

// find yields the names of the inputs.
func (g *grepRun) find(operands []string, yield func(string) bool) {
	if len(operands) == 0 && !g.recursive {
		yield("-")
		return
	}
	if g.printsLines() && (g.recursive || len(operands) > 1) {
		g.output = search.OutputFile(g.c)
	}
	if len(operands) == 0 {
		info, _ := g.c.FS.Stat(".")
		g.walk(&files.Entry{Info: info}, yield)
	}
	for _, name := range operands {
		var info fs.FileInfo
		if name != "-" && (g.recursive || g.skipDevices || g.output != nil || len(g.fileRules) > 0) {
			info, _ = g.c.FS.Stat(name) // opening it reports any failure in its turn
		}
		e, more := &files.Entry{Path: name, Info: info}, true
		switch {
		case info == nil:
			more = yield(name)
		case !g.admit(e):
		case info.IsDir() && g.recursive:
			more = g.walk(e, yield)
		case info.IsDir() || info.Mode().IsRegular() || !g.skipDevices:
			more = yield(name)
		}
		if !more {
			return
		}
	}
}

func (g *grepRun) walk(dir *files.Entry, yield func(string) bool) bool {
	g.withName = g.names != grepNever
	walker := search.Walker{Call: g.c, FollowLinks: g.followLinks, Admit: g.admit, Failed: g.openFailed}
	return walker.Walk(dir, func(e *files.Entry) bool { return yield(search.NotStdin(e.Path)) })
}

func (g *grepRun) admit(e *files.Entry) bool {
	name := e.Path
	if e.Depth > 0 {
		name = files.Base(name)
	}
	if e.Info.IsDir() {
		return grepAdmits(g.folderRules, name)
	}
	if !grepAdmits(g.fileRules, name) {
		return false
	}
	if g.output != nil && files.Same(g.output, e.Info) {
		g.openFailed(e.Path, errors.New("input file is also the output"))
		return false
	}
	return true
}

// A grepRule is one --include, --exclude or --exclude-dir.
type grepRule struct {
	pattern string
	include bool
}

// grepAdmits lets the last rule that fits a name, or a tail of it, decide.
func grepAdmits(rules []grepRule, name string) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		for tail, more := name, true; more; _, tail, more = strings.Cut(tail, "/") {
			if glob.Match(rules[i].pattern, tail, glob.Options{}) {
				return rules[i].include
			}
		}
	}
	return len(rules) == 0 || !rules[0].include
}

func (g *grepRun) openFailed(name string, err error) {
	reason := command.Reason(err)
	switch isFolder := errors.Is(err, syscall.EISDIR); {
	case isFolder && g.skipFolders:
		return
	case isFolder:
		g.name, g.scanner.Count = name, 0
		defer g.summarize()
		g.failed = true
	case errors.Is(err, search.ErrLoop):
		reason = "warning: " + reason
	default:
		g.failed = true
	}
	if !g.silent && g.c.Ctx.Err() == nil {
		g.c.Warnf("%s: %s", name, reason)
	}
}

func (g *grepRun) searchInput(name string, in *command.Input) error {
	if g.name, g.withheld = name, false; name == "-" {
		g.name = g.label
	}
	g.printed = g.printed && !g.gunzip // zgrep runs a grep for each file
	if g.tabs {
		g.alignTo(in)
	}
	s := &g.scanner
	err := errors.Join(s.Scan(in), g.err)
	if errors.Is(err, regex.ErrTooCostly) {
		return search.TooCostly(g.name)
	} else if err != nil {
		g.openFailed(g.name, err)
	}
	if s.NUL >= 0 && g.binary == search.StopAtNUL {
		s.Count = 0
	}
	if name == "-" && s.Count == g.max {
		_, _ = in.Seek(s.Consumed-s.Fetched(), io.SeekCurrent) // a pipe cannot give back what was read
	}
	if g.withheld && g.binary == search.SplitAtNUL {
		g.c.Warnf("%s: binary file matches", g.name)
	}
	g.selected = g.selected || s.Count > 0
	g.summarize()
	return nil
}
