package charset

import (
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = 0xfeff

// wideUnits is UTF-16 or UTF-32.
type wideUnits struct {
	size   int
	big    bool
	basic  bool // no surrogate pairs
	marked bool // a byte order mark is yet to be read or written
}

func (w *wideUnits) shift(i int) int {
	if w.big {
		i = w.size - 1 - i
	}
	return 8 * i
}

func (w *wideUnits) unit(text []byte) (r rune) {
	for i, b := range text[:w.size] {
		r |= rune(b) << w.shift(i)
	}
	return r
}

func (w *wideUnits) Decode(text []byte) (rune, int) {
	if len(text) < w.size {
		return Incomplete, 0
	}
	if w.marked {
		w.marked = false
		for range 2 {
			w.big = !w.big
			if w.unit(text) == byteOrderMark {
				return Nothing, w.size
			}
		}
	}
	switch r := w.unit(text); {
	case utf8.ValidRune(r):
		return r, w.size
	case w.size != 2 || w.basic:
	case len(text) < 4:
		return Incomplete, 0
	default:
		r = utf16.DecodeRune(r, w.unit(text[2:]))
		if r != utf8.RuneError {
			return r, 4
		}
	}
	return Invalid, w.size
}

func (w *wideUnits) Append(to []byte, r rune) ([]byte, bool) {
	if w.marked {
		to, w.marked = w.appendUnit(to, byteOrderMark), false
	}
	switch {
	case r <= 0xffff || w.size == 4:
		return w.appendUnit(to, r), true
	case w.basic:
		return to, false
	}
	high, low := utf16.EncodeRune(r)
	return w.appendUnit(w.appendUnit(to, high), low), true
}

func (w *wideUnits) appendUnit(to []byte, r rune) []byte {
	for i := range w.size {
		to = append(to, byte(r>>w.shift(i)))
	}
	return to
}
