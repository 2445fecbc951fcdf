package regex

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

// randomPattern writes what Extended, Perl and Go's regexp all read alike. No
// repeat has a body that may be empty, where Perl and Go prefer different paths.
func randomPattern(r *rand.Rand, depth int, lazy bool) string {
	var branches []string
	for range 1 + r.IntN(2)*r.IntN(4) {
		branch := pick(r, "", "", "", "", "", "^")
		for i := range 1 + r.IntN(4) {
			atom := pick(r, "a", "a", "b", "c", "ab", "B", "é", " ", ".", "[ab]", "[a-cé]", "=")
			if depth > 0 && r.IntN(4) == 0 {
				atom = "(" + randomPattern(r, depth-1, lazy) + ")"
			}
			if repeat := pick(r, "", "", "", "+", "{2}", "{1,3}", "*", "?"); i > 0 || !strings.ContainsAny(repeat, "*?") {
				if atom += repeat; lazy && repeat != "" {
					atom += pick(r, "", "", "?")
				}
			}
			branch += atom
		}
		branches = append(branches, branch+pick(r, "", "", "", "", "", "$"))
	}
	return strings.Join(branches, "|")
}

func randomText(r *rand.Rand, more ...string) string {
	var text strings.Builder
	for range r.IntN(40) {
		text.WriteString(pick(r, append(more, "a", "a", "b", "b", "c", "A", "B", "é", "É", " ", "=", "\n")...))
	}
	return text.String()
}

func TestAgreesWithGoRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		opts := Options{Syntax: []Syntax{Extended, Perl}[r.IntN(2)], FoldCase: r.IntN(3) == 0, Multiline: true}
		pattern := randomPattern(r, 2, opts.Syntax == Perl)
		reference := regexp.MustCompile(map[bool]string{false: "(?m)", true: "(?mi)"}[opts.FoldCase] + pattern)
		if opts.Syntax == Extended {
			reference.Longest()
		}
		re, err := compile([]string{pattern}, opts)
		if err != nil {
			t.Fatalf("%s: %v", pattern, err)
		}
		for range 8 {
			text := []byte(randomText(r))
			var got [][]int
			err := re.Each(text, 0, true, func(m []int) bool { got = append(got, slices.Clone(m)); return true })
			if want := reference.FindAllSubmatchIndex(text, -1); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%s with %+v in %q: got %v, %v; want %v", pattern, opts, text, got, err, want)
			}
		}
	}
}

// checkFastPaths compares the literals and the DFAs with plain backtracking.
func checkFastPaths(t *testing.T, re *Regexp, text string) (mismatch string) {
	t.Helper()
	plain := backtracker{prog: re.prog}
	for from := 0; from <= len(text); from = re.Step(view(text), from) {
		var want []int
		found, err := plain.search(view(text), from, &hints{})
		if err != nil {
			return ""
		} else if found {
			want = plain.slots[:2]
		}
		if needles := re.Needles(); found && needles != nil && !needles.Finder()(view(text)) {
			return fmt.Sprintf("it matches, with none of %q", needles)
		}
		got, err := re.SubmatchesString(text, from, nil)
		if err != nil || found != (got != nil) || found && (got[0] != want[0] || got[1] != want[1] && !prefersAmongEmpty(re)) {
			return fmt.Sprintf("from %d: got %v, %v; want %v", from, got, err, want)
		}
	}
	want, offset := -1, 0
	for line := range strings.Lines(text) {
		if found, _ := plain.search(view(strings.TrimSuffix(line, "\n")), 0, &hints{}); found {
			want = offset
			break
		}
		offset += len(line)
	}
	if got, _, _ := re.FindLine(view(text), '\n'); got != want {
		return fmt.Sprintf("FindLine: got %d, want %d", got, want)
	}
	return ""
}

// prefersAmongEmpty reports whether the end of a match may hang on how a loop
// that matched nothing is ranked, in which automata and backtrackers differ.
func prefersAmongEmpty(re *Regexp) bool { return !re.prog.longest && re.prog.slots > 2*len(re.names) }

func TestFastPathsAgreeWithBacktracking(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		opts := Options{
			Syntax: []Syntax{Extended, Perl}[r.IntN(2)], FoldCase: r.IntN(3) == 0, Multiline: r.IntN(3) == 0,
			Bytes: r.IntN(6) == 0, WholeWord: r.IntN(6) == 0,
		}
		extras := []string{"", "", "", `\b`, `\B`, `\w*`, `\W`, `(a*)*`, `(b|)+`, "\xff", "\xa9", `[^a]`, `\<`, `\>`}
		if opts.Syntax == Perl {
			extras = append(extras, `(?<=ab)`, `(?<!a)`, `(?=a)`, `\K`, `a++`, `(?i:b)`)
		}
		var patterns []string
		for range 1 + r.IntN(2)*r.IntN(4) {
			patterns = append(patterns, pick(r, extras...)+randomPattern(r, 1, false)+pick(r, extras...))
		}
		re, err := compile(patterns, opts)
		if err != nil {
			t.Fatalf("%q: %v", patterns, err)
		}
		for range 4 {
			text := randomText(r, "\xff", "\xc3")
			if mismatch := checkFastPaths(t, re, text); mismatch != "" {
				t.Fatalf("%q with %+v in %q: %s", patterns, opts, text, mismatch)
			}
		}
	}
}

