package regex

import "slices"

// These bound the time that seeking Needles takes for each byte.
const (
	MaxNeedles = 6
	MaxNeedle  = 32
)

// Needles are runs of bytes, of which a text must hold one to have a match. They are plain data, for another process to seek.
type Needles []Needle

// A Needle is one of [Needles].
type Needle struct {
	Text string
	Fold string // not 0 where Text has a small letter that matches its capital too
}

// A Sieve tells which files a search has no use for. Both its parts may be nil.
type Sieve struct {
	Needles Needles
	Wanted  func(text []byte) bool // safe for concurrent use; it must not keep text
}

// A Sifter has a shell's ReadSmall, in a form that may give a file as empty if a Sieve rules it out.
type Sifter interface {
	Sift(names []string, sieve Sieve) [][]byte
}

// Needles returns the pattern's, if it has any. Do not change the slice.
func (re *Regexp) Needles() Needles { return re.needles() }

func needlesOf(tree *node, byBytes bool) (needles Needles) {
	for _, l := range oneOf(tree, byBytes) {
		size := min(len(l.text), MaxNeedle)
		needles = append(needles, Needle{Text: string(l.text[:size]), Fold: string(l.fold[:size])})
	}
	return needles
}

// oneOf returns the least likely set of literals of which every match of n holds one.
func oneOf(n *node, byBytes bool) (best []*literal) {
	if n.kind == nodeAlternate {
		for _, part := range n.parts {
			own := oneOf(part, byBytes)
			best = append(best, own...)
			if own == nil || len(best) > MaxNeedles {
				return nil
			}
		}
		return best
	}
	if required := gatherHints(n, byBytes).required; required != nil {
		best = []*literal{required}
	}
	for _, choice := range choicesIn(n) {
		if other := oneOf(choice, byBytes); other != nil && (best == nil || leastWeight(other) > leastWeight(best)) {
			best = other
		}
	}
	return best
}

// choicesIn returns the outermost alternations that every match of n passes through.
func choicesIn(n *node) (choices []*node) {
	switch {
	case n.kind == nodeAlternate:
		return []*node{n}
	case n.kind == nodeConcat || n.kind == nodeGroup || n.kind == nodeAtomic || n.kind == nodeRepeat && n.min > 0:
		for _, part := range n.parts {
			choices = append(choices, choicesIn(part)...)
		}
	}
	return choices
}

func leastWeight(literals []*literal) int {
	return slices.MinFunc(literals, func(a, b *literal) int { return a.weight - b.weight }).weight
}

// Finder returns a test of whether a text holds one of the needles.
func (needles Needles) Finder() func(text []byte) bool {
	literals := make([]literal, len(needles))
	for i, n := range needles {
		for at := range len(n.Text) {
			literals[i].add(n.Text[at], at < len(n.Fold) && n.Fold[at] != 0)
		}
	}
	switch {
	case slices.ContainsFunc(needles, func(n Needle) bool { return n.Text == "" }):
		return func([]byte) bool { return true }
	case len(needles) > fewNeedles:
		return findsAny(literals)
	}
	return func(text []byte) bool {
		return slices.ContainsFunc(literals, func(l literal) bool { return l.index(text, 0) >= 0 })
	}
}

// So many are found sooner one after another than in one pass.
const fewNeedles = 2

func findsAny(literals []literal) func(text []byte) bool {
	starts := newStarts(literals)
	return func(text []byte) bool {
		for pos := starts.index(text, 0); pos >= 0; pos = starts.index(text, pos+1) {
			for i := range literals {
				if l := &literals[i]; pos+len(l.text) <= len(text) && l.isAt(text, pos) {
					return true
				}
			}
		}
		return false
	}
}
