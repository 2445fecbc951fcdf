package jsonval

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Literal is a number that was read from text, and that a float64 might not
// print the same way: 1.10, 1E+3, 9007199254740993.
type Literal struct {
	text  string
	float float64
}

// exactDigits is the most digits of an integer that a float64 always prints back.
const exactDigits = 15

// zero is a Literal because its negative is 0, where a computed zero's is -0.
var zero = &Literal{text: "0"}

var smallInts = func() (boxed [1024]Value) {
	for i := range boxed {
		boxed[i] = float64(i)
	}
	return boxed
}()

// Int returns n as a value, without allocating if it is small.
func Int(n int) Value {
	if n >= 0 && n < len(smallInts) {
		return smallInts[n]
	}
	return float64(n)
}

// Float returns v's value if v is a number.
func Float(v Value) (float64, bool) {
	switch n := v.(type) {
	case float64:
		return n, true
	case *Literal:
		return n.float, true
	}
	return 0, false
}

// Negate returns minus the number v, with all its digits.
func Negate(v Value) Value {
	n, ok := v.(*Literal)
	if !ok {
		return -v.(float64)
	}
	if text, negative := strings.CutPrefix(n.text, "-"); negative || n.float == 0 {
		return &Literal{text, math.Abs(n.float)}
	}
	return &Literal{"-" + n.text, -n.float}
}

// ParseNumber reads a number as loosely as jq does: +1, .5, 007 and NaN will do.
func ParseNumber(text []byte) (Value, bool) {
	if n, ok := parsePlainInt(text); ok {
		return n, true
	}
	s := string(text)
	if strings.ContainsAny(s, "xX_") {
		return nil, false
	}
	f, err := strconv.ParseFloat(s, 64)
	switch {
	case err != nil && slices.Contains([]string{"+nan", "-nan", "snan", "+snan", "-snan"}, strings.ToLower(s)):
		return math.NaN(), true
	case err != nil && !math.IsInf(f, 0):
		return nil, false
	case err == nil && (math.IsInf(f, 0) || math.IsNaN(f)):
		return f, true
	case !isCanonical(s):
		s = parseDecimal(s).String()
	}
	return &Literal{s, f}, true
}

func parsePlainInt(text []byte) (Value, bool) {
	if len(text) == 0 || len(text) > exactDigits {
		return nil, false
	}
	var n int64
	for _, c := range text {
		if c < '0' || c > '9' {
			return nil, false
		}
		n = n*10 + int64(c-'0')
	}
	switch {
	case n == 0:
		return zero, true
	case n < int64(len(smallInts)):
		return smallInts[n], true
	}
	return float64(n), true
}

// isCanonical spots most of the numbers that decimal.String would leave alone.
func isCanonical(s string) bool {
	s = strings.TrimPrefix(s, "-")
	if s[len(s)-1] == '.' || strings.ContainsAny(s, "eE") {
		return false
	}
	return s[0] >= '1' || strings.HasPrefix(s, "0.") && !strings.HasPrefix(s, "0.00000")
}

// A decimal is digits × 10^exponent, with no leading zeros but for a lone one.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

func parseDecimal(s string) decimal {
	d := decimal{negative: s[0] == '-'}
	s = strings.TrimLeft(s, "+-")
	if at := strings.IndexAny(s, "eE"); at >= 0 {
		exponent, _ := strconv.ParseInt(s[at+1:], 10, 31) // saturates
		s, d.exponent = s[:at], int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	d.digits = cmp.Or(strings.TrimLeft(whole+fraction, "0"), "0")
	d.exponent -= len(fraction)
	return d
}

// String gives the scientific form of the General Decimal Arithmetic standard.
func (d decimal) String() string {
	text, point := d.digits, len(d.digits)+d.exponent
	switch {
	case d.exponent > 0 || point < -5:
		if len(text) > 1 {
			text = text[:1] + "." + text[1:]
		}
		text += "E"
		if point > 0 {
			text += "+"
		}
		text += strconv.Itoa(point - 1)
	case point <= 0:
		text = "0." + strings.Repeat("0", -point) + text
	case d.exponent < 0:
		text = text[:point] + "." + text[point:]
	}
	if d.negative {
		return "-" + text
	}
	return text
}

func (d decimal) sign() int {
	switch {
	case d.digits == "0":
		return 0
	case d.negative:
		return -1
	}
	return 1
}

func (d decimal) compare(e decimal) int {
	return cmp.Or(
		cmp.Compare(d.sign(), e.sign()),
		d.sign()*cmp.Compare(len(d.digits)+d.exponent, len(e.digits)+e.exponent),
		d.sign()*strings.Compare(strings.TrimRight(d.digits, "0"), strings.TrimRight(e.digits, "0")),
	)
}

// appendFloat writes the fewest digits that read back as f, with an exponent only
// where the plain form would need many zeros.
func appendFloat(out []byte, f float64) []byte {
	if n := int64(f); float64(n) == f && n != 0 && math.Abs(f) < 1e15 {
		return strconv.AppendInt(out, n, 10)
	}
	if math.IsNaN(f) {
		return append(out, "null"...)
	}
	f = max(-math.MaxFloat64, min(f, math.MaxFloat64))
	size := math.Abs(f)
	if size == 0 || size >= 1e-4 && size < 1e16 {
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	var scratch [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], size, 'e', -1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	if digits := max(1, len(mantissa)-1); power > 0 && power < digits+exactDigits {
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(out, f, 'e', -1, 64)
}
