package rg

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

type options struct {
	patterns                 []string
	patternsGiven, usedStdin bool
	match                    regex.Options
	smartCase, fixed         bool
	spanning, invert         bool
	delim                    byte
	max                      int

	listFiles, hidden, followLinks bool
	binary, text, gunzip           bool
	ignorer                        search.Ignorer
	globs                          []override
	foldGlobs                      bool
	extraIgnores                   gitignore.Rules
	types                          fileTypes
	maxDepth                       int
	maxSize                        int64
	byTime, reversed               bool

	quiet, silent, json, stats      bool
	count, countMatches, zeros      bool
	listMatching, listOthers        bool
	names, numbers                  search.When
	heading, columns, offsets       bool
	vimgrep, onlyMatching, nulAfter bool
	trim, color, passthru           bool
	replacing, preview              bool
	replacement                     string
	maxColumns                      int
	before, after                   int
	contextWasBoth, noSeparator     bool
	separator                       string
	matchMark, contextMark          string
}

type override struct {
	pattern string
	fold    bool
}

func parse(c *command.Call) (o *options, operands []string, err error) {
	o = &options{
		match: regex.Options{Syntax: regex.Perl, Rust: true, Multiline: true},
		delim: '\n', max: -1, maxDepth: math.MaxInt, maxSize: math.MaxInt64,
		separator: "--", matchMark: ":", contextMark: "-",
	}
	f := c.Flags()
	o.declareMatching(c, f)
	o.declareFiles(f)
	o.declareIgnoring(c, f)
	o.types.declare(f)
	o.declareSummaries(f)
	o.declareLayout(f)
	o.declareContext(f)
	declareRest(f)
	operands = f.Operands()
	if o.patternsGiven || o.listFiles || o.types.list {
		return o, operands, nil
	}
	if len(operands) == 0 {
		return nil, nil, errors.New("no pattern given; usage: rg [OPTION]... PATTERN [PATH]...")
	}
	o.patterns = operands[:1]
	return o, operands[1:], nil
}

// declareSwitch declares a flag and the one that undoes it.
func declareSwitch(f *command.Flags, p *bool, spec, undo, help string) {
	f.Bool(p, spec, help)
	f.On(undo, "undo the flag above", func() { *p = false })
}

func (o *options) declareMatching(c *command.Call, f *command.Flags) {
	f.Each("-e, --regexp=PATTERN", "search for PATTERN", func(pattern string) {
		o.patterns, o.patternsGiven = append(o.patterns, pattern), true
	})
	f.Func("-f, --file=FILE", "take patterns from FILE", func(name string) error {
		patterns, err := search.ReadLines(c, name)
		o.patterns, o.patternsGiven, o.usedStdin = append(o.patterns, patterns...), true, o.usedStdin || name == "-"
		return err
	})
	declareSwitch(f, &o.fixed, "-F, --fixed-strings", "--no-fixed-strings", "patterns are plain strings")
	f.On("-P, --pcre2, --auto-hybrid-regex", "allow lookaround and back-references", func() { o.match.Rust = false })
	f.On("--no-pcre2", "undo -P", func() { o.match.Rust = true })
	f.Func("--engine=NAME", "default, or pcre2 or auto for -P", func(name string) error {
		o.match.Rust = name == "default"
		return checkChoice("--engine", name, "default", "pcre2", "auto")
	})
	f.On("-i, --ignore-case", "let upper and lower case match each other", func() { o.match.FoldCase, o.smartCase = true, false })
	f.On("-s, --case-sensitive", "undo -i and -S", func() { o.match.FoldCase, o.smartCase = false, false })
	f.Bool(&o.smartCase, "-S, --smart-case", "as -i, unless a pattern has a capital")
	f.On("-w, --word-regexp", "match only whole words", func() { o.match.WholeWord, o.match.WholeLine = true, false })
	f.Bool(&o.match.WholeLine, "-x, --line-regexp", "match only whole lines")
	f.Bool(&o.invert, "-v, --invert-match", "select the lines that do not match")
	declareSwitch(f, &o.spanning, "-U, --multiline", "--no-multiline", "let matches span lines")
	f.Bool(&o.match.DotAll, "--multiline-dotall", "with -U, let . match a newline")
	f.On("--no-unicode", "match bytes, not characters", func() { o.match.ASCII, o.match.Bytes = true, true })
	f.On("--null-data", "lines end in NUL", func() { o.delim = 0 })
	f.Int(&o.max, "-m, --max-count=NUM", "stop after NUM selected lines of each file")
}

func checkChoice(flag, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("'%s' isn't a valid value for %s; choose from %s", value, flag, strings.Join(choices, ", "))
}

