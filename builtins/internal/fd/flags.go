package fd

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

func (s *finder) declareMatching(f *command.Flags) {
	f.On("-s, --case-sensitive", "match case", func() { s.foldCase = new(false) })
	f.On("-i, --ignore-case", "ignore case", func() { s.foldCase = new(true) })
	f.Bool(&s.glob, "-g, --glob", "PATTERN is a glob")
	f.On("--regex", "PATTERN is a regular expression", func() { s.glob = false })
	f.Bool(&s.fixed, "-F, --fixed-strings", "PATTERN is plain text")
	f.List(&s.patterns, "--and=PATTERN", "this must match too")
	f.Bool(&s.fullPath, "-p, --full-path", "match the absolute path, not the name")
	f.Each("-e, --extension=EXT", "only with this extension, or another one given", func(extension string) {
		s.extensions = append(s.extensions, "."+strings.ToLower(strings.TrimLeft(extension, ".")))
	})
	f.Func("-t, --type=TYPE", "only f(iles), d(irectories), l(inks) or p(ipes); x for executable, e for empty", s.addType)
	f.Func("-S, --size=SIZE", "only files of at least (+), at most (-) or just this size, as in +10k or -1Mi", s.addSize)
	f.Func("--changed-within, --change-newer-than, --newer, --changed-after=WHEN", "only those changed since, as in 2h or 2024-05-01",
		func(when string) error { return s.addTime(when, time.Time.After) })
	f.Func("--changed-before, --change-older-than, --older=WHEN", "only those changed before",
		func(when string) error { return s.addTime(when, time.Time.Before) })
}

func (s *finder) declareWalking(f *command.Flags) {
	ignoreNothing := func() { s.ignorer.NoDot, s.ignorer.NoGit = true, true }
	f.Bool(&s.hidden, "-H, --hidden", "include hidden files")
	f.On("-I, --no-ignore", "disregard .gitignore, .ignore and .fdignore", ignoreNothing)
	f.On("-u, --unrestricted", "both -H and -I", func() { s.hidden = true; ignoreNothing() })
	f.Bool(&s.ignorer.NoGit, "--no-ignore-vcs", "disregard .gitignore")
	f.Bool(&s.ignorer.NoParents, "--no-ignore-parent", "disregard the ignore files above FOLDER")
	f.Bool(&s.ignorer.OutsideGit, "--no-require-git", "obey .gitignore outside a repository too")
	f.Each("-E, --exclude=GLOB", "leave out what matches", func(glob string) { s.excluded.Add(glob, false) })
	f.Func("--ignore-file=FILE", "leave out what FILE's rules match", func(name string) error {
		rules, err := search.ReadLines(s.c, name)
		for _, rule := range rules {
			s.excluded.Add(rule, false)
		}
		return err
	})
	f.List(&s.markers, "--ignore-contain=NAME", "leave out the folders that hold NAME")
	f.Bool(&s.follow, "-L, --follow", "follow symbolic links")
	f.Int(&s.maxDepth, "-d, --max-depth, --maxdepth=N", "go no deeper")
	f.Int(&s.minDepth, "--min-depth, --mindepth=N", "start at this depth")
	f.Func("--exact-depth=N", "only at this depth", func(n string) (err error) {
		s.maxDepth, err = strconv.Atoi(n)
		s.minDepth = s.maxDepth
		return err
	})
	f.Bool(&s.prune, "--prune", "do not enter the folders that match")
	f.List(&s.roots, "--search-path=FOLDER", "search here")
	f.String(&s.base, "-C, --base-directory=FOLDER", "work from FOLDER")
	f.Accept("-j, --threads=N", "there is one")
	f.Accept("--show-errors", "they are always shown")
	f.Refuse("-o, --owner, --one-file-system", "there is one user and one file system")
}

