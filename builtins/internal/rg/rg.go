// Package rg is ripgrep: its flags, its choice of files and its output. Package search finds the lines.
package rg

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A searcher is one search through all the inputs. Files are found ahead of being read,
// so name and what follows it describe the input being read, not the one last found.
type searcher struct {
	*options
	c       *command.Call
	scanner search.Scanner

	overrides, typeRules gitignore.Rules
	output               fs.FileInfo // the file that stdout goes to
	operands             []string
	named                map[string]bool // the operands that are not folders
	withName             bool

	name        string // of the input, as shown
	file, total statistics
	started     bool // something has been printed of this input
	withheld    bool // a selected line of this input was binary
	spans       []extent
	replaced    []byte
	found       bool
	failed      bool
	err         error
}

// Run is rg.
func Run(c *command.Call) error {
	o, operands, err := parse(c)
	if err != nil {
		return err
	}
	if o.types.list {
		o.types.print(c.Stdout)
		return nil
	}
	r := &searcher{options: o, c: c, named: map[string]bool{}}
	if err := r.chooseInputs(operands); err != nil {
		return err
	}
	if o.listFiles {
		r.find(r.listFile)
	} else if err := r.searchAll(); err != nil {
		return err
	}
	switch {
	case c.Ctx.Err() != nil:
		return c.Ctx.Err()
	case r.found && (r.quiet || !r.failed):
		return nil
	case r.failed:
		return command.Exit(2)
	}
	return command.Exit(1)
}

func (r *searcher) chooseInputs(operands []string) (err error) {
	r.operands = operands
	if len(operands) == 0 {
		r.operands = []string{""}
		if kind, _ := r.c.Stdin.Kind(); kind&^(fs.ModeNamedPipe|fs.ModeSocket) == 0 && !r.usedStdin && !r.listFiles {
			r.operands = []string{"-"}
		}
	}
	r.withName = r.names == search.Always || r.names == search.Auto && (len(operands) > 1 || r.vimgrep)
	for _, glob := range r.globs {
		r.overrides.Add(glob.pattern, glob.fold || r.foldGlobs)
	}
	r.typeRules, err = r.types.rules()
	return err
}

func (r *searcher) listFile(name string) bool {
	r.found = true
	if !r.quiet {
		r.name = name
		r.printName("\n")
	}
	return !r.quiet
}

// find yields the names of the inputs.
func (r *searcher) find(yield func(string) bool) {
	for i, more := 0, true; i < len(r.operands) && more; i++ {
		name := r.operands[i]
		if name != "-" {
			if info, err := r.c.FS.Stat(cmp.Or(name, ".")); err != nil {
				r.openFailed(name, err)
				continue
			} else if info.IsDir() {
				more = r.walk(&files.Entry{Path: name, Info: info}, yield)
				continue
			}
		}
		r.named[name] = true
		more = yield(name)
	}
}

func (r *searcher) walk(dir *files.Entry, yield func(string) bool) bool {
	r.withName, r.output = r.names != search.Never, search.OutputFile(r.c)
	r.ignorer.Start(r.c, dir.Path)
	list := files.NewLister(r.c.FS, r.output != nil || r.byTime || r.maxSize != math.MaxInt64)
	walker := search.Walker{Call: r.c, List: list, FollowLinks: r.followLinks, Enter: r.enter, Admit: r.admit, Failed: r.openFailed}
	return walker.Walk(dir, func(e *files.Entry) bool { return yield(files.NotStdin(e.Path)) })
}

func (r *searcher) enter(dir *files.Entry, entries []fs.FileInfo) {
	r.ignorer.Enter(dir, entries)
	if r.byTime {
		slices.SortStableFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	}
	if r.reversed {
		slices.Reverse(entries)
	}
}

func (r *searcher) admit(e *files.Entry) bool {
	isDir := e.Info.IsDir()
	if e.Depth > r.maxDepth || isDir && e.Depth == r.maxDepth ||
		!isDir && (e.Info.Size() > r.maxSize || r.output != nil && files.Same(r.output, e.Info)) {
		return false
	}
	here := strings.Split(strings.TrimPrefix(path.Clean(e.Path), r.c.Shell.Dir()+"/"), "/")
	if verdict := r.overrides.Judge(here, isDir); verdict != gitignore.Unmentioned || !isDir && r.overrides.Has(gitignore.Matched) {
		return verdict == gitignore.Matched
	}
	ignored := r.ignorer.Judge(e)
	if ignored == gitignore.Unmentioned {
		ignored = r.extraIgnores.Judge(here, isDir)
	}
	if ignored == gitignore.Matched {
		return false
	}
	if verdict := r.typeRules.Judge(here, false); !isDir && (verdict != gitignore.Unmentioned || r.typeRules.Has(gitignore.Matched)) {
		return verdict == gitignore.Matched
	}
	return r.hidden || ignored == gitignore.Excepted || !strings.HasPrefix(here[len(here)-1], ".")
}

