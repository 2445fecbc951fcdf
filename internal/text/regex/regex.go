// Package regex matches the regular expressions of grep, sed, awk, jq and their kin.
//
// Text is UTF-8. A byte that is not part of a valid character matches only
// itself, and all offsets count bytes. Matching takes time linear in the text
// unless the pattern has back-references or lookaround; such a search fails with
// [ErrTooCostly] rather than run on, so every method returns an error.
package regex

import (
	"errors"
	"slices"
	"sync"
	"unsafe"
)

// Syntax is a dialect of regular expressions.
type Syntax uint8

// All but Perl find the longest of the leftmost matches, as POSIX asks.
const (
	Basic    Syntax = iota // POSIX, with the GNU extensions
	Extended               // POSIX, with the GNU extensions
	Awk                    // Extended with C escapes, also in brackets, and \y for \b
	Perl                   // lookaround, \K, lazy and possessive repeats, named groups
	Fixed                  // a plain string
)

// Options say how a pattern is read.
type Options struct {
	Syntax   Syntax
	FoldCase bool

	// Multiline lets ^ and $ match beside a newline. In the POSIX dialects it also
	// keeps . and [^x] from matching one.
	Multiline bool

	DotAll      bool // Perl: . matches a newline, as under (?s)
	FreeSpacing bool // Perl: blanks and # comments are skipped, as under (?x)
	Longest     bool // Perl: prefer the longest match to the first alternative
	ASCII       bool // Perl: \w, \d, \s, \b and [:classes:] know only ASCII
	EndOnly     bool // Perl: $ does not match before a newline that ends the text
	Rust        bool // Perl: as ripgrep reads it, without lookaround, back-references or a stray {
	OneLine     bool // a newline in the pattern is an error

	Strict bool // POSIX: a stray *, { or ) is an error, as in sed
	Bash   bool // with Strict: a stray ) and [:space:] are not, as in [[ =~ ]]
	Emacs  bool // Basic: + and ? need no backslash, there are no intervals, and [^x] matches a newline
	Bytes  bool // every byte is a character, as in the C locale

	WholeWord bool // a match may have no word character on either side
	WholeLine bool // as if the pattern stood between ^ and $
}

// ErrTooCostly ends a search that backtracks for more than about a second.
var ErrTooCostly = errors.New("regular expression exceeded the backtracking limit; simplify its nested repeats")

// A Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	names    []string
	prog     *program
	hints    *hints
	backward func() *program
	needles  func() Needles
	machines sync.Pool
}

// Compile parses a pattern. It remembers recent ones, so it is cheap in a loop.
func Compile(pattern string, opts Options) (*Regexp, error) {
	key := cacheKey{pattern, opts}
	if re := compiled.get(key); re != nil {
		return re, nil
	}
	re, err := compile([]string{pattern}, opts)
	if err == nil {
		compiled.put(key, re)
	}
	return re, err
}

// CompileAny returns a Regexp that matches where any of the patterns does.
func CompileAny(patterns []string, opts Options) (*Regexp, error) {
	if len(patterns) == 1 {
		return Compile(patterns[0], opts)
	}
	return compile(patterns, opts)
}

func compile(patterns []string, opts Options) (*Regexp, error) {
	tree, names, err := parse(patterns, opts)
	if err != nil {
		return nil, err
	}
	prog, err := assemble(tree, len(names), opts, false)
	if err != nil {
		return nil, err
	}
	re := &Regexp{names: names, prog: prog, hints: gatherHints(tree, opts.Bytes)}
	re.backward = sync.OnceValue(func() *program {
		backward, _ := assemble(tree, len(names), opts, true) // it is as big as prog
		backward.longest = true
		return backward
	})
	re.needles = sync.OnceValue(func() Needles { return needlesOf(tree, opts.Bytes) })
	re.machines.New = func() any { return newMachine(re) }
	return re, nil
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.names) - 1 }

// Names returns each group's name, or "", by its number. Do not change the slice.
func (re *Regexp) Names() []string { return re.names }

// SeesLines reports whether matching a text whole can differ from matching each of its lines.
func (re *Regexp) SeesLines() bool {
	const textEdges = 1<<atTextStart | 1<<atTextEnd | 1<<atLastLineEnd
	return re.prog.asserts&textEdges != 0 ||
		slices.ContainsFunc(re.prog.insts, func(in inst) bool { return in.set != nil && in.set.ascii['\n'] })
}

// IsLinear reports whether [Regexp.FindLine] takes time linear in the text.
func (re *Regexp) IsLinear() bool { return re.prog.regular }

// Match reports whether text holds a match.
func (re *Regexp) Match(text []byte) (bool, error) {
	if re.hints.rulesOut(text, 0) {
		return false, nil
	}
	m := re.machines.Get().(*machine)
	defer re.machines.Put(m)
	return m.matches(text, 0)
}

// Find returns the bounds of the first match that starts at from or later, or
// -1 and -1. Anchors and lookbehind see the text before from.
func (re *Regexp) Find(text []byte, from int) (start, end int, err error) {
	m := re.machines.Get().(*machine)
	defer re.machines.Put(m)
	bounds, err := m.search(text, from, false)
	if bounds == nil {
		return -1, -1, err
	}
	return bounds[0], bounds[1], nil
}

// Submatches is Find with groups: group n is text[m[2*n]:m[2*n+1]], or has
// bounds of -1 if it took no part. m is nil if there is no match, and otherwise
// reuses the memory of buf, which may be nil.
func (re *Regexp) Submatches(text []byte, from int, buf []int) (m []int, err error) {
	machine := re.machines.Get().(*machine)
	defer re.machines.Put(machine)
	m, err = machine.search(text, from, true)
	if m == nil {
		return nil, err
	}
	return append(buf[:0], m...), nil
}

// MatchString is Match for a string.
func (re *Regexp) MatchString(text string) (bool, error) { return re.Match(view(text)) }

// FindString is Find for a string.
func (re *Regexp) FindString(text string, from int) (start, end int, err error) {
	return re.Find(view(text), from)
}

// SubmatchesString is Submatches for a string.
func (re *Regexp) SubmatchesString(text string, from int, buf []int) ([]int, error) {
	return re.Submatches(view(text), from, buf)
}

// EachString is Each for all of a string.
func (re *Regexp) EachString(text string, withGroups bool, found func(m []int) bool) error {
	return re.Each(view(text), 0, withGroups, found)
}

// view spares a copy, which would make a loop over matches quadratic. No engine writes to its text.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