func (s *finder) declareOutput(f *command.Flags) {
	f.Bool(&s.absolute, "-a, --absolute-path", "print absolute paths")
	f.Bool(&s.nul, "-0, --print0", "end each path with NUL")
	f.On("-l, --list-details", "list as ls -l does", func() { s.batches = append(s.batches, []string{"ls", "-lhd"}) })
	f.String(&s.format, "--format=FORMAT", "print FORMAT for each")
	f.String(&s.separator, "--path-separator=TEXT", "print TEXT for each /")
	f.Each("--strip-cwd-prefix[=WHEN]", "drop ./ always or never", func(when string) { s.strip = cmp.Or(when, "always") })
	f.Int(&s.maxResults, "--max-results=N", "stop after N")
	f.On("-1", "stop after one", func() { s.maxResults = 1 })
	f.Bool(&s.quiet, "-q, --quiet, --has-results", "print nothing; status 1 if nothing is found")
	f.Accept("-x, --exec", "run the COMMAND that follows, up to ';', for each")
	f.Accept("-X, --exec-batch", "run it once, with all")
	f.Int(&s.batchSize, "--batch-size=N", "with at most N at a time")
	f.Func("-c, --color=WHEN", "never or auto", cmdline.Choose(new(string), "--color", "", "never", "auto"))
	f.Refuse("--hyperlink", "leave it out")
}

// takeCommands removes the commands of -x and -X from the arguments.
func (s *finder) takeCommands(args []string) (rest []string) {
	isExec := regexp.MustCompile(`^(-[HIusigFpLa0]*[xX]|--exec|--exec-batch)$`)
	for i := 0; i < len(args); i++ {
		rest = append(rest, args[i])
		if !isExec.MatchString(args[i]) || slices.Contains(rest, "--") {
			continue
		}
		words := args[i+1:]
		if end := slices.Index(words, ";"); end >= 0 {
			words = words[:end]
		}
		if strings.HasSuffix(args[i], "X") || strings.HasSuffix(args[i], "batch") {
			s.batches = append(s.batches, words)
		} else {
			s.commands = append(s.commands, words)
		}
		i += len(words) + 1
	}
	return rest
}

func (s *finder) addType(name string) error {
	switch name {
	case "f", "file":
		s.types = append(s.types, 0)
	case "d", "dir", "directory":
		s.types = append(s.types, fs.ModeDir)
	case "l", "symlink":
		s.types = append(s.types, fs.ModeSymlink)
	case "p", "pipe":
		s.types = append(s.types, fs.ModeNamedPipe)
	case "s", "socket":
		s.types = append(s.types, fs.ModeSocket)
	case "x", "executable":
		s.types = append(s.types, 0)
		s.tests = append(s.tests, func(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 })
	case "e", "empty":
		s.empty = true
	default:
		return fmt.Errorf("invalid type '%s'; use f, d, l, p, s, x or e", name)
	}
	return nil
}

func (s *finder) addSize(text string) error {
	parts := regexp.MustCompile(`^([-+]?)(\d+)(?:b|([kmgt])(i?)b?)$`).FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return fmt.Errorf("'%s' is not a valid size; write it as +10k, -1Mi or 20b", text)
	}
	size, _ := strconv.ParseFloat(parts[2], 64)
	if parts[3] != "" {
		size *= math.Pow(float64(1000+24*len(parts[4])), float64(strings.Index(" kmgt", parts[3])))
	}
	s.tests = append(s.tests, func(info fs.FileInfo) bool {
		over := float64(info.Size()) - size
		return info.Mode().IsRegular() && (over == 0 || over > 0 && parts[1] == "+" || over < 0 && parts[1] == "-")
	})
	return nil
}

func (s *finder) addTime(when string, holds func(time.Time, time.Time) bool) error {
	units := map[string]string{"s": "sec", "m": "min", "h": "hour", "hr": "hour", "d": "day", "w": "week", "M": "month", "mo": "month", "y": "year"}
	phrase := regexp.MustCompile(`\d+ ?[a-zA-Z]+`).ReplaceAllStringFunc(when, func(span string) string {
		number := strings.TrimRightFunc(span, func(r rune) bool { return r > '9' })
		return number + " " + cmp.Or(units[span[len(number):]], span[len(number):]) + " ago "
	})
	if strings.ContainsAny(when, "-:@") {
		phrase = when
	}
	moment, err := dates.Parse(phrase, dates.Now(s.c.Shell.LookupEnv))
	if err != nil {
		return fmt.Errorf("'%s' is not a valid date or duration", when)
	}
	s.tests = append(s.tests, func(info fs.FileInfo) bool { return holds(info.ModTime(), moment) })
	return nil
}