func (r *searcher) openFailed(name string, err error) {
	r.failed = true
	if !r.silent && r.c.Ctx.Err() == nil {
		r.c.Warnf("%s: %s", name, command.Reason(err))
	}
}

func (r *searcher) searchAll() error {
	start := time.Now()
	re, err := r.compile()
	if err != nil {
		r.c.MarkFailure(err.Error())
	}
	if err != nil || r.max == 0 {
		return err
	}
	r.prepare(re)
	source := r.c
	if r.needsOnlyMatches() {
		source = r.scanner.Sifted(r.c)
	}
	for name, in := range source.InputsFrom(r.find, r.openFailed) {
		if err := r.searchInput(name, in); err != nil {
			return err
		}
		if r.quiet && r.found && !r.stats {
			break
		}
	}
	if r.total.searches == 0 && r.operands[0] == "" && !r.failed {
		r.failed = true
		r.c.Warnf("No files were searched, which means that a filter or an ignore file left none; try rg --files -uu")
	}
	r.printTotals(time.Since(start))
	return nil
}

func (r *searcher) prepare(re *regex.Regexp) {
	r.columns = r.columns || r.vimgrep
	r.heading = r.heading && !r.vimgrep
	r.countMatches = (r.countMatches || r.count && r.onlyMatching) && !r.invert
	r.json = r.json && !r.count && !r.listMatching && !r.listOthers
	r.scanner = search.Scanner{
		Regexp: re, Delim: r.delim, Invert: r.invert, Max: r.max, Decode: r.decode,
		Spanning: r.spanning && re.SeesLines(), Emit: r.tally,
		Numbered: r.numbers == search.Always || r.numbers == search.Auto && (r.columns || r.json),
	}
	if r.printsLines() {
		s := &r.scanner
		s.Emit, s.Before, s.After, s.Passthru = r.printLine, r.before, r.after, r.passthru
	}
}

// needsOnlyMatches reports whether a file with no match in its bytes as they are has no bearing on the answer.
func (r *searcher) needsOnlyMatches() bool {
	return !r.invert && !r.passthru && !r.listOthers && !r.zeros && !r.stats && !r.json && !r.gunzip && !r.scanner.Spanning
}

func (r *searcher) printsLines() bool {
	return !r.quiet && !r.count && !r.listMatching && !r.listOthers
}

func (r *searcher) decode(in *bufio.Reader) (io.Reader, error) {
	switch extension := path.Ext(r.name); {
	case r.gunzip && (extension == ".gz" || extension == ".tgz"):
		return search.Gunzip(in)
	case r.gunzip && slices.Contains([]string{".bz2", ".xz", ".lz4", ".lzma", ".br", ".zst", ".Z"}, extension):
		return nil, errors.New("only gzip can be unpacked")
	}
	return search.FromBOM(in)
}

func (r *searcher) searchInput(name string, in *command.Input) error {
	s, start := &r.scanner, time.Now()
	switch {
	case r.text:
		s.Binary = search.AsText
	case r.binary || r.named[name]:
		s.Binary = search.SplitAtNUL
	default:
		s.Binary = search.StopAtNUL
	}
	r.name, r.file, r.started, r.withheld = name, statistics{searches: 1}, false, false
	if name == "-" {
		r.name = "<stdin>"
	}
	err := errors.Join(s.Scan(in), r.err)
	if errors.Is(err, regex.ErrTooCostly) {
		return search.TooCostly(r.name)
	} else if err != nil {
		r.openFailed(r.name, err)
	}
	r.file.elapsed, r.file.withMatch = time.Since(start), min(s.Count, 1)
	if s.NUL < 0 {
		r.file.searched = int(s.Read)
	}
	skipped := s.NUL >= 0 && s.Binary == search.StopAtNUL
	matched := s.Count > 0 && (!skipped || r.printsLines()) // a count that is not shown is no match
	r.found = r.found || matched != r.listOthers
	r.summarize(skipped)
	r.total.add(r.file)
	return nil
}

// tally counts a line's matches where they are wanted, and reports whether the rest of the input matters.
func (r *searcher) tally(line *search.Line) bool {
	if r.stats || r.json || r.countMatches || r.scanner.Spanning {
		r.findSpans(line)
	}
	return r.err == nil && (r.stats || r.count && !r.quiet)
}
