package regex

const maxInsts = 4 << 20

type opcode uint8

// Control goes on to the next instruction unless the comment says otherwise.
const (
	opMatch   opcode = iota // ends the pattern, or the body of a nested instruction
	opChar                  // one character of set
	opStar                  // as many characters of set as possible
	opSplit                 // go to x, and failing that to y
	opJump                  // go to x
	opSave                  // note the position in slot x
	opLoop                  // go to x, unless the position is still that of slot y
	opAssert                // test node.assert
	opBackref               // the text of node.group again
	opNested                // lookaround, an atomic group or a call: run the body at x, and go to y
)

type inst struct {
	op   opcode
	x, y int32
	row  int32 // opSplit, opStar: its row in the table of visits, or -1 if it may have none
	set  *charSet
	node *node
}

// A program is a pattern as instructions, which every engine can run.
type program struct {
	insts    []inst
	slots    int  // two for each group, then one for each loop that might not advance
	rows     int  // in the table of visits
	regular  bool // it needs no backtracking
	longest  bool
	byBytes  bool
	backward bool   // it reads from the end of a match to its start
	asserts  uint16 // a bit for each assertion in it
	isWord   func(rune) bool
}

type assembler struct {
	*program
	tree     *node
	calls    []int32 // the instructions that still lack their body
	backrefs bool
	nesting  int
	work     int
}

func assemble(tree *node, groups int, opts Options, backward bool) (*program, error) {
	a := assembler{tree: tree, program: &program{
		slots: 2 * groups, regular: true, longest: opts.Syntax != Perl || opts.Longest,
		byBytes: opts.Bytes, isWord: wordClass(opts), backward: backward,
	}}
	a.node(tree)
	a.emit(inst{op: opMatch})
	a.calledBodies()
	if a.work > maxInsts {
		return nil, errTooBig
	}
	if a.backrefs {
		a.rows = 0 // what follows a position depends on how it was reached
	}
	return a.program, nil
}

func (a *assembler) here() int32 { return int32(len(a.insts)) }

func (a *assembler) emit(in inst) (at int32) {
	in.row = -1
	if (in.op == opSplit || in.op == opStar) && a.nesting == 0 {
		in.row = int32(a.rows)
		a.rows++
	}
	a.insts = append(a.insts, in)
	return a.here() - 1
}

func (a *assembler) node(n *node) {
	a.work++
	if a.work > maxInsts {
		return
	}
	switch n.kind {
	case nodeConcat:
		for i := range n.parts {
			if a.backward {
				i = len(n.parts) - 1 - i
			}
			a.node(n.parts[i])
		}
	case nodeAlternate:
		a.alternate(n.parts)
	case nodeChar, nodeSet:
		a.emit(inst{op: opChar, set: n.set})
	case nodeRepeat:
		a.repeat(n)
	case nodeGroup:
		a.emit(inst{op: opSave, x: int32(2 * n.group)})
		a.node(n.parts[0])
		a.emit(inst{op: opSave, x: int32(2*n.group + 1)})
	case nodeAssert:
		a.asserts |= 1 << n.assert
		a.emit(inst{op: opAssert, node: n})
	case nodeKeep:
		a.regular = false
		a.emit(inst{op: opSave, x: 0})
	case nodeBackref:
		a.regular, a.backrefs = false, true
		a.emit(inst{op: opBackref, node: n})
	case nodeCall:
		a.regular = false
		a.calls = append(a.calls, a.emit(inst{op: opNested, y: a.here() + 1, node: n}))
	default:
		a.regular = false
		if n.kind == nodeBehind {
			n.min, n.max = n.parts[0].width()
		}
		at := a.emit(inst{op: opNested, x: a.here() + 1, node: n})
		a.body(n.parts[0])
		a.insts[at].y = a.here()
	}
}

func (a *assembler) body(n *node) {
	a.nesting++
	a.node(n)
	a.emit(inst{op: opMatch})
	a.nesting--
}

func (a *assembler) calledBodies() {
	bodies := map[int]int32{}
	for i := 0; i < len(a.calls); i++ { //nolint:intrange // a body may add calls
		group := a.insts[a.calls[i]].node.group
		if _, done := bodies[group]; !done {
			bodies[group] = a.here()
			if called := a.tree.find(func(n *node) bool { return n.kind == nodeGroup && n.group == group }); called != nil {
				a.body(called.parts[0])
			} else {
				a.body(a.tree)
			}
		}
		a.insts[a.calls[i]].x = bodies[group]
	}
}

func (a *assembler) alternate(branches []*node) {
	if len(branches) == 0 {
		a.emit(inst{op: opChar, set: &charSet{}})
		return
	}
	var exits []int32
	for _, branch := range branches[:len(branches)-1] {
		split := a.emit(inst{op: opSplit, x: a.here() + 1})
		a.node(branch)
		exits = append(exits, a.emit(inst{op: opJump}))
		a.insts[split].y = a.here()
	}
	a.node(branches[len(branches)-1])
	for _, exit := range exits {
		a.insts[exit].x = a.here()
	}
}

func (a *assembler) repeat(n *node) {
	part := n.parts[0]
	for i := 0; i < n.min && a.work <= maxInsts; i++ {
		a.node(part)
	}
	var splits []int32
	switch {
	case n.max != unbounded:
		for i := n.min; i < n.max && a.work <= maxInsts; i++ {
			splits = append(splits, a.emit(inst{op: opSplit}))
			a.node(part)
		}
	case !n.lazy && (part.kind == nodeChar || part.kind == nodeSet):
		a.emit(inst{op: opStar, set: part.set})
	default:
		splits = append(splits, a.loop(part))
	}
	for _, at := range splits {
		split := &a.insts[at]
		split.x, split.y = at+1, a.here()
		if n.lazy {
			split.x, split.y = split.y, split.x
		}
	}
}

// loop emits part* and returns its split, which the caller completes.
func (a *assembler) loop(part *node) (split int32) {
	split = a.emit(inst{op: opSplit})
	if least, _ := part.width(); least > 0 {
		a.node(part)
		a.emit(inst{op: opJump, x: split})
		return split
	}
	slot := int32(a.slots)
	a.slots++
	a.emit(inst{op: opSave, x: slot})
	a.node(part)
	a.emit(inst{op: opLoop, x: split, y: slot})
	return split
}

func (p *program) sideOf(r rune) side {
	switch {
	case r == '\n':
		return sideNewline
	case p.isWord(r):
		return sideWord
	}
	return sideOther
}

func (p *program) sideBefore(text []byte, pos int) side {
	if pos == 0 {
		return sideEdge
	}
	r, _ := decodeLast(text[:pos], p.byBytes)
	return p.sideOf(r)
}

func (p *program) sideAfter(text []byte, pos int) side {
	if pos == len(text) {
		return sideEdge
	}
	r, _ := decode(text[pos:], p.byBytes)
	return p.sideOf(r)
}

func (p *program) step(text []byte, pos int) int {
	if pos >= len(text) {
		return pos + 1
	}
	_, size := decode(text[pos:], p.byBytes)
	return pos + size
}
