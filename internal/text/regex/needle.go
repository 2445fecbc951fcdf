package regex

// MaxNeedle bounds a Needle's length, and so the time that seeking it takes for each byte.
const MaxNeedle = 32

// A Needle is a run of bytes without which a text has no match. It is plain data, for another process to seek.
type Needle struct {
	Text string
	Fold string // not 0 where Text has a small letter that matches its capital too
}

// Needle returns the pattern's, which is empty if it has none.
func (re *Regexp) Needle() Needle {
	l := re.hints.required
	if l == nil {
		return Needle{}
	}
	size := min(len(l.text), MaxNeedle)
	return Needle{Text: string(l.text[:size]), Fold: string(l.fold[:size])}
}

// Finder returns a test of whether a text holds the needle, which must not be empty.
func (n Needle) Finder() func(text []byte) bool {
	var l literal
	for i := range len(n.Text) {
		l.add(n.Text[i], i < len(n.Fold) && n.Fold[i] != 0)
	}
	return func(text []byte) bool { return l.index(text, 0) >= 0 }
}
