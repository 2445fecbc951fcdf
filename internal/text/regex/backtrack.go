package regex

import (
	"slices"
	"unicode/utf8"
)

const (
	anywhere = -1

	// A search may take about a second, and longer in proportion to its text.
	baseSteps    = 50_000_000
	stepsPerByte = 256

	maxVisitBits = 1 << 30
	maxCallDepth = 10_000
)

// A choice is what to do when the path being tried fails.
type choice struct {
	pc       int32
	undo     bool // put pos back into slot pc, and go on failing
	pos, low int  // resume at pos, then at each earlier character down to low
}

// A backtracker tries a program's paths in order of preference. Once a search
// proves slow it notes where it has been, which makes it linear.
type backtracker struct {
	prog    *program
	text    []byte
	from    int
	limit   int // no character is consumed past it
	slots   []int
	best    []int
	choices []choice
	depth   int

	steps, checkAt int
	visits         []uint64 // a bit for each row and each position from from to limit
	err            error
}

func (b *backtracker) reset(text []byte, from, limit int) {
	b.text, b.from, b.limit = text, from, limit
	b.slots = slices.Grow(b.slots[:0], b.prog.slots)[:b.prog.slots]
	for i := range b.slots {
		b.slots[i] = -1
	}
	b.choices, b.visits, b.err = b.choices[:0], nil, nil
	b.steps, b.checkAt = 0, min(1024+4*(limit-from)+b.visitBits()/64, b.maxSteps())
}

func (b *backtracker) visitBits() int { return b.prog.rows * (b.limit - b.from + 1) }
func (b *backtracker) maxSteps() int  { return baseSteps + stepsPerByte*(b.limit-b.from) }

// search finds the first match from an offset, and leaves its groups in slots.
func (b *backtracker) search(text []byte, from int, h *hints) (bool, error) {
	b.reset(text, from, len(text))
	for pos := from; pos <= len(text) && b.err == nil; pos = b.prog.step(text, pos) {
		pos = h.candidate(text, pos)
		if pos < 0 {
			break
		}
		if b.attempt(pos, anywhere) {
			return true, nil
		}
	}
	return false, b.err
}

func (b *backtracker) attempt(start, end int) bool {
	b.slots[0] = start
	end = b.run(0, start, end, b.prog.longest && end == anywhere)
	b.slots[0], b.slots[1] = min(b.slots[0], end), end // \K in lookahead may pass the end
	return end >= 0 && b.err == nil
}

// overdue is called when steps passes checkAt. It reports whether to give up.
func (b *backtracker) overdue() bool {
	if bits := b.visitBits(); b.visits == nil && 0 < bits && bits <= maxVisitBits {
		b.visits = make([]uint64, bits/64+1)
	}
	b.checkAt = b.maxSteps()
	if b.visits != nil {
		b.checkAt += 4 * b.visitBits()
	}
	if b.steps > b.checkAt {
		b.err = ErrTooCostly
	}
	return b.err != nil
}

// revisits notes a visit, and reports whether there was one before.
func (b *backtracker) revisits(in *inst, pos int) bool {
	if in.row < 0 {
		return false
	}
	bit := (pos-b.from)*b.prog.rows + int(in.row)
	seen := b.visits[bit/64]&(1<<(bit%64)) != 0
	b.visits[bit/64] |= 1 << (bit % 64)
	return seen
}

// run returns where a path from pc and pos reaches opMatch, or -1. Unless end is
// anywhere, only a path that ends there will do.
func (b *backtracker) run(pc int32, pos, end int, longest bool) int {
	base, found := len(b.choices), -1
	for ok := true; ok; pc, pos, ok = b.retreat(base) {
		pos = b.advance(pc, pos)
		switch {
		case b.steps > b.checkAt && b.overdue() || b.err != nil:
			return -1
		case pos <= found || end != anywhere && pos != end:
		case !longest || pos == b.limit:
			return pos
		default:
			found, b.best = pos, append(b.best[:0], b.slots...)
		}
	}
	if found >= 0 {
		copy(b.slots, b.best)
	}
	return found
}

// advance follows one path, and returns where it matches, or -1.
func (b *backtracker) advance(pc int32, pos int) int {
	insts, text := b.prog.insts, b.text[:b.limit]
	for pos >= 0 {
		in := &insts[pc]
		pc++
		b.steps++
		switch in.op {
		case opMatch:
			return pos
		case opChar:
			if pos < len(text) && in.set.ascii[text[pos]] {
				pos++
			} else {
				pos = b.wideChar(in.set, pos)
			}
		case opStar:
			low := pos
			pos = b.star(in, pos)
			if pos > low {
				b.steps += (pos - low) / 4
				b.choices = append(b.choices, choice{pc: pc, pos: b.before(low, pos), low: low})
			}
		case opSplit:
			if b.visits != nil && b.revisits(in, pos) {
				return -1
			}
			b.choices = append(b.choices, choice{pc: in.y, pos: pos, low: pos})
			pc = in.x
		case opJump:
			pc = in.x
		case opSave:
			b.choices = append(b.choices, choice{pc: in.x, undo: true, pos: b.slots[in.x]})
			b.slots[in.x] = pos
		case opLoop:
			if pos != b.slots[in.y] {
				pc = in.x
			}
		case opAssert:
			if !b.holds(in.node.assert, pos) {
				return -1
			}
		case opBackref:
			pos = b.backref(in.node, pos)
		case opNested:
			pc, pos = in.y, b.nested(in, pos)
		}
	}
	return -1
}

