package regex

import "bytes"

// FindLine returns the bounds, without its delimiter, of the first line in block
// that matches when taken alone, or -1 and -1.
func (re *Regexp) FindLine(block []byte, delim byte) (start, end int, err error) {
	for ; start < len(block); start = end + 1 {
		end = len(block)
		if i := bytes.IndexByte(block[start:], delim); i >= 0 {
			end = start + i
		}
		if found, err := re.Match(block[start:end]); found || err != nil {
			return start, end, err
		}
	}
	return -1, -1, nil
}

// Step returns the offset of the character after the one at pos, which is where
// to go on after an empty match. At the end of the text it returns pos+1.
func (re *Regexp) Step(text []byte, pos int) int {
	if pos >= len(text) {
		return pos + 1
	}
	_, size := decode(text[pos:], re.opts.Bytes)
	return pos + size
}

// Each calls found with the groups of each match in turn, as [Regexp.Submatches]
// gives them, until it returns false. An empty match that touches the one before
// does not count. Without withGroups it reports only the bounds, which is faster.
func (re *Regexp) Each(text []byte, withGroups bool, found func(m []int) bool) error {
	b := re.machines.Get().(*backtracker)
	defer re.machines.Put(b)
	for from, last := 0, -1; from <= len(text); {
		if ok, err := b.search(text, from); !ok {
			return err
		}
		m := b.slots[:2*len(re.names)]
		if m[1] != last && !found(m) {
			break
		}
		if last = m[1]; last > from {
			from = last
		} else {
			from = re.Step(text, from)
		}
	}
	return nil
}
