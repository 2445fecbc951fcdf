// Package escape decodes Bash's backslash escapes, and quotes strings as Bash does.
package escape

import (
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

// A Dialect is one of Bash's slightly different sets of backslash escapes.
type Dialect int

// The dialects.
const (
	ANSIC    Dialect = iota // $'…'
	Echo                    // echo -e
	Argument                // printf's %b
	Format                  // printf's format
)

// Decode appends s with its escapes decoded. It reports whether \c cut it short.
func Decode(dst []byte, s string, d Dialect) (out []byte, stopped bool) {
	for {
		at := strings.IndexByte(s, '\\')
		if at < 0 {
			return append(dst, s...), false
		}
		dst, s = append(dst, s[:at]...), s[at:]
		if (d == Echo || d == Argument) && strings.HasPrefix(s, `\c`) {
			return dst, true
		}
		dst, s = DecodeOne(dst, s, d)
	}
}

// DecodeString returns the value of $'s', which ends at a NUL.
func DecodeString(s string) string {
	out, _ := Decode(nil, s, ANSIC)
	value, _, _ := strings.Cut(string(out), "\x00")
	return value
}

// DecodeOne appends the escape that s starts with, and returns what follows it.
func DecodeOne(dst []byte, s string, d Dialect) (out []byte, rest string) {
	if len(s) < 2 {
		return append(dst, s...), ""
	}
	c, rest := s[1], s[2:]
	if at := strings.IndexByte(`abeEfnrtv\`, c); at >= 0 {
		return append(dst, "\a\b\x1b\x1b\f\n\r\t\v\\"[at]), rest
	}
	inSource := d == ANSIC || d == Format
	switch {
	case inSource && (c == '\'' || c == '"' || c == '?'):
		return append(dst, c), rest
	case c == '0' && !inSource:
		n, size := cformat.Digits(rest, 8, 3)
		return append(dst, byte(n)), rest[size:]
	case '0' <= c && c <= '7' && d != Echo:
		n, size := cformat.Digits(s[1:], 8, 3)
		return append(dst, byte(n)), s[1+size:]
	case c == 'x':
		if n, size := cformat.Digits(rest, 16, 2); size > 0 {
			return append(dst, byte(n)), rest[size:]
		}
	case c == 'u' || c == 'U':
		digits := 4
		if c == 'U' {
			digits = 8
		}
		if n, size := cformat.Digits(rest, 16, digits); size > 0 {
			return appendCodePoint(dst, n), rest[size:]
		}
	case c == 'c' && d == ANSIC && rest != "":
		if rest[0] == '?' {
			return append(dst, 0x7f), rest[1:]
		}
		if strings.HasPrefix(rest, `\\`) {
			rest = rest[1:]
		}
		return append(dst, rest[0]&0x1f), rest[1:]
	}
	return append(dst, '\\'), s[1:]
}

// appendCodePoint also encodes surrogates and values past Unicode, as Bash does.
func appendCodePoint(dst []byte, n uint64) []byte {
	if n >= 1<<31 {
		return dst
	}
	if utf8.ValidRune(rune(n)) {
		return utf8.AppendRune(dst, rune(n))
	}
	tail := 2
	for n >= 1<<(5*tail+6) {
		tail++
	}
	dst = append(dst, byte(0xff<<(7-tail)|int(n>>(6*tail))))
	for tail--; tail >= 0; tail-- {
		dst = append(dst, 0x80|byte(n>>(6*tail))&0x3f)
	}
	return dst
}
