package regex

import "unicode/utf8"

// A link names a state by the offset of its row in the table. These flags lie
// above that, so that the inner loops need look at nothing else.
type link uint32

const (
	linkMatched link = 1 << (28 + iota) // a match ended before the character that led here
	linkDead                            // no further match is possible
	linkIdle                            // no match has begun, so hints may skip ahead
	linkUnknown                         // not worked out yet

	linkFlags = linkMatched | linkDead | linkIdle | linkUnknown
)

func (l link) row() uint32 { return uint32(l &^ linkFlags) }

// Two columns of the table are not classes of ASCII.
const (
	columnWide = iota // always unknown: other characters go through a map
	columnEdge
)

const endOfText rune = -1

// A dfa runs a program in one step a character. It works out each state when the
// text first leads there, and starts afresh when they outgrow its budget.
type dfa struct {
	prog    *program
	hints   *hints
	columns [256]uint8
	inLines [256]uint8 // as columns, but a newline is the edge of the text
	width   int
	table   []link
	wide    map[wideMove]link
	starts  [sideOther + 1]link
	began   int // no match that findEnd last saw starts earlier

	states      []string // by row, encoded
	links       map[string]link
	size, limit int // in bytes
	builder
}

type wideMove struct {
	from link
	r    rune
}

// findEnd returns where the preferred match ends, or any match if that will do, or -1.
func (d *dfa) findEnd(text []byte, pos int, anyWillDo bool) (end int) {
	end = -1
	for at := linkIdle; ; {
		if at&linkIdle != 0 {
			pos = d.hints.candidate(text, pos)
			if pos < 0 {
				return -1
			}
			at, d.began = d.start(text, pos), pos
		}
		var next link
		table, row := d.table, at.row()
		for ; pos < len(text); pos++ {
			next = table[d.columns[text[pos]]:][row]
			if next&linkFlags != 0 {
				if next&linkFlags != linkMatched || anyWillDo {
					break
				}
				end, next = pos, next&^linkMatched
			}
			row = uint32(next)
		}
		size := 1
		if pos == len(text) {
			if d.move(row, endOfText)&linkMatched != 0 {
				return pos
			}
			return end
		} else if next == linkUnknown {
			var r rune
			r, size = decode(text[pos:], d.prog.byBytes)
			next = d.move(row, r)
		}
		if next&linkMatched != 0 {
			end = pos
		}
		if next&linkDead != 0 || anyWillDo && end >= 0 {
			return end
		}
		at, pos = next, pos+size
	}
}

// findInLines returns where a match ends in the first line that has one when taken alone, or -1.
// Past the edge of one line, an unanchored program is in its start state for the next.
func (d *dfa) findInLines(block []byte) (pos int) {
	for at := linkIdle; ; {
		if at&linkIdle != 0 {
			pos = d.hints.candidate(block, pos)
			if pos < 0 {
				return -1
			}
			at = d.startInLine(block, pos)
		}
		var next link
		table, row := d.table, at.row()
		for ; pos < len(block); pos++ {
			next = table[d.inLines[block[pos]]:][row] // only the last step waits for the state
			if next&linkFlags != 0 {
				break
			}
			row = uint32(next)
		}
		size := 1
		switch {
		case pos == len(block) && (pos == 0 || block[pos-1] == '\n' || d.move(row, endOfText)&linkMatched == 0):
			return -1
		case pos == len(block):
			return pos
		case next == linkUnknown && block[pos] == '\n':
			next = d.move(row, endOfText)
		case next == linkUnknown:
			var r rune
			r, size = decode(block[pos:], d.prog.byBytes)
			next = d.move(row, r)
		}
		if next&linkMatched != 0 {
			return pos
		}
		at, pos = next, pos+size
	}
}

func (d *dfa) startInLine(block []byte, pos int) link {
	if pos > 0 && block[pos-1] == '\n' {
		pos = 0
	}
	return d.start(block, pos)
}

// findStart runs a backward program from pos, and returns the earliest start from low on.
func (d *dfa) findStart(text []byte, low, pos int) (start int) {
	start = -1
	for at := d.start(text, pos); at&linkDead == 0 && pos >= low; {
		row, size := at.row(), 1
		if pos == 0 {
			at = d.move(row, endOfText)
		} else if at = d.table[row+uint32(d.columns[text[pos-1]])]; at == linkUnknown {
			var r rune
			if pos > low {
				r, size = decodeLast(text[low:pos], d.prog.byBytes)
			} else {
				r, size = decodeLast(text[:pos], d.prog.byBytes)
			}
			at = d.move(row, r)
		}
		if at&linkMatched != 0 {
			start = pos
		}
		pos -= size
	}
	return start
}

func (d *dfa) start(text []byte, pos int) link {
	passed := sideEdge
	switch {
	case d.prog.asserts == 0:
	case d.prog.backward:
		passed = d.prog.sideAfter(text, pos)
	default:
		passed = d.prog.sideBefore(text, pos)
	}
	if d.starts[passed] == linkUnknown {
		d.starts[passed] = d.intern(d.startState(passed))
	}
	return d.starts[passed]
}

// move returns the state that a character leads to, and remembers it.
func (d *dfa) move(row uint32, r rune) link {
	column, key := uint32(columnEdge), wideMove{link(row), r}
	if r >= utf8.RuneSelf {
		if next, known := d.wide[key]; known {
			return next
		}
		column = columnWide
	} else if r != endOfText {
		column = uint32(d.columns[r])
	}
	if next := d.table[row+column]; next != linkUnknown {
		return next
	}
	state := d.follow(d.states[int(row)/d.width], r)
	if d.size > d.limit {
		d.forget()
		return d.intern(state)
	}
	next := d.intern(state)
	if column == columnWide {
		d.wide[key] = next
		d.size += 32
	} else {
		d.table[row+column] = next
	}
	return next
}
