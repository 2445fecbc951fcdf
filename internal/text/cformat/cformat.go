// Package cformat lays out numbers and text as the conversions of C's printf do.
package cformat

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Spec is one conversion, such as %-8.2f.
type Spec struct {
	Left, Plus, Space, Alternate, Zero bool

	Width     int
	Precision int // negative if there is none
	Verb      byte

	Bytes bool // text is counted in bytes, not characters
}

// CutLiteral splits a format at its first conversion, and reads %% as a percent sign.
func CutLiteral(format string) (literal, rest string, found bool) {
	for {
		before, after, found := strings.Cut(format, "%")
		if literal += before; !strings.HasPrefix(after, "%") {
			return literal, after, found
		}
		literal, format = literal+"%", after[1:]
	}
}

// Parse reads the conversion that follows a percent sign. Verb stays 0 if text ends first.
func (s *Spec) Parse(text string) (rest string) {
	for text != "" && s.SetFlag(text[0]) {
		text = text[1:]
	}
	s.Precision = -1
	if s.Width, text = Count(text); strings.HasPrefix(text, ".") {
		s.Precision, text = Count(text[1:])
	}
	if text = strings.TrimPrefix(text, "L"); text == "" {
		return ""
	}
	s.Verb = text[0]
	return text[1:]
}

// SetFlag applies one flag character, and reports whether it is one.
func (s *Spec) SetFlag(flag byte) bool {
	switch flag {
	case '-':
		s.Left = true
	case '+':
		s.Plus = true
	case ' ':
		s.Space = true
	case '#':
		s.Alternate = true
	case '0':
		s.Zero = true
	case '\'': // the locale does not group digits
	default:
		return false
	}
	return true
}

// Count splits the digits of a width or precision off the start of text.
func Count(text string) (n int, rest string) {
	for text != "" && '0' <= text[0] && text[0] <= '9' {
		n = int(min(int64(n)*10+int64(text[0]-'0'), math.MaxInt32))
		text = text[1:]
	}
	return n, text
}

// AppendText appends text as %s does.
func (s Spec) AppendText(dst []byte, text string) []byte {
	if s.Precision >= 0 && s.Bytes {
		text = text[:min(s.Precision, len(text))]
	} else if s.Precision >= 0 && s.Precision < len(text) {
		count := 0
		for i := range text {
			if count == s.Precision {
				text = text[:i]
				break
			}
			count++
		}
	}
	if s.Width == 0 {
		return append(dst, text...)
	}
	missing := s.Width - utf8.RuneCountInString(text)
	if s.Bytes {
		missing = s.Width - len(text)
	}
	if s.Left {
		return fill(append(dst, text...), len(dst)+len(text), ' ', missing)
	}
	return append(fill(dst, len(dst), ' ', missing), text...)
}

// AppendInteger appends a whole number, given its digits in the verb's base.
func (s Spec) AppendInteger(dst []byte, negative bool, digits []byte) []byte {
	start := len(dst)
	zero := len(digits) == 1 && digits[0] == '0'
	switch {
	case s.Verb == 'd' || s.Verb == 'i':
		dst = s.appendSign(dst, negative)
	case s.Alternate && !zero && s.Verb|0x20 == 'x':
		dst = append(dst, '0', s.Verb)
	case s.Alternate && !zero && s.Verb == 'o':
		s.Precision = max(s.Precision, len(digits)+1)
	}
	body := len(dst)
	if s.Precision >= 0 {
		s.Zero = false
		dst = fill(dst, body, '0', s.Precision-len(digits))
	}
	if !zero || s.Precision != 0 {
		dst = append(dst, digits...)
	}
	if s.Verb == 'X' {
		upper(dst[body:])
	}
	return s.pad(dst, start, body)
}

// AppendFloat appends f by one of the verbs e, f, g and a, or their capitals.
// f is finite.
func (s Spec) AppendFloat(dst []byte, f float64) []byte {
	return s.appendReal(dst, math.Signbit(f), func(dst []byte, verb byte, precision int) []byte {
		return strconv.AppendFloat(dst, math.Abs(f), verb, precision, 64)
	})
}

// AppendBig is AppendFloat for more digits than a float64 has.
func (s Spec) AppendBig(dst []byte, f *big.Float) []byte {
	return s.appendReal(dst, f.Signbit(), new(big.Float).Abs(f).Append)
}

type converter func(dst []byte, verb byte, precision int) []byte

func (s Spec) appendReal(dst []byte, negative bool, convert converter) []byte {
	start := len(dst)
	dst = s.appendSign(dst, negative)
	body := len(dst)
	verb, precision := s.Verb|0x20, s.Precision
	if precision < 0 && verb != 'a' {
		precision = 6
	}
	switch {
	case verb == 'a':
		dst = convert(dst, 'x', precision)
		if at := len(dst) - 2; dst[at] == '0' && dst[at-2] == 'p' {
			dst = slices.Delete(dst, at, at+1)
		}
	case verb == 'g' && s.Alternate:
		dst = appendAllDigits(dst, max(precision, 1), convert)
	case verb == 'g':
		dst = convert(dst, 'g', max(precision, 1))
	default:
		dst = convert(dst, verb, precision)
	}
	if s.Alternate && bytes.IndexByte(dst[body:], '.') < 0 {
		mantissa, _, _ := bytes.Cut(dst[body:], []byte("e"))
		dst = slices.Insert(dst, body+len(mantissa), '.')
	}
	if s.Verb < 'a' {
		upper(dst[body:])
	}
	return s.pad(dst, start, body)
}

// appendAllDigits is %#g, which keeps trailing zeros.
func appendAllDigits(dst []byte, digits int, convert converter) []byte {
	scientific := convert(dst, 'e', digits-1)
	exponent, _ := strconv.Atoi(string(scientific[bytes.LastIndexByte(scientific, 'e')+1:]))
	if exponent < -4 || exponent >= digits {
		return scientific
	}
	return convert(dst, 'f', digits-1-exponent)
}

func (s Spec) appendSign(dst []byte, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case s.Plus:
		return append(dst, '+')
	case s.Space:
		return append(dst, ' ')
	}
	return dst
}

// pad widens the number at dst[start:], whose digits begin at body.
func (s Spec) pad(dst []byte, start, body int) []byte {
	missing := s.Width - (len(dst) - start)
	switch {
	case s.Left:
		return fill(dst, len(dst), ' ', missing)
	case s.Zero:
		return fill(dst, body, '0', missing)
	}
	return fill(dst, start, ' ', missing)
}

func fill(dst []byte, at int, b byte, n int) []byte {
	if n <= 0 {
		return dst
	}
	dst = slices.Grow(dst, n)[:len(dst)+n]
	copy(dst[at+n:], dst[at:])
	for i := range n {
		dst[at+i] = b
	}
	return dst
}

func upper(text []byte) {
	for i, b := range text {
		if 'a' <= b && b <= 'z' {
			text[i] = b - 'a' + 'A'
		}
	}
}
