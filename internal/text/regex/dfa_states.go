package regex

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// A state is encoded as the side of the character just passed, its flags, and
// then its threads: the instructions at which live paths wait, in order of preference.
const (
	stateSeeding = 1 << iota // a new match may still begin at each character
	stateMatched

	stateHeader = 2
)

// Where the longest match wins, only the start of a thread ranks it, and
// generationEnd closes each run of threads that started together.
const generationEnd = -1

// A builder is the scratch space for working out a state.
type builder struct {
	visited []uint32 // the pass in which each instruction was last reached
	pass    uint32
	stack   []int32
	threads []int32
	encoded []byte
}

func newDFA(prog *program, h *hints) *dfa {
	d := &dfa{prog: prog, hints: h, limit: min(2<<20+256*len(prog.insts), 64<<20)}
	d.visited = make([]uint32, len(prog.insts))
	d.divideASCII()
	d.inLines = d.columns
	d.inLines['\n'] = columnEdge
	d.forget()
	return d
}

// divideASCII gives one column to each class of characters that the program cannot tell apart.
func (d *dfa) divideASCII() {
	divide := func(in func(b int) bool) {
		var renamed [2 * utf8.RuneSelf][2]uint8
		d.width = columnEdge + 1
		for b := range utf8.RuneSelf {
			column := &renamed[d.columns[b]][0]
			if in(b) {
				column = &renamed[d.columns[b]][1]
			}
			if *column == 0 {
				*column = uint8(d.width)
				d.width++
			}
			d.columns[b] = *column
		}
	}
	divide(func(b int) bool { return b == '\n' })
	if d.prog.asserts >= 1<<atBoundary {
		divide(func(b int) bool { return isWord(rune(b)) })
	}
	seen := map[*charSet]bool{nil: true}
	for i := range d.prog.insts {
		if set := d.prog.insts[i].set; !seen[set] {
			seen[set] = true
			divide(func(b int) bool { return set.ascii[b] })
		}
	}
}

func (d *dfa) forget() {
	d.table, d.states, d.size = d.table[:0], nil, 0
	d.links, d.wide = map[string]link{}, map[wideMove]link{}
	for i := range d.starts {
		d.starts[i] = linkUnknown
	}
}

func (d *dfa) intern(state []byte) link {
	if known, found := d.links[string(state)]; found {
		return known
	}
	at := link(len(d.table))
	if state[1]&stateMatched != 0 {
		at |= linkMatched
	}
	switch {
	case len(state) > stateHeader:
	case state[1]&stateSeeding == 0:
		at |= linkDead
	case d.hints.canSkip():
		at |= linkIdle
	}
	for range d.width {
		d.table = append(d.table, linkUnknown)
	}
	key := string(state)
	d.states, d.links[key] = append(d.states, key), at
	d.size += 4*d.width + len(key) + 64
	return at
}

func (d *dfa) startState(passed side) []byte {
	if d.hints.anchored {
		return d.encode(passed, 0, []int32{0})
	}
	return d.encode(passed, stateSeeding, nil)
}

func (d *dfa) encode(passed side, flags byte, threads []int32) []byte {
	switch {
	case d.prog.asserts == 0:
		passed = sideEdge
	case d.prog.asserts < 1<<atBoundary && passed == sideWord:
		passed = sideOther
	}
	d.encoded = append(d.encoded[:0], byte(passed), flags)
	for _, pc := range threads {
		d.encoded = binary.LittleEndian.AppendUint32(d.encoded, uint32(pc))
	}
	return d.encoded
}

// follow returns the state that a character leads to.
func (d *dfa) follow(state string, r rune) []byte {
	coming := sideEdge
	if r != endOfText {
		coming = d.prog.sideOf(r)
	}
	before, after := side(state[0]), coming
	if d.prog.backward {
		before, after = after, before
	}
	d.pass++
	if d.pass == 0 {
		clear(d.visited)
		d.pass++
	}
	d.threads = d.threads[:0]
	matched, flags := false, state[1]&stateSeeding
	for rest := view(state[stateHeader:]); len(rest) > 0; rest = rest[4:] {
		pc := int32(binary.LittleEndian.Uint32(rest))
		if pc == generationEnd {
			d.endGeneration()
		} else {
			matched = d.expand(pc, r, before, after) || matched
		}
		if matched && (pc == generationEnd || !d.prog.longest) {
			break
		}
	}
	if matched || flags != 0 && d.expand(0, r, before, after) {
		flags = stateMatched
	}
	d.endGeneration()
	return d.encode(coming, flags, d.threads)
}

func (d *dfa) endGeneration() {
	start := len(d.threads)
	for start > 0 && d.threads[start-1] != generationEnd {
		start--
	}
	if d.prog.longest && start < len(d.threads) {
		slices.Sort(d.threads[start:])
		d.threads = append(d.threads, generationEnd)
	}
}

// expand adds the threads that come of following pc through r, and reports
// whether it passed a match on the way.
func (d *dfa) expand(pc int32, r rune, before, after side) (matched bool) {
	stack := append(d.stack[:0], pc)
	for len(stack) > 0 && (d.prog.longest || !matched) {
		pc, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if d.visited[pc] == d.pass {
			continue
		}
		d.visited[pc] = d.pass
		switch in := &d.prog.insts[pc]; in.op {
		case opMatch:
			matched = true
		case opChar:
			if r != endOfText && in.set.has(r) {
				d.threads = append(d.threads, pc+1)
			}
		case opStar:
			if r != endOfText && in.set.has(r) {
				d.threads = append(d.threads, pc)
			}
			stack = append(stack, pc+1)
		case opSplit:
			stack = append(stack, in.y, in.x)
		case opJump:
			stack = append(stack, in.x)
		case opLoop:
			stack = append(stack, pc+1, in.x)
		case opSave:
			stack = append(stack, pc+1)
		case opAssert:
			if in.node.assert.holds(before, after) {
				stack = append(stack, pc+1)
			}
		}
	}
	d.stack = stack
	return matched
}