// retreat takes up the latest choice above base.
func (b *backtracker) retreat(base int) (pc int32, pos int, ok bool) {
	for top := len(b.choices) - 1; top >= base; top-- {
		c := &b.choices[top]
		if c.undo {
			b.slots[c.pc] = c.pos
			continue
		}
		if next := &b.prog.insts[c.pc]; next.op == opChar {
			was := c.pos
			for c.pos > c.low && b.text[c.pos]|b.text[c.pos-1] < utf8.RuneSelf && !next.set.ascii[b.text[c.pos]] {
				c.pos--
			}
			b.steps += (was - c.pos) / 4
		}
		pos = c.pos
		if pos > c.low {
			c.pos = b.before(c.low, pos)
			top++
		}
		b.choices = b.choices[:top]
		return c.pc, pos, true
	}
	b.choices = b.choices[:base]
	return 0, 0, false
}

// before returns where the last character between low and pos starts.
func (b *backtracker) before(low, pos int) int {
	if b.text[pos-1] < utf8.RuneSelf {
		return pos - 1
	}
	_, size := decodeLast(b.text[low:pos], b.prog.byBytes)
	return pos - size
}

func (b *backtracker) wideChar(set *charSet, pos int) int {
	if pos < b.limit && b.text[pos] >= utf8.RuneSelf {
		if r, size := decode(b.text[pos:b.limit], b.prog.byBytes); set.has(r) {
			return pos + size
		}
	}
	return -1
}

// star returns the end of the run of in.set at pos, short of what has been tried.
func (b *backtracker) star(in *inst, pos int) int {
	text, noting := b.text[:b.limit], b.visits != nil
	if noting && b.revisits(in, pos) {
		return -1
	}
	for {
		for !noting && pos < len(text) && in.set.ascii[text[pos]] {
			pos++
		}
		next := pos + 1
		if pos == len(text) || !in.set.ascii[text[pos]] {
			next = b.wideChar(in.set, pos)
		}
		if next < 0 || noting && b.revisits(in, next) {
			return pos
		}
		pos = next
	}
}

func (b *backtracker) holds(a assertion, pos int) bool {
	if a == atLastLineEnd && pos == len(b.text)-1 {
		return b.text[pos] == '\n'
	}
	return a.holds(b.prog.sideBefore(b.text, pos), b.prog.sideAfter(b.text, pos))
}

func (b *backtracker) backref(n *node, pos int) int {
	start, end := b.slots[2*n.group], b.slots[2*n.group+1]
	if start < 0 || end < start {
		return -1
	}
	for start < end {
		b.steps++
		if pos == b.limit {
			return -1
		}
		want, wantSize := decode(b.text[start:end], b.prog.byBytes)
		got, gotSize := decode(b.text[pos:], b.prog.byBytes)
		if got != want && !(n.fold && sameFolded(got, want)) {
			return -1
		}
		start, pos = start+wantSize, pos+gotSize
	}
	return pos
}

// nested runs a body that is never backtracked into, and returns where to go on, or -1.
func (b *backtracker) nested(in *inst, pos int) int {
	if b.depth >= maxCallDepth {
		b.err = ErrTooCostly
		return -1
	}
	n, base := in.node, len(b.choices)
	var end int
	b.depth++
	if n.kind == nodeBehind {
		end = b.behind(in, pos)
	} else {
		end = b.run(in.x, pos, anywhere, false)
	}
	b.depth--
	kept := slices.DeleteFunc(b.choices[base:], func(c choice) bool { return !c.undo })
	b.choices = b.choices[:base+len(kept)]
	switch {
	case b.err != nil || (end >= 0) == n.negated:
		return -1
	case n.kind == nodeCall:
		b.retreat(base) // a call sets no groups
		return end
	case n.kind == nodeAtomic:
		return end
	}
	return pos
}

func (b *backtracker) behind(in *inst, pos int) int {
	for start, chars := pos, 0; b.err == nil; start, chars = b.before(0, start), chars+1 {
		if chars >= in.node.min && b.run(in.x, start, pos, false) >= 0 {
			return pos
		}
		if start == 0 || chars == in.node.max {
			break
		}
	}
	return -1
}
