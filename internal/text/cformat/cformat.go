// Package cformat lays out numbers and text as the conversions of C's printf do.
package cformat

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// LongDoubleBits is the precision in which Bash and GNU seq compute.
const LongDoubleBits = 64

// A Spec is one conversion, such as %-8.2f.
type Spec struct {
	Left, Plus, Space, Alternate, Zero bool

	Width     int
	Precision int // negative if there is none
	Verb      byte

	Bytes bool // text is counted in bytes, not characters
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

// AppendInt appends n by one of the verbs d, i, u, o, x and X. All but the first two take it as unsigned.
func (s Spec) AppendInt(dst []byte, verb byte, n int64) []byte {
	s.Verb = verb
	magnitude, base := uint64(n), 10
	switch {
	case n < 0 && (verb == 'd' || verb == 'i'):
		magnitude = -magnitude
	case verb == 'o':
		base = 8
	case verb == 'x' || verb == 'X':
		base = 16
	}
	var digits [24]byte
	return s.AppendDigits(dst, n < 0, strconv.AppendUint(digits[:0], magnitude, base))
}

// AppendDigits appends a whole number of any size, given its digits in the verb's base.
func (s Spec) AppendDigits(dst []byte, negative bool, digits []byte) []byte {
	start := len(dst)
	zero := len(digits) == 1 && digits[0] == '0'
	if zero && s.Precision == 0 {
		digits = nil
	}
	switch {
	case s.Verb == 'd' || s.Verb == 'i':
		dst = s.appendSign(dst, negative)
	case s.Alternate && !zero && s.Verb|0x20 == 'x':
		dst = append(dst, '0', s.Verb)
	case s.Alternate && s.Verb == 'o' && (digits == nil || !zero && s.Precision <= len(digits)):
		dst = append(dst, '0')
	}
	body := len(dst)
	if s.Precision >= 0 {
		s.Zero = false
		dst = fill(dst, body, '0', s.Precision-len(digits))
	}
	dst = append(dst, digits...)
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

// AppendBig is AppendFloat for more digits than a float64 has. Its %a is that of x86's long double.
func (s Spec) AppendBig(dst []byte, f *big.Float) []byte {
	magnitude := f
	if f.Signbit() {
		magnitude = new(big.Float).Abs(f)
	}
	return s.appendReal(dst, f.Signbit(), func(dst []byte, verb byte, precision int) []byte {
		if verb == 'x' {
			return appendLongHex(dst, magnitude, precision)
		}
		return magnitude.Append(dst, verb, precision)
	})
}

// appendLongHex puts the mantissa's first four bits before the point, as glibc does.
func appendLongHex(dst []byte, x *big.Float, precision int) []byte {
	digits, exponent := "0", 0
	if x.Sign() != 0 {
		if precision >= 0 && precision < LongDoubleBits/4 {
			x = new(big.Float).SetPrec(uint(4 + 4*precision)).Set(x)
		}
		fraction := new(big.Float)
		exponent = x.MantExp(fraction) - 4
		mantissa, _ := fraction.SetMantExp(fraction, LongDoubleBits).Uint64()
		digits = strings.TrimRight(strconv.FormatUint(mantissa, 16), "0")
	}
	digits += strings.Repeat("0", max(precision+1-len(digits), 0))
	return fmt.Appendf(dst, "0x%sp%+d", strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), exponent)
}

// AppendNonFinite appends inf or nan.
func (s Spec) AppendNonFinite(dst []byte, negative bool, name string) []byte {
	if s.Verb < 'a' {
		name = strings.ToUpper(name)
	}
	s.Precision = -1
	return s.AppendText(dst, string(s.appendSign(nil, negative))+name)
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
		point := len(dst)
		if exponent := bytes.LastIndexAny(dst[body:], "ep"); exponent >= 0 {
			point = body + exponent
		}
		dst = slices.Insert(dst, point, '.')
	}
	if s.Verb < 'a' {
		upper(dst[body:])
	}
	if verb == 'a' {
		body += len("0x")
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
