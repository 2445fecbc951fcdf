package regex

import "slices"

// More leads, or shorter ones, turn up by chance so often that the DFA alone is quicker.
const (
	maxLeads     = 32
	shortestLead = 3
)

// leadsOf seeks literals of which every match starts with one, as for get|set. It is nil if there are none.
func leadsOf(tree *node, byBytes bool) *starts {
	l := leadFinder{byBytes: byBytes}
	leads := l.extend([]literal{{}}, tree)
	leads = append(leads, l.ended...)
	if len(leads) == 0 || len(leads) > maxLeads || slices.ContainsFunc(leads, func(lead literal) bool { return len(lead.text) < shortestLead }) {
		return nil
	}
	return newStarts(leads)
}

type leadFinder struct {
	byBytes bool
	ended   []literal // those that can grow no further
}

// extend adds what n must match to the leads that have come as far as n, and returns those that can go on.
func (l *leadFinder) extend(open []literal, n *node) []literal {
	switch {
	case len(open) == 0 || n.isEmpty():
		return open
	case isSpelt(n, l.byBytes):
		for i := range open {
			open[i].spell(n, l.byBytes)
		}
		return open
	case n.kind == nodeConcat || n.kind == nodeGroup || n.kind == nodeAtomic:
		for _, part := range n.parts {
			open = l.extend(open, part)
		}
		return open
	case n.kind == nodeAlternate && len(open)*len(n.parts)+len(l.ended) <= maxLeads:
		var all []literal
		for _, part := range n.parts {
			all = append(all, l.extend(copyLiterals(open), part)...)
		}
		return all
	case n.kind == nodeRepeat && n.min > 0:
		open = l.extend(open, n.parts[0])
	}
	l.ended = append(l.ended, open...)
	return nil
}

func copyLiterals(literals []literal) []literal {
	copies := slices.Clone(literals)
	for i := range copies {
		copies[i].text, copies[i].fold = slices.Clip(copies[i].text), slices.Clip(copies[i].fold)
	}
	return copies
}
