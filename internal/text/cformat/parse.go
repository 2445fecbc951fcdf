package cformat

import (
	"fmt"
	"math"
	"strings"
)

// A Star reads what follows a * that stands for the width or the precision.
type Star func(text string, isPrecision bool) (n int, rest string)

// Cut reads the flags, width and precision that follow a percent sign, and leaves
// the verb to the caller. star is nil in a format that takes no arguments.
func Cut(text string, star Star) (s Spec, rest string) {
	size := func(text string, isPrecision bool) (int, string) {
		if star != nil && strings.HasPrefix(text, "*") {
			return star(text[1:], isPrecision)
		}
		return Count(text)
	}
	for ; text != "" && strings.IndexByte("-+ #0'", text[0]) >= 0; text = text[1:] { // the locale does not group digits
		s.Left = s.Left || text[0] == '-'
		s.Plus = s.Plus || text[0] == '+'
		s.Space = s.Space || text[0] == ' '
		s.Alternate = s.Alternate || text[0] == '#'
		s.Zero = s.Zero || text[0] == '0'
	}
	width, rest := size(text, false)
	s.SetWidth(width)
	s.Precision = -1
	if strings.HasPrefix(rest, ".") {
		s.Precision, rest = size(rest[1:], true)
	}
	return s, rest
}

// SetWidth takes a negative width to ask for padding on the right.
func (s *Spec) SetWidth(width int) { s.Width, s.Left = max(width, -width), s.Left || width < 0 }

// Count splits the digits of a width or precision off the start of text.
func Count(text string) (n int, rest string) {
	value, size := Digits(text, 10, len(text))
	return int(min(value, math.MaxInt32)), text[size:]
}

// A Single is a format with one conversion.
type Single struct {
	Spec
	Before, After string
}

// ParseSingle reads a format for one number. Verb stays 0 if the format ends first.
func ParseSingle(format string) (f Single, err error) {
	before, rest, found := cutLiteral(format)
	if !found {
		return f, fmt.Errorf("format ‘%s’ has no %% directive", format)
	}
	f.Spec, rest = Cut(rest, nil)
	rest = strings.TrimPrefix(rest, "L")
	if rest != "" {
		f.Verb, rest = rest[0], rest[1:]
	}
	after, _, found := cutLiteral(rest)
	if found {
		return f, fmt.Errorf("format ‘%s’ has too many %% directives", format)
	}
	f.Before, f.After = before, after
	return f, nil
}

// cutLiteral splits a format at its first conversion, and reads %% as a percent sign.
func cutLiteral(format string) (literal, rest string, found bool) {
	for {
		before, after, found := strings.Cut(format, "%")
		literal += before
		if !strings.HasPrefix(after, "%") {
			return literal, after, found
		}
		literal, format = literal+"%", after[1:]
	}
}

// CutEscape reads what follows a backslash: a letter such as n, a backslash, or octal digits.
func CutEscape(text string) (char byte, rest string, ok bool) {
	if text == "" {
		return 0, "", false
	}
	if at := strings.IndexByte(`abtnvfr\`, text[0]); at >= 0 {
		return "\a\b\t\n\v\f\r\\"[at], text[1:], true
	}
	code, size := Digits(text, 8, 3)
	return byte(code), text[size:], size > 0
}

// Digits reads up to limit digits of a base, and returns their value and how many they were.
func Digits(text string, base, limit int) (n uint64, size int) {
	for ; size < min(limit, len(text)); size++ {
		digit := strings.IndexByte("0123456789abcdefABCDEF", text[size])
		if digit >= 16 {
			digit -= len("abcdef")
		}
		if digit < 0 || digit >= base {
			break
		}
		n = min(n*uint64(base)+uint64(digit), 1<<32)
	}
	return n, size
}

// AppendEscape appends a byte as C writes it after a backslash: by its letter, or in octal.
func AppendEscape(dst []byte, b byte) []byte {
	if '\a' <= b && b <= '\r' {
		return append(dst, '\\', "abtnvfr"[b-'\a'])
	}
	return append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
}
