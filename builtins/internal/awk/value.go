package awk

import (
	"math"
	"strconv"
	"strings"
)

type kind uint8

const (
	untyped    kind = iota // never used, so it may yet become an array
	unassigned             // a scalar that is both "" and 0
	numberKind
	indexKind // an integer subscript: a number beside numbers, otherwise a string
	stringKind
	inputKind // text from outside the program, which is a number if it looks like one
	regexKind
	arrayKind // only in a cell
	vacant    // a cell whose element was deleted
)

// A value is a scalar. It is small enough to pass in registers.
type value struct {
	text   string
	number float64
	kind   kind
}

func numberValue(f float64) value { return value{number: f, kind: numberKind} }
func stringValue(s string) value  { return value{text: s, kind: stringKind} }
func inputValue(s string) value   { return value{text: s, kind: inputKind} }

// A cell holds a variable or an element.
type cell struct {
	value
	array   *array
	builder *strings.Builder // spare room after text, so that appending takes linear time
}

func (v value) toNumber() float64 {
	if v.kind < stringKind {
		return v.number
	}
	return parseNumber(v.text)
}

// numeric returns v's number, if it compares as one.
func (v value) numeric() (float64, bool) {
	if v.kind == inputKind {
		return looksNumeric(v.text)
	}
	return v.number, v.kind <= numberKind
}

func (v value) toBool() bool {
	if f, ok := v.numeric(); ok {
		return f != 0
	}
	return v.text != "" || v.kind == indexKind
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// toInt truncates f, and keeps it far from overflow.
func toInt(f float64) int {
	if f > -math.MaxInt32 && f < math.MaxInt32 {
		return int(f)
	}
	if f > 0 {
		return math.MaxInt32
	}
	return -math.MaxInt32
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

func skipSpace(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	return s
}

// parseNumber returns the number that s begins with, or 0.
func parseNumber(s string) float64 {
	f, _ := scanNumber(skipSpace(s))
	return f
}

func looksNumeric(s string) (float64, bool) {
	s = skipSpace(s)
	f, size := scanNumber(s)
	return f, size > 0 && skipSpace(s[size:]) == ""
}

// exactDigits is how many decimal digits a float64 always holds.
const exactDigits = 15

func scanNumber(s string) (f float64, size int) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		size++
	}
	var mantissa int64
	digits, places := 0, 0
	for ; size < len(s) && isDigit(s[size]); size++ {
		mantissa = mantissa*10 + int64(s[size]-'0')
		digits++
	}
	if size < len(s) && s[size] == '.' {
		for size++; size < len(s) && isDigit(s[size]); size++ {
			mantissa = mantissa*10 + int64(s[size]-'0')
			places++
		}
	}
	if digits+places == 0 {
		return scanNonFinite(s)
	}
	if exponent := exponentLength(s[size:]); exponent > 0 || digits+places > exactDigits {
		f, _ = strconv.ParseFloat(s[:size+exponent], 64)
		return f, size + exponent
	}
	f = float64(mantissa)
	if places > 0 {
		f /= math.Pow10(places)
	}
	if s[0] == '-' {
		f = -f
	}
	return f, size
}

func exponentLength(s string) int {
	if len(s) < 2 || s[0]|0x20 != 'e' {
		return 0
	}
	n := 1
	if s[1] == '-' || s[1] == '+' {
		n++
	}
	if n == len(s) || !isDigit(s[n]) {
		return 0
	}
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

// scanNonFinite takes "inf" and "nan" only after a sign, so that words stay words.
func scanNonFinite(s string) (f float64, size int) {
	if len(s) < 4 || s[0] != '+' && s[0] != '-' || skipSpace(s[4:]) != "" {
		return 0, 0
	}
	sign := 1 - 2*truth(s[0] == '-')
	switch strings.ToLower(s[1:4]) {
	case "inf":
		return math.Inf(int(sign)), 4
	case "nan":
		return math.Copysign(math.NaN(), sign), 4
	}
	return 0, 0
}

func isFinite(f float64) bool { return f-f == 0 }

func nonFiniteText(f float64) string {
	sign := "+"
	if math.Signbit(f) {
		sign = "-"
	}
	if math.IsNaN(f) {
		return sign + "nan"
	}
	return sign + "inf"
}

// smallInteger returns f as an integer, if it is one that fits.
func smallInteger(f float64) (int64, bool) {
	n := int64(f)
	return n, float64(n) == f && f < 1<<62
}

// appendNumber writes integers in full, and other numbers by OFMT or CONVFMT.
func (in *interp) appendNumber(dst []byte, f float64, fractions format) []byte {
	switch n, ok := smallInteger(f); {
	case ok:
		return strconv.AppendInt(dst, n, 10)
	case !isFinite(f):
		return append(dst, nonFiniteText(f)...)
	case f == math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', 0, 64)
	}
	return in.appendFormatted(dst, fractions, []value{numberValue(f)})
}

func (in *interp) numberText(f float64) string {
	if n, ok := smallInteger(f); ok {
		return strconv.FormatInt(n, 10)
	}
	return string(in.appendNumber(nil, f, in.conversionFormat))
}

func (in *interp) toText(v value) string {
	if v.kind == numberKind || v.kind == indexKind {
		return in.numberText(v.number)
	}
	return v.text
}

func (in *interp) appendValue(dst []byte, v value, fractions format) []byte {
	if v.kind == numberKind || v.kind == indexKind {
		return in.appendNumber(dst, v.number, fractions)
	}
	return append(dst, v.text...)
}

// A relation is a set of the ways in which two values can compare.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unordered
)

var relations = map[string]relation{
	"<": less, "<=": less | equal, "==": equal, "!=": less | greater | unordered, ">=": greater | equal, ">": greater,
}

func relateNumbers(a, b float64) relation {
	switch {
	case a < b:
		return less
	case a > b:
		return greater
	case a == b:
		return equal
	}
	return unordered
}

func (in *interp) compareTexts(a, b string) int {
	if in.ignoreCase {
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	return strings.Compare(a, b)
}

func (in *interp) relateTexts(a, b string) relation { return 1 << (in.compareTexts(a, b) + 1) }

func (in *interp) relate(a, b value) relation {
	if a.kind == indexKind && b.kind == numberKind || a.kind == numberKind && b.kind == indexKind {
		return relateNumbers(a.number, b.number)
	}
	if x, ok := a.numeric(); ok {
		if y, ok := b.numeric(); ok {
			return relateNumbers(x, y)
		}
	}
	return in.relateTexts(in.toText(a), in.toText(b))
}