func TestDFAStaysWithinItsBudget(t *testing.T) {
	re, err := compile([]string{`a[ab]{20}c`}, perl)
	if err != nil {
		t.Fatal(err)
	}
	r, text := rand.New(rand.NewPCG(5, 6)), make([]byte, 100_000)
	for i := range text {
		text[i] = "ab"[r.IntN(2)]
	}
	text[len(text)-22], text[len(text)-1] = 'a', 'c'
	m := newMachine(re)
	if bounds, err := m.search(text, 0, false); !slices.Equal(bounds, []int{len(text) - 22, len(text)}) {
		t.Errorf("got %d, %v", bounds, err)
	}
	if d := m.forward; 4*len(d.table) > d.limit || len(d.states) > len(text)/2 {
		t.Errorf("%d states are kept", len(d.states))
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range matchCases {
		f.Add(c.pattern, c.text[:min(len(c.text), 20)], uint8(c.opts.Syntax))
	}
	f.Fuzz(func(t *testing.T, pattern, text string, mode uint8) {
		opts := Options{
			Syntax: Syntax(mode & 7 % 5), FoldCase: mode&8 != 0, Multiline: mode&16 != 0,
			Strict: mode&32 != 0, Bytes: mode&64 != 0, WholeWord: mode&128 != 0,
		}
		re, err := compile([]string{pattern}, opts)
		if err != nil || len(re.prog.insts) > 500 || len(text) > 40 {
			return
		}
		if mismatch := checkFastPaths(t, re, text); mismatch != "" {
			t.Errorf("%q with %+v in %q: %s", pattern, opts, text, mismatch)
		}
	})
}

func TestListsOfWordsAgreeWithBacktracking(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	word := func() (text string) {
		for range 3 + r.IntN(5) {
			text += pick(r, "a", "a", "b", "B", "=", "é")
		}
		return text
	}
	withLeads := 0
	for range 1000 {
		words := make([]string, 2+r.IntN(1<<r.IntN(6)))
		for i := range words {
			words[i] = word()
		}
		pattern := pick(r, "", "", `\b`, "^", "(a|b)") + "(" + strings.Join(words, "|") + ")" + pick(r, "", "", "+", "c*", "(ab|c)", "$")
		opts := Options{Syntax: []Syntax{Extended, Perl}[r.IntN(2)], FoldCase: r.IntN(3) == 0, Multiline: true, Bytes: r.IntN(6) == 0}
		re, err := compile([]string{pattern}, opts)
		if err != nil {
			t.Fatalf("%s: %v", pattern, err)
		}
		if re.hints.leads != nil {
			withLeads++
		}
		for range 4 {
			text := randomText(r) + pick(r, "", pick(r, words...), strings.ToUpper(pick(r, words...))) + pick(r, "", "a", randomText(r))
			if mismatch := checkFastPaths(t, re, text); mismatch != "" {
				t.Fatalf("%s with %+v in %q: %s", pattern, opts, text, mismatch)
			}
		}
	}
	if withLeads < 300 {
		t.Errorf("only %d patterns had leads", withLeads)
	}
}

func TestALongBlockGivesTheLinesThatMatchAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(10, 11))
	for round := range 60 {
		pattern := pick(r, `[a-e]{11}[ot]`, `\b[a-e]{9}\b`, `^[a-z]{7}$`, `[et][a-z ]{70}[^a-z ]`, `(^|[a-z])[a-zé][é=]$`, `[a-e ]{12}|^[et]{3}`)
		re, err := compile([]string{pattern}, Options{Syntax: Extended, Multiline: round%2 == 0})
		if err != nil {
			t.Fatal(err)
		}
		var block []byte
		for longest := 20 << r.IntN(6); len(block) < 40_000; block = append(block, '\n') {
			for range r.IntN(longest) {
				block = append(block, "aabcdeeto "[r.IntN(10)])
			}
			if r.IntN(100) == 0 {
				block = append(block, pick(r, "é", "=", "\xff")...)
			}
		}
		block = block[:len(block)-r.IntN(2)]
		var got, want []int
		offset := 0
		for line := range strings.Lines(string(block)) {
			if found, _ := re.MatchString(strings.TrimSuffix(line, "\n")); found {
				want = append(want, offset)
			}
			offset += len(line)
		}
		for pos := 0; pos < len(block); {
			start, end, _ := re.FindLine(block[pos:], '\n')
			if start < 0 {
				break
			}
			got, pos = append(got, pos+start), pos+end+1
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s: got the lines at %d, want %d", pattern, got, want)
		}
	}
}
