// Package fd is the command fd, over the ignore rules that rg uses.
package fd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

type finder struct {
	c    *command.Call
	list files.Lister

	patterns, extensions         []string
	glob, fixed, fullPath, empty bool
	foldCase                     *bool
	types                        []fs.FileMode
	tests                        []func(fs.FileInfo) bool
	matchers                     []func(text string) bool

	roots, markers        []string
	base                  string
	ignorer               search.Ignorer
	excluded              gitignore.Rules
	hidden, follow, prune bool
	minDepth, maxDepth    int

	commands, batches        [][]string
	format, separator, strip string
	absolute, nul, quiet     bool
	maxResults, batchSize    int

	found  []string
	failed bool // a command has
}

// Run runs fd.
func Run(c *command.Call) error {
	s := &finder{c: c, maxDepth: math.MaxInt, separator: "/", ignorer: search.Ignorer{Own: ".fdignore"}}
	if err := s.parse(); err != nil {
		return err
	}
	for _, root := range s.roots {
		s.search(root)
	}
	for _, words := range s.batches {
		for batch := range slices.Chunk(s.found, cmp.Or(s.batchSize, math.MaxInt)) {
			s.spawn(words, batch)
		}
	}
	if s.failed || s.quiet && len(s.found) == 0 {
		return command.Exit(1)
	}
	return c.Ctx.Err()
}

func (s *finder) parse() error {
	s.c.Args = s.takeCommands(s.c.Args)
	f := s.c.Flags()
	s.declareMatching(f)
	s.declareWalking(f)
	s.declareOutput(f)
	operands := f.Operands()
	if slices.ContainsFunc(slices.Concat(s.commands, s.batches), func(words []string) bool { return len(words) == 0 }) {
		return errors.New("-x and -X need a command")
	}
	if len(operands) > 0 {
		s.patterns, s.roots = append(s.patterns, operands[0]), append(s.roots, operands[1:]...)
	}
	if len(s.roots) == 0 {
		s.roots = []string{""}
		if s.strip == "never" || s.strip != "always" && (s.nul || len(s.commands)+len(s.batches) > 0) {
			s.roots[0] = "."
		}
	}
	if s.quiet {
		s.maxResults = 1
	}
	return s.compile()
}

func (s *finder) compile() error {
	fold := !strings.ContainsFunc(regexp.MustCompile(`\\.`).ReplaceAllString(strings.Join(s.patterns, ""), ""), unicode.IsUpper)
	if s.foldCase != nil {
		fold = *s.foldCase
	}
	for _, pattern := range s.patterns {
		if strings.Contains(pattern, "/") && !s.fullPath && files.IsDir(s.c.FS, pattern) {
			return fmt.Errorf("a name holds no '/'; to list that folder use fd . '%s', and to match paths --full-path", pattern)
		}
		if s.glob && pattern != "" {
			var rules gitignore.Rules
			rules.Add("/"+strings.TrimPrefix(pattern, "/"), fold)
			s.matchers = append(s.matchers, func(text string) bool {
				return rules.Judge(strings.Split(strings.TrimPrefix(text, "/"), "/"), false) == gitignore.Matched
			})
			continue
		}
		options := regex.Options{Syntax: regex.Perl, Rust: true, DotAll: true, FoldCase: fold}
		if s.fixed {
			options = regex.Options{Syntax: regex.Fixed, FoldCase: fold}
		}
		re, err := regex.Compile(pattern, options)
		if err != nil {
			return fmt.Errorf("%w; use --glob for a glob, or -F for plain text", err)
		}
		s.matchers = append(s.matchers, func(text string) bool {
			matched, _ := re.MatchString(text) // without back-references it cannot fail
			return matched
		})
	}
	return nil
}

// search walks one folder, which is "" for the current one without "./".
func (s *finder) search(root string) {
	dir := root
	if !path.IsAbs(root) {
		dir = files.Absolute(s.c, path.Join(s.base, root, "."))
	}
	info, err := s.c.FS.Stat(dir)
	if err != nil || !info.IsDir() {
		s.c.Errorf("Search path '%s' is not a directory.", cmp.Or(root, s.base))
		return
	}
	if s.absolute {
		root = path.Clean(dir)
	}
	s.ignorer.Start(s.c, dir)
	s.list = files.NewLister(s.c.FS, s.empty || len(s.tests) > 0)
	s.walk(&files.Entry{Path: dir, Info: info}, root, nil)
}

