// Package grep is GNU grep: its flags, its choice of files and its output. Package search finds the lines.
package grep

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Usage is the form of grep's arguments.
const Usage = "[OPTION]... PATTERNS [FILE]..."

// Run is grep.
func Run(c *command.Call) error { return run(c, &options{}) }

// RunGunzip is zgrep.
func RunGunzip(c *command.Call) error { return run(c, &options{gunzip: true}) }

// RunWith returns grep with its dialect chosen, as egrep and fgrep are.
func RunWith(syntax regex.Syntax) func(*command.Call) error {
	return func(c *command.Call) error {
		return run(c, &options{match: regex.Options{Syntax: syntax}, syntaxChosen: true})
	}
}

// A searcher is one search through all the inputs. Files are found ahead of being read,
// so name and what follows it describe the input being read, not the one last found.
type searcher struct {
	*options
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

func run(c *command.Call, o *options) error {
	operands, err := o.parse(c)
	if err != nil {
		return err
	}
	if o.selectsNothing() && o.list != listOthers {
		return command.Exit(1)
	}
	re, err := regex.CompileAny(o.patterns, o.match)
	if err != nil {
		c.MarkFailure(err.Error())
		return err
	}
	g := &searcher{options: o, c: c, withName: o.names == search.Always || o.names == search.Auto && len(operands) > 1}
	g.prepare(re)
	source := c
	if !g.invert && !g.gunzip {
		source = g.scanner.Sifted(c)
	}
	for name, in := range source.InputsFrom(func(yield func(string) bool) { g.find(operands, yield) }, g.openFailed) {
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
	}
	return command.ExitIf(!g.selected)
}

func (g *searcher) prepare(re *regex.Regexp) {
	g.scanner = search.Scanner{Regexp: re, Delim: g.delim, Invert: g.invert, Max: g.max, Binary: g.binary}
	if g.gunzip {
		g.scanner.Decode = search.Gunzip
	}
	switch s := &g.scanner; {
	case g.quiet || g.list != listNone:
		s.Emit = func(*search.Line) bool { return false }
	case g.count:
		s.Emit = func(*search.Line) bool { return true }
	default:
		s.Emit, s.Numbered, s.Before, s.After = g.printLine, g.numbers, max(g.before, 0), max(g.after, 0)
	}
}

func (g *searcher) printsLines() bool { return !g.quiet && !g.count && g.list == listNone }

// find yields the names of the inputs.
func (g *searcher) find(operands []string, yield func(string) bool) {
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

func (g *searcher) walk(dir *files.Entry, yield func(string) bool) bool {
	g.withName = g.names != search.Never
	walker := search.Walker{Call: g.c, List: files.NewLister(g.c.FS, g.output != nil), FollowLinks: g.followLinks, Admit: g.admit, Failed: g.openFailed}
	return walker.Walk(dir, func(e *files.Entry) bool { return yield(files.NotStdin(e.Path)) })
}

func (g *searcher) admit(e *files.Entry) bool {
	name := e.Path
	if e.Depth > 0 {
		name = files.Base(name)
	}
	if e.Info.IsDir() {
		return admits(g.folderRules, name)
	}
	if !admits(g.fileRules, name) {
		return false
	}
	if g.output != nil && files.Same(g.output, e.Info) {
		g.openFailed(e.Path, errors.New("input file is also the output"))
		return false
	}
	return true
}

// A nameRule is one --include, --exclude or --exclude-dir.
type nameRule struct {
	fits    func(name string) bool
	include bool
}

// admits lets the last rule that fits a name, or a tail of it, decide.
func admits(rules []nameRule, name string) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		for tail, more := name, true; more; _, tail, more = strings.Cut(tail, "/") {
			if rules[i].fits(tail) {
				return rules[i].include
			}
		}
	}
	return len(rules) == 0 || !rules[0].include
}

func (g *searcher) openFailed(name string, err error) {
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

func (g *searcher) searchInput(name string, in *command.Input) error {
	g.name, g.withheld = name, false
	if name == "-" {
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
