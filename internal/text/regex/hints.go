package regex

import (
	"slices"
	"unicode/utf8"
)

// hints are what can be told of a pattern's matches without running it.
type hints struct {
	prefix   *literal // every match starts behind bytes into it; may be nil
	behind   int
	leads    *starts  // if there is no prefix: every match starts with one of these; may be nil
	required *literal // the weightiest that every match needs; may be nil
	exact    bool     // the pattern is its prefix and no more
	anchored bool     // it matches only at the start of the text

	first      *[256]bool // the bytes that a match can start with; nil if it can be empty
	firstIsFew bool
}

// A gatherer collects the runs of characters that every match passes through.
type gatherer struct {
	*hints
	byBytes bool
	run     literal
	broken  bool // the first run is over
}

func gatherHints(tree *node, byBytes bool) *hints {
	g := gatherer{hints: &hints{anchored: isAnchored(tree)}, byBytes: byBytes}
	g.gather(tree)
	g.exact = !g.broken && len(g.run.text) > 0 && g.isPlain(tree)
	g.endRun()
	if g.prefix == nil {
		g.leads = leadsOf(tree, byBytes)
	}
	first, frequency := new([256]bool), 0
	if !markFirst(tree, first) {
		for i := range len(commonBytes) {
			if first[commonBytes[i]] {
				frequency += 100 / (i + 4)
			}
		}
		g.first, g.firstIsFew = first, frequency < 40
	}
	return g.hints
}

func (g *gatherer) isPlain(n *node) bool {
	return n.find(func(n *node) bool { return n.kind != nodeConcat && !isSpelt(n, g.byBytes) }) == nil
}

// isSpelt reports whether n is a character that a literal can hold.
func isSpelt(n *node, byBytes bool) bool {
	return n.kind == nodeChar && (isASCII(n.r) || !n.fold && (n.r >= rawByte) == byBytes && (byBytes || utf8.ValidRune(n.r)))
}

// spell adds such a character.
func (l *literal) spell(n *node, byBytes bool) {
	if byBytes {
		l.add(byte(n.r%rawByte), n.fold)
		return
	}
	for _, b := range utf8.AppendRune(nil, n.r) {
		l.add(b, n.fold)
	}
}

func (g *gatherer) gather(n *node) {
	switch {
	case isSpelt(n, g.byBytes):
		g.run.spell(n, g.byBytes)
	case n.kind == nodeConcat || n.kind == nodeGroup || n.kind == nodeAtomic:
		for _, part := range n.parts {
			g.gather(part)
		}
	case n.kind == nodeBehind && !n.negated && !g.broken && len(g.run.text) == 0 && g.isPlain(n.parts[0]):
		g.gather(n.parts[0])
		g.behind = len(g.run.text)
	case n.kind == nodeRepeat && n.min > 0:
		g.gather(n.parts[0])
		g.endRun()
	case !n.isEmpty():
		g.endRun()
	}
}

func (g *gatherer) endRun() {
	if len(g.run.text) > 0 {
		run := g.run
		if !g.broken {
			g.prefix = &run
		}
		if g.required == nil || run.weight > g.required.weight {
			g.required = &run
		}
	}
	g.run, g.broken = literal{}, true
}

func isAnchored(n *node) bool {
	switch n.kind {
	case nodeAssert:
		return n.assert == atTextStart
	case nodeConcat, nodeGroup:
		return len(n.parts) > 0 && isAnchored(n.parts[0])
	case nodeAlternate:
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !isAnchored(part) })
	}
	return false
}

// markFirst marks the bytes that n can start with, and reports whether it can match without one.
func markFirst(n *node, first *[256]bool) (passes bool) {
	switch n.kind {
	case nodeChar, nodeSet:
		wide := n.set.mayHaveWide()
		for b := range first {
			first[b] = first[b] || n.set.ascii[b] || wide && b >= utf8.RuneSelf
		}
		return false
	case nodeAlternate:
		for _, part := range n.parts {
			passes = markFirst(part, first) || passes
		}
		return passes
	case nodeRepeat:
		return markFirst(n.parts[0], first) || n.min == 0
	case nodeConcat, nodeGroup, nodeAtomic:
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !markFirst(part, first) })
	case nodeBackref, nodeCall:
		for b := range first {
			first[b] = true
		}
	}
	return true
}

// canSkip reports whether candidate is quicker than a DFA.
func (h *hints) canSkip() bool { return h.prefix != nil || h.leads != nil || h.firstIsFew }

// candidate returns the first offset from pos on where a match might start, or -1.
func (h *hints) candidate(text []byte, pos int) int {
	switch {
	case h.anchored && pos > 0:
		return -1
	case h.anchored:
		return 0
	case h.prefix != nil:
		pos = h.prefix.index(text, max(pos-h.behind, 0))
		if pos < 0 {
			return -1
		}
		return pos + h.behind
	case h.leads != nil:
		return h.leads.index(text, pos)
	case h.first != nil:
		return indexOfAny(h.first, text, pos)
	}
	return pos
}

func indexOfAny(set *[256]bool, text []byte, pos int) int {
	for ; pos < len(text)-3; pos += 4 {
		if b := text[pos : pos+4]; set[b[0]] || set[b[1]] || set[b[2]] || set[b[3]] {
			break
		}
	}
	for ; pos < len(text); pos++ {
		if set[text[pos]] {
			return pos
		}
	}
	return -1
}

// rulesOut reports whether text lacks a literal that candidate would not miss.
func (h *hints) rulesOut(text []byte, from int) bool {
	return h.required != h.prefix && !h.anchored && h.required.index(text, from) < 0
}