// walk visits what dir holds. It is printed as shown, and lies at trail below the root.
func (s *finder) walk(dir *files.Entry, shown string, trail []string) {
	entries, err := s.list(dir.Path)
	if err != nil {
		s.c.Warnf("%s: %s", shown, command.Reason(err))
	}
	s.ignorer.Enter(dir, entries)
	for _, info := range entries {
		if s.c.Ctx.Err() != nil || s.maxResults > 0 && len(s.found) >= s.maxResults {
			return
		}
		e, name, trail := dir.Child(info), files.Join(shown, info.Name()), append(trail, info.Name())
		if s.follow {
			_ = e.Follow(s.c.FS) // a broken link stays a link
		}
		if e.Depth > s.maxDepth || e.Loop() != nil || !s.admits(e, trail) {
			continue
		}
		matched := s.matches(e)
		if matched {
			s.report(name, e.Info.IsDir())
		}
		if e.Info.IsDir() && e.Depth < s.maxDepth && !(matched && s.prune) {
			s.walk(e, name, trail)
		}
	}
}

func (s *finder) admits(e *files.Entry, trail []string) bool {
	verdict := s.ignorer.Judge(e)
	isHidden := !s.hidden && trail[len(trail)-1][0] == '.' && verdict != gitignore.Excepted
	if isHidden || verdict == gitignore.Matched || s.excluded.Judge(trail, e.Info.IsDir()) == gitignore.Matched {
		return false
	}
	return !e.Info.IsDir() || !slices.ContainsFunc(s.markers, func(name string) bool {
		_, err := s.c.FS.Lstat(files.Join(e.Path, name))
		return err == nil
	})
}

func (s *finder) matches(e *files.Entry) bool {
	name := files.Base(e.Path)
	text := name
	if s.fullPath {
		text = path.Clean(e.Path)
	}
	hasExtension := func(extension string) bool { return strings.HasSuffix(strings.ToLower(name[1:]), extension) }
	switch {
	case e.Depth < s.minDepth,
		len(s.types) > 0 && !slices.Contains(s.types, e.Info.Mode().Type()),
		len(s.extensions) > 0 && !slices.ContainsFunc(s.extensions, hasExtension),
		slices.ContainsFunc(s.matchers, func(match func(string) bool) bool { return !match(text) }),
		slices.ContainsFunc(s.tests, func(test func(fs.FileInfo) bool) bool { return !test(e.Info) }):
		return false
	case s.empty && e.Info.IsDir():
		entries, err := s.c.FS.ReadDir(e.Path)
		return err == nil && len(entries) == 0
	}
	return !s.empty || e.Info.Mode().IsRegular() && e.Info.Size() == 0
}

func (s *finder) report(name string, isDir bool) {
	s.found = append(s.found, name)
	for _, words := range s.commands {
		s.spawn(words, []string{name})
	}
	if s.quiet || len(s.commands)+len(s.batches) > 0 {
		return
	}
	if isDir && s.format == "" {
		name += "/"
	}
	s.c.Stdout.WriteString(s.fill(cmp.Or(s.format, "{}"), name))
	if s.nul {
		s.c.Stdout.WriteByte(0)
	} else {
		s.c.Stdout.WriteByte('\n')
	}
}

// fill replaces the placeholders in a template.
func (s *finder) fill(template, name string) string {
	if template == "{}" {
		return strings.ReplaceAll(name, "/", s.separator)
	}
	base := path.Base(name)
	extension := path.Ext(base[1:])
	pairs := []string{"{{", "{", "}}", "}", "{}", name, "{/}", base, "{//}", files.Dir(name),
		"{.}", strings.TrimPrefix(strings.TrimSuffix(name, extension), "./"), "{/.}", strings.TrimSuffix(base, extension)}
	for i := 1; i < len(pairs); i += 2 {
		pairs[i] = strings.ReplaceAll(pairs[i], "/", s.separator)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

func (s *finder) spawn(words, names []string) {
	hasPlaceholder := func(word string) bool { return s.fill(word, "a/a") != s.fill(word, "b/b") }
	if !slices.ContainsFunc(words, hasPlaceholder) {
		words = append(slices.Clip(words), "{}")
	}
	var args []string
	for _, word := range words {
		for i := 0; i == 0 || i < len(names) && hasPlaceholder(word); i++ {
			args = append(args, s.fill(word, names[i]))
		}
	}
	s.c.Stdout.Flush()
	process := command.Process{Args: args}
	if s.base != "" {
		process.Dir = files.Absolute(s.c, s.base)
	}
	if s.c.Shell.Spawn(s.c.Ctx, process) != 0 {
		s.failed = true
	}
}
