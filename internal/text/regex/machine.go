package regex

// A machine is one search's engines. A DFA finds where a match ends, another
// where it starts, and the backtracker its groups, or all three if it must.
type machine struct {
	re                *Regexp
	forward, backward *dfa
	tracker           backtracker
	bounds            [2]int
}

func newMachine(re *Regexp) *machine {
	m := &machine{re: re, tracker: backtracker{prog: re.prog}}
	if re.prog.regular && !re.hints.exact {
		m.forward = newDFA(re.prog, re.hints)
	}
	return m
}

// backtracks reports whether a DFA, which sees one character ahead, will not do.
func (m *machine) backtracks(text []byte) bool {
	return m.forward == nil || m.re.prog.asserts&(1<<atLastLineEnd) != 0 && len(text) > 0 && text[len(text)-1] == '\n'
}

func (m *machine) matches(text []byte, from int) (bool, error) {
	switch h := m.re.hints; {
	case h.exact:
		return h.prefix.index(text, from) >= 0, nil
	case m.backtracks(text):
		return m.tracker.search(text, from, h)
	}
	return m.forward.findEnd(text, from, true) >= 0, nil
}

// search returns the bounds of a match, and of its groups if asked, or nil. They are good until the next call.
func (m *machine) search(text []byte, from int, withGroups bool) ([]int, error) {
	h, size := m.re.hints, 2*len(m.re.names)
	if from > len(text) || h.rulesOut(text, from) {
		return nil, nil
	}
	if !h.exact && m.backtracks(text) {
		if found, err := m.tracker.search(text, from, h); !found {
			return nil, err
		}
		return m.tracker.slots[:size], nil
	}
	withGroups = withGroups && size > 2
	end := m.findEnd(text, from)
	if end < 0 {
		return nil, nil
	}
	// A short match mostly starts where the DFA began, and seeking its groups there proves that.
	const short = 128
	if withGroups && !h.exact && end-m.forward.began <= short && m.findGroups(text, m.forward.began, end) {
		return m.tracker.slots[:size], nil
	}
	start := m.findStart(text, from, end)
	if !withGroups {
		m.bounds = [2]int{start, end}
		return m.bounds[:], nil
	}
	if !m.findGroups(text, start, end) {
		return nil, ErrTooCostly
	}
	return m.tracker.slots[:size], nil
}

func (m *machine) findGroups(text []byte, start, end int) bool {
	m.tracker.reset(text, start, end)
	return m.tracker.attempt(start, end)
}

func (m *machine) findEnd(text []byte, from int) int {
	h := m.re.hints
	if !h.exact {
		return m.forward.findEnd(text, from, false)
	}
	if start := h.prefix.index(text, from); start >= 0 {
		return start + len(h.prefix.text)
	}
	return -1
}

func (m *machine) findStart(text []byte, from, end int) int {
	switch h := m.re.hints; {
	case h.exact:
		return end - len(h.prefix.text)
	case h.anchored:
		return from
	case m.backward == nil:
		m.backward = newDFA(m.re.backward(), &hints{anchored: true})
	}
	return m.backward.findStart(text, from, end)
}
