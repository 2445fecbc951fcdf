package order

import "bytes"

// CompareVersions orders two names as sort -V does.
func CompareVersions(a, b string) int {
	return bytes.Compare(appendVersion(nil, []byte(a)), appendVersion(nil, []byte(b)))
}

// appendVersion orders "", ".", ".." and hidden names first; then by the name
// without its extensions; then by all of it.
func appendVersion(to, name []byte) []byte {
	switch {
	case len(name) <= 2 && string(name) == ".."[:len(name)]:
		return append(to, byte(len(name)))
	case name[0] == '.':
		to = append(to, 3)
	default:
		to = append(to, 4)
	}
	return appendVersionParts(appendVersionParts(to, name[:stemLength(name)]), name)
}

// stemLength returns the length of name without what matches (\.[A-Za-z~][A-Za-z0-9~]*)*$.
func stemLength(name []byte) int {
	stem := len(name)
	for at := stem - 1; at >= 0; at-- {
		switch b := name[at]; {
		case b == '.' && at+1 < stem && !isDigit(name[at+1]):
			stem = at
		case !isLetter(b) && !isDigit(b) && b != '~':
			return stem
		}
	}
	return stem
}

// appendVersionParts encodes runs of text and of digits in turn. In text, a tilde
// comes before the run's end, and letters before other bytes.
func appendVersionParts(to, name []byte) []byte {
	const tilde, runEnd, other = 1, 2, 0xff
	for first := true; first || len(name) > 0; first = false {
		for ; len(name) > 0 && !isDigit(name[0]); name = name[1:] {
			switch b := name[0]; {
			case b == '~':
				to = append(to, tilde)
			case isLetter(b):
				to = append(to, b)
			default:
				to = append(to, other, b)
			}
		}
		var digits []byte
		digits, name = cutDigits(name)
		digits = bytes.TrimLeft(digits, "0")
		to = append(appendInt(append(to, runEnd), len(digits)), digits...)
	}
	return append(to, runEnd)
}