func (o *options) declareFiles(f *command.Flags) {
	glob := func(fold bool) func(string) {
		return func(pattern string) { o.globs = append(o.globs, override{pattern, fold}) }
	}
	sortBy := func(reversed bool) func(string) error {
		return func(key string) error {
			o.byTime, o.reversed = key != "path" && key != "none", reversed && key != "none"
			return checkChoice("--sort", key, "path", "none", "modified", "accessed", "created")
		}
	}
	f.Bool(&o.listFiles, "--files", "print the files that would be searched")
	f.Each("-g, --glob=GLOB", "search only files that match GLOB, or with !GLOB skip them", glob(false))
	f.Each("--iglob=GLOB", "as -g, whatever the case", glob(true))
	f.Bool(&o.foldGlobs, "--glob-case-insensitive", "treat each -g as --iglob")
	declareSwitch(f, &o.hidden, "-., --hidden", "--no-hidden", "search hidden files and folders too")
	declareSwitch(f, &o.followLinks, "-L, --follow", "--no-follow", "follow symbolic links")
	declareSwitch(f, &o.binary, "--binary", "--no-binary", "say which binary files match")
	declareSwitch(f, &o.text, "-a, --text", "--no-text", "treat binary files as text")
	declareSwitch(f, &o.gunzip, "-z, --search-zip", "--no-search-zip", "look inside gzip files")
	f.Int(&o.maxDepth, "-d, --max-depth, --maxdepth=NUM", "go at most NUM folders down")
	f.Func("--max-filesize=SIZE", "skip files larger than SIZE, which may end in K, M or G", o.setMaxSize)
	f.Func("--sort=KEY", "order each folder by path (the default) or modified", sortBy(false))
	f.Func("--sortr=KEY", "as --sort, reversed", sortBy(true))
}

func (o *options) setMaxSize(text string) error {
	digits := strings.TrimRight(text, "KMG")
	power := slices.Index([]string{"", "K", "M", "G"}, text[len(digits):])
	size, err := strconv.ParseUint(digits, 10, 32)
	if err != nil || power < 0 {
		return fmt.Errorf("invalid format for --max-filesize: '%s'", text)
	}
	o.maxSize = int64(size) << (10 * power)
	return nil
}

func (o *options) declareIgnoring(c *command.Call, f *command.Flags) {
	ig, unrestricted := &o.ignorer, 0
	f.On("--no-ignore", "obey no ignore files", func() { ig.NoDot, ig.NoGit = true, true })
	f.On("--ignore", "undo --no-ignore", func() { ig.NoDot, ig.NoGit = false, false })
	f.Bool(&ig.NoGit, "--no-ignore-vcs", "do not obey .gitignore")
	f.Bool(&ig.NoDot, "--no-ignore-dot", "do not obey .ignore and .rgignore")
	f.Bool(&ig.NoExclude, "--no-ignore-exclude", "do not obey .git/info/exclude")
	f.Bool(&ig.NoParents, "--no-ignore-parent", "do not obey the folders above")
	f.Bool(&ig.OutsideGit, "--no-require-git", "obey .gitignore outside a repository too")
	f.Func("--ignore-file=FILE", "obey the rules in FILE too", func(name string) error {
		lines, err := search.ReadLines(c, name)
		for _, line := range lines {
			o.extraIgnores.Add(line, false)
		}
		return err
	})
	f.On("-u, --unrestricted", "--no-ignore; twice adds --hidden, and three times --binary", func() {
		unrestricted++
		ig.NoDot, ig.NoGit, o.hidden, o.binary = true, true, o.hidden || unrestricted > 1, o.binary || unrestricted > 2
	})
}

func (o *options) declareSummaries(f *command.Flags) {
	f.On("-c, --count", "print only how many lines each file has selected", func() { o.count, o.countMatches = true, false })
	f.On("--count-matches", "print only how many matches each file has", func() { o.count, o.countMatches = true, true })
	f.Bool(&o.zeros, "--include-zero", "print counts of 0 too")
	f.On("-l, --files-with-matches", "print only the names of files with a match", func() { o.listMatching, o.listOthers = true, false })
	f.On("--files-without-match", "print only the names of the other files", func() { o.listMatching, o.listOthers = false, true })
	f.Bool(&o.quiet, "-q, --quiet", "print nothing, and stop at the first match")
	declareSwitch(f, &o.silent, "--no-messages", "--messages", "say nothing of files that cannot be read")
	declareSwitch(f, &o.json, "--json", "--no-json", "print JSON Lines")
	declareSwitch(f, &o.stats, "--stats", "--no-stats", "print totals at the end")
}

