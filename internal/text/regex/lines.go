package regex

import "bytes"

// FindLine returns the bounds, without its delimiter, of the first line in block
// that matches when taken alone, or -1 and -1.
func (re *Regexp) FindLine(block []byte, delim byte) (start, end int, err error) {
	m, h := re.machines.Get().(*machine), re.hints
	defer re.machines.Put(m)
	if delim == '\n' && m.forward != nil && !h.anchored && h.required == h.prefix {
		find := m.forward.findInManyLines
		if h.canSkip() {
			find = m.forward.findInLines
		}
		hit := find(block)
		if hit < 0 {
			return -1, -1, nil
		}
		return bytes.LastIndexByte(block[:hit], delim) + 1, lineEnd(block, hit, delim), nil
	}
	for ; start < len(block); start = end + 1 {
		hit, from := start, start
		if h.required != nil {
			hit = h.required.index(block, start)
			if hit < 0 {
				break
			}
			start += bytes.LastIndexByte(block[start:hit], delim) + 1
			from = start
			if h.required == h.prefix {
				from = hit
			}
		}
		end = lineEnd(block, hit, delim)
		if h.exact && hit+len(h.prefix.text) <= end {
			return start, end, nil
		}
		if found, err := m.matches(block[start:end], from-start); found || err != nil {
			return start, end, err
		}
	}
	return -1, -1, nil
}

func lineEnd(block []byte, pos int, delim byte) int {
	if i := bytes.IndexByte(block[pos:], delim); i >= 0 {
		return pos + i
	}
	return len(block)
}

// Step returns the offset of the character after the one at pos, which is where
// to go on after an empty match. At the end of the text it returns pos+1.
func (re *Regexp) Step(text []byte, pos int) int { return re.prog.step(text, pos) }

// Each calls found with the groups of each match in turn, as [Regexp.Submatches]
// gives them, until it returns false. An empty match that touches the one before
// does not count. Without withGroups it reports only the bounds, which is faster.
func (re *Regexp) Each(text []byte, from int, withGroups bool, found func(m []int) bool) error {
	machine := re.machines.Get().(*machine)
	defer re.machines.Put(machine)
	for last := -1; ; {
		m, err := machine.search(text, from, withGroups)
		if m == nil || m[1] != last && !found(m) {
			return err
		}
		last = m[1]
		if last > from {
			from = last
		} else {
			from = re.Step(text, from)
		}
	}
}
