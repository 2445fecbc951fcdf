package regex

import "bytes"

// Each step of a DFA waits for the one before, so four stretches of text take hardly longer than one.
const (
	lanes    = 4
	laneSize = 256
)

// findInManyLines is findInLines for a long block, and a program that has no hints to skip by.
func (d *dfa) findInManyLines(block []byte) int {
	for pos := 0; pos < len(block); pos = d.passLines(block, pos) {
		end := min(lineEnd(block, min(pos+lanes*laneSize, len(block)), '\n')+1, len(block))
		if hit := d.findInLines(block[pos:end]); hit >= 0 {
			return pos + hit
		}
		pos = end
	}
	return -1
}

// passLines goes from the start of a line to that of a later one, past lines that have no match.
// It stops short of a match, a long line, and any step that has not been worked out.
func (d *dfa) passLines(block []byte, pos int) int {
	start := d.start(block, 0)
	for len(block)-pos >= lanes*laneSize {
		var texts [lanes]*[laneSize]byte
		next := pos
		for i := range texts {
			texts[i] = (*[laneSize]byte)(block[next:])
			last := bytes.LastIndexByte(texts[i][:], '\n')
			if last < 0 {
				return pos
			}
			next += last + 1
		}
		if !d.runsClear(texts, start) {
			break
		}
		pos = next
	}
	return pos
}

func (d *dfa) runsClear(texts [lanes]*[laneSize]byte, start link) bool {
	table, columns := d.table, &d.inLines
	first, second, third, fourth := start, start, start, start
	for i := range laneSize {
		first = table[first+link(columns[texts[0][i]])]
		second = table[second+link(columns[texts[1][i]])]
		third = table[third+link(columns[texts[2][i]])]
		fourth = table[fourth+link(columns[texts[3][i]])]
		if (first|second|third|fourth)&linkFlags != 0 {
			return false
		}
	}
	return true
}