func (o *options) declareLayout(f *command.Flags) {
	f.On("-n, --line-number", "print line numbers", func() { o.numbers = search.Always })
	f.On("-N, --no-line-number", "print no line numbers", func() { o.numbers = search.Never })
	f.On("-H, --with-filename", "print file names", func() { o.names = search.Always })
	f.On("-I, --no-filename", "print no file names", func() { o.names = search.Never })
	declareSwitch(f, &o.heading, "--heading", "--no-heading", "print each file's name once, above its lines")
	declareSwitch(f, &o.columns, "--column", "--no-column", "print line and column numbers")
	f.Bool(&o.offsets, "-b, --byte-offset", "print byte offsets")
	f.Bool(&o.vimgrep, "--vimgrep", "print FILE:LINE:COLUMN:TEXT for each match")
	f.Bool(&o.onlyMatching, "-o, --only-matching", "print each match on a line of its own")
	f.Each("-r, --replace=TEXT", "print TEXT for each match, with $1 or ${name} for a group", func(text string) {
		o.replacing, o.replacement = true, text
	})
	f.Bool(&o.nulAfter, "-0, --null", "put NUL after each file name")
	declareSwitch(f, &o.trim, "--trim", "--no-trim", "drop the blanks that start a line")
	f.Int(&o.maxColumns, "-M, --max-columns=NUM", "leave out lines longer than NUM bytes")
	f.Bool(&o.preview, "--max-columns-preview", "print the start of such lines")
	f.String(&o.matchMark, "--field-match-separator=TEXT", "print TEXT in place of :")
	f.String(&o.contextMark, "--field-context-separator=TEXT", "print TEXT in place of -")
	f.Func("--color=WHEN", "use colours if WHEN is always; never and auto do not", func(when string) error {
		o.color = when == "always" || when == "ansi"
		return checkChoice("--color", when, "never", "auto", "always", "ansi")
	})
	f.On("-p, --pretty", "--color always --heading -n", func() { o.color, o.heading, o.numbers = true, true, search.Always })
}

func (o *options) declareContext(f *command.Flags) {
	context := func(sides ...*int) func(string) error {
		return func(text string) error {
			if o.contextWasBoth { // -A or -B replaces an earlier -C
				o.before, o.after = 0, 0
			}
			o.contextWasBoth, o.passthru = len(sides) == 2, false
			err := search.ContextFlag(sides[0])(text)
			*sides[len(sides)-1] = *sides[0]
			return err
		}
	}
	f.Func("-A, --after-context=NUM", "print NUM lines after each selected one", context(&o.after))
	f.Func("-B, --before-context=NUM", "print NUM lines before each selected one", context(&o.before))
	f.Func("-C, --context=NUM", "print NUM lines on both sides", context(&o.before, &o.after))
	f.On("--passthru, --passthrough", "print all the other lines too", func() { o.passthru, o.before, o.after = true, 0, 0 })
	f.String(&o.separator, "--context-separator=TEXT", "print TEXT between groups of lines, in place of --")
	f.Bool(&o.noSeparator, "--no-context-separator", "print nothing between groups of lines")
}

func declareRest(f *command.Flags) {
	f.Accept("--sort-files", "files are always sorted")
	f.Accept("-j, --threads=NUM", "one thread does the search")
	f.Accept("--no-config, --no-ignore-global", "no settings are read")
	f.Accept("--line-buffered, --block-buffered", "output is always flushed before waiting for input")
	f.Accept("--mmap, --no-mmap", "files are always read")
	f.Accept("--regex-size-limit, --dfa-size-limit=SIZE", "the limits are fixed")
	f.Refuse("--crlf", `write \r?$ in place of $`)
	f.Refuse("-E, --encoding=NAME", "patterns are extended already; for another encoding, pipe the file through iconv")
	f.Refuse("--pre=COMMAND", "pipe the command's output into rg")
	f.Refuse("--colors=SPEC", "use --color always as it is")
	f.Refuse("--debug", "rg --files lists what would be searched")
}

func (o *options) compile() (*regex.Regexp, error) {
	opts := o.match
	opts.OneLine = opts.Rust && !o.spanning && o.delim == '\n'
	if o.smartCase {
		opts.FoldCase = !slices.ContainsFunc(o.patterns, o.hasCapital)
	}
	if o.fixed {
		o.patterns = slices.Clone(o.patterns)
		for i, pattern := range o.patterns {
			o.patterns[i] = `\Q` + strings.ReplaceAll(pattern, `\E`, `\E\\E\Q`)
		}
	}
	re, err := regex.CompileAny(o.patterns, opts)
	if err != nil {
		return nil, fmt.Errorf("regex parse error: %w", err)
	}
	return re, nil
}

// hasCapital looks only at what a pattern matches as it stands, and not at the likes of \S.
func (o *options) hasCapital(pattern string) bool {
	if o.fixed {
		return strings.ContainsFunc(pattern, unicode.IsUpper)
	}
	finder, _ := regex.Compile(`^(?:\\[pPx]\{[^}]*\}|\\[pP].|\\.|\(\?P?<\w+>|\(\?\w+|\P{Lu})*+\p{Lu}`, regex.Options{Syntax: regex.Perl})
	found, _ := finder.MatchString(pattern) // this pattern never backtracks
	return found
}
