package builtins

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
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

var rgCommand = command.Command{
	Name: "rg", Usage: "[OPTION]... PATTERN [PATH]...",
	Summary: "Search folders for a pattern, skipping ignored, hidden and binary files.",
	Help:    "With no PATH it reads stdin if that is a pipe or a file, and otherwise searches the current folder.",
	Differences: []string{
		"Files always come in order; --sort accessed and created go by the time of the last change.",
		"Patterns have no nested classes or set operations. They may hold \\/, \\< and \\>, as in later versions.",
		"Errors are one line each, and start with \"rg: \".",
		"There are about 80 file types, some with the globs of later versions; --type-list shows them.",
		"A rule with a slash in an ignore file above a PATH applies as it does in git.",
		"-z unpacks only gzip.",
		"No configuration file and no global git ignore file is read.",
	},
	FailStatus: 2, Run: runRg,
}

// An rgRun is one search through all the inputs.
type rgRun struct {
	*rgOptions
	c       *command.Call
	scanner search.Scanner

	overrides, typeRules gitignore.Rules
	output               fs.FileInfo // the file that stdout goes to
	operands             []string
	named                map[string]bool // the operands that are not folders
	withName             bool

	name        string // of the input, as shown
	file, total rgStats
	started     bool // something has been printed of this input
	withheld    bool // a selected line of this input was binary
	spans       []rgSpan
	replaced    []byte
	found       bool
	failed      bool
	err         error
}

func runRg(c *command.Call) error {
	o, operands, err := rgParse(c)
	if err != nil {
		return err
	}
	if o.types.list {
		o.types.print(c.Stdout)
		return nil
	}
	r := &rgRun{rgOptions: o, c: c, named: map[string]bool{}}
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

func (r *rgRun) chooseInputs(operands []string) (err error) {
	if r.operands = operands; len(operands) == 0 {
		r.operands = []string{""}
		if kind, _ := r.c.Stdin.Kind(); kind&^(fs.ModeNamedPipe|fs.ModeSocket) == 0 && !r.usedStdin && !r.listFiles {
			r.operands = []string{"-"}
		}
	}
	r.withName = r.names == grepAlways || r.names == grepAuto && (len(operands) > 1 || r.vimgrep)
	for _, glob := range r.globs {
		r.overrides.Add(glob.pattern, glob.fold || r.foldGlobs)
	}
	r.typeRules, err = r.types.rules()
	return err
}

func (r *rgRun) listFile(name string) bool {
	if r.found = true; !r.quiet {
		r.name = name
		r.printNameAlone()
	}
	return !r.quiet
}

// find yields the names of the inputs.
func (r *rgRun) find(yield func(string) bool) {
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

func (r *rgRun) walk(dir *files.Entry, yield func(string) bool) bool {
	r.withName, r.output = r.names != grepNever, search.OutputFile(r.c)
	r.ignorer.Start(r.c, dir.Path)
	walker := search.Walker{Call: r.c, FollowLinks: r.followLinks, Enter: r.enter, Admit: r.admit, Failed: r.openFailed}
	return walker.Walk(dir, func(e *files.Entry) bool { return yield(search.NotStdin(e.Path)) })
}

func (r *rgRun) enter(dir *files.Entry, entries []fs.FileInfo) {
	r.ignorer.Enter(dir, entries)
	if r.byTime {
		slices.SortStableFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	}
	if r.reversed {
		slices.Reverse(entries)
	}
}

func (r *rgRun) admit(e *files.Entry) bool {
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

func (r *rgRun) openFailed(name string, err error) {
	if r.failed = true; !r.silent && r.c.Ctx.Err() == nil {
		r.c.Warnf("%s: %s", name, command.Reason(err))
	}
}

func (r *rgRun) searchAll() error {
	start := time.Now()
	re, err := r.compile()
	if err != nil || r.max == 0 {
		return err
	}
	r.prepare(re)
	for name, in := range search.Open(r.c, r.find, r.openFailed) {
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

func (r *rgRun) prepare(re *regex.Regexp) {
	r.columns = r.columns || r.vimgrep
	r.heading = r.heading && !r.vimgrep
	r.countMatches = (r.countMatches || r.count && r.onlyMatching) && !r.invert
	r.json = r.json && !r.count && !r.listMatching && !r.listOthers
	r.scanner = search.Scanner{
		Regexp: re, Delim: r.delim, Invert: r.invert, Max: r.max, Decode: r.decode,
		Spanning: r.spanning && re.SeesLines(), Emit: r.tally,
		Numbered: r.numbers == grepAlways || r.numbers == grepAuto && (r.columns || r.json),
	}
	if r.printsLines() {
		s := &r.scanner
		s.Emit, s.Before, s.After, s.Passthru = r.printLine, r.before, r.after, r.passthru
	}
}

func (r *rgRun) printsLines() bool { return !r.quiet && !r.count && !r.listMatching && !r.listOthers }

func (r *rgRun) decode(in *bufio.Reader) (io.Reader, error) {
	switch extension := path.Ext(r.name); {
	case r.gunzip && (extension == ".gz" || extension == ".tgz"):
		return search.Gunzip(in)
	case r.gunzip && slices.Contains([]string{".bz2", ".xz", ".lz4", ".lzma", ".br", ".zst", ".Z"}, extension):
		return nil, errors.New("only gzip can be unpacked")
	}
	return search.FromBOM(in)
}

func (r *rgRun) searchInput(name string, in *command.Input) error {
	s, start := &r.scanner, time.Now()
	switch {
	case r.text:
		s.Binary = search.AsText
	case r.binary || r.named[name]:
		s.Binary = search.SplitAtNUL
	default:
		s.Binary = search.StopAtNUL
	}
	r.name, r.file, r.started, r.withheld = name, rgStats{searches: 1}, false, false
	if name == "-" {
		r.name = "<stdin>"
	}
	err := errors.Join(s.Scan(in), r.err)
	if errors.Is(err, regex.ErrTooCostly) {
		return search.TooCostly(r.name)
	} else if err != nil {
		r.openFailed(r.name, err)
	}
	if r.file.elapsed, r.file.withMatch = time.Since(start), min(s.Count, 1); s.NUL < 0 {
		r.file.searched = int(s.Read)
	}
	r.found = r.found || (s.Count > 0) != r.listOthers
	r.summarize()
	r.total.add(r.file)
	return nil
}

// tally counts a line's matches where they are wanted, and reports whether the rest of the input matters.
func (r *rgRun) tally(line *search.Line) bool {
	if r.stats || r.json || r.countMatches || r.scanner.Spanning {
		r.findSpans(line)
	}
	return r.err == nil && (r.stats || r.count && !r.quiet)
}
