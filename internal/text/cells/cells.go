// Package cells measures text in the cells of a terminal, as wcwidth does.
package cells

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Rune returns the cells that r takes, or -1 if it is not printable.
func Rune(r rune) int {
	switch {
	case r < ' ' || r >= 0x7f && r < 0xa0 || r == '\u2028' || r == '\u2029':
		return -1
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) || r >= 0x1160 && r <= 0x11ff:
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// String returns the cells that the printable characters of s take.
func String(s string) int {
	total := 0
	for _, r := range s {
		if r >= ' ' && r < utf8.RuneSelf-1 {
			total++
		} else {
			total += max(Rune(r), 0)
		}
	}
	return total
}
