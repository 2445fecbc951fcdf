package regex

type nodeKind uint8

const (
	nodeConcat    nodeKind = iota // with no parts, the empty string
	nodeAlternate                 // with no parts, nothing
	nodeChar
	nodeSet
	nodeRepeat
	nodeGroup
	nodeAssert

	// The kinds from here on need backtracking.
	nodeKeep // \K
	nodeBackref
	nodeAtomic
	nodeAhead
	nodeBehind
	nodeCall // (?R) and (?1)
)

const unbounded = -1

// A node is a piece of a parsed pattern, whatever its dialect.
type node struct {
	kind     nodeKind
	fold     bool // nodeChar, nodeBackref
	lazy     bool // nodeRepeat
	negated  bool // nodeAhead, nodeBehind
	assert   assertion
	r        rune
	group    int // nodeGroup, nodeBackref, nodeCall
	min, max int // nodeRepeat
	set      *charSet
	parts    []*node
}

func join(kind nodeKind, parts ...*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{kind: kind, parts: parts}
}

func wrap(kind nodeKind, part *node) *node { return &node{kind: kind, parts: []*node{part}} }

func asserting(a assertion) *node { return &node{kind: nodeAssert, assert: a} }

// isEmpty reports whether n is of a kind that never consumes text.
func (n *node) isEmpty() bool {
	return n.kind == nodeAssert || n.kind == nodeKeep || n.kind == nodeAhead || n.kind == nodeBehind
}

// width returns the fewest and the most characters that n can match.
func (n *node) width() (least, most int) {
	const huge = 1 << 30
	switch n.kind {
	case nodeChar, nodeSet:
		return 1, 1
	case nodeBackref, nodeCall:
		return 0, huge
	case nodeRepeat:
		least, most = n.parts[0].width()
		if n.max == unbounded {
			return min(least*n.min, huge), huge
		}
		return min(least*n.min, huge), min(most*n.max, huge)
	case nodeAlternate:
		least = huge
		for _, part := range n.parts {
			low, high := part.width()
			least, most = min(least, low), max(most, high)
		}
	case nodeConcat, nodeGroup, nodeAtomic:
		for _, part := range n.parts {
			low, high := part.width()
			least, most = min(least+low, huge), min(most+high, huge)
		}
	}
	return least, most
}

// find returns the first node at or under n that passes the test, or nil.
func (n *node) find(test func(*node) bool) *node {
	if test(n) {
		return n
	}
	for _, part := range n.parts {
		if found := part.find(test); found != nil {
			return found
		}
	}
	return nil
}

// An assertion is a condition on the characters on both sides of a position.
type assertion uint8

const (
	atTextStart assertion = iota
	atTextEnd
	atLastLineEnd // at the end, or before a newline that ends the text
	atLineStart
	atLineEnd
	atBoundary
	notAtBoundary
	atWordStart
	atWordEnd
	notAfterWord
	notBeforeWord
)

// A side is all that an assertion needs to know of a neighbouring character.
type side uint8

const (
	sideEdge side = iota
	sideNewline
	sideWord
	sideOther
)

func (a assertion) holds(before, after side) bool {
	switch a {
	case atTextStart:
		return before == sideEdge
	case atTextEnd, atLastLineEnd:
		return after == sideEdge
	case atLineStart:
		return before <= sideNewline
	case atLineEnd:
		return after <= sideNewline
	case atBoundary:
		return (before == sideWord) != (after == sideWord)
	case notAtBoundary:
		return (before == sideWord) == (after == sideWord)
	case atWordStart:
		return before != sideWord && after == sideWord
	case atWordEnd:
		return before == sideWord && after != sideWord
	case notAfterWord:
		return before != sideWord
	}
	return after != sideWord
}
