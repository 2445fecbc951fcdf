// Package jsonval holds JSON values as jq does: objects keep the order of their
// keys, and numbers keep their spelling until they are computed with.
//
// Values do not change, yet updating a large one again and again takes linear
// time in all; see [Array]. That makes arrays and objects unfit to share between
// goroutines.
package jsonval

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Value is nil, a bool, a float64, a *Literal, a string of valid UTF-8, an
// *Array or an *Object.
type Value = any

// A Kind is a JSON type. Kinds are in jq's sort order.
type Kind int

// The kinds of value.
const (
	KindNull Kind = iota
	KindBoolean
	KindNumber
	KindString
	KindArray
	KindObject
)

func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// KindOf returns v's type.
func KindOf(v Value) Kind {
	switch v.(type) {
	case nil:
		return KindNull
	case bool:
		return KindBoolean
	case string:
		return KindString
	case *Array:
		return KindArray
	case *Object:
		return KindObject
	}
	return KindNumber
}

// Truthy reports whether v is neither null nor false.
func Truthy(v Value) bool {
	b, isBool := v.(bool)
	return b || !isBool && v != nil
}

// Compare orders any two values. NaN is below every number, itself included.
func Compare(a, b Value) int {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			return strings.Compare(x, y)
		}
	}
	kind := KindOf(a)
	if other := KindOf(b); kind != other {
		return cmp.Compare(kind, other)
	}
	switch kind {
	case KindBoolean:
		return cmp.Compare(rank(a), rank(b))
	case KindNumber:
		return compareNumbers(a, b)
	case KindArray:
		return slices.CompareFunc(a.(*Array).current(), b.(*Array).current(), Compare)
	case KindObject:
		return compareObjects(a.(*Object), b.(*Object))
	}
	return 0
}

func rank(boolean Value) int {
	if boolean.(bool) {
		return 1
	}
	return 0
}

func compareNumbers(a, b Value) int {
	x, _ := Float(a)
	y, _ := Float(b)
	switch {
	case x < y || math.IsNaN(x):
		return -1
	case x != y:
		return 1
	}
	if x, ok := a.(*Literal); ok {
		if y, ok := b.(*Literal); ok && x.text != y.text {
			return parseDecimal(x.text).compare(parseDecimal(y.text))
		}
	}
	return 0
}

func compareObjects(a, b *Object) int {
	keys := a.SortedKeys()
	if order := slices.Compare(keys, b.SortedKeys()); order != 0 {
		return order
	}
	for _, key := range keys {
		if order := Compare(a.Get(key), b.Get(key)); order != 0 {
			return order
		}
	}
	return 0
}

// Equal is Compare(a, b) == 0, but quicker.
func Equal(a, b Value) bool {
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		return ok && x == y
	case *Array:
		y, ok := b.(*Array)
		return ok && x.Len() == y.Len() && slices.EqualFunc(x.current(), y.current(), Equal)
	case *Object:
		y, ok := b.(*Object)
		if !ok || x.Len() != y.Len() {
			return false
		}
		for i, key := range x.Keys() {
			if other, found := y.Lookup(key); !found || !Equal(x.values.At(i), other) {
				return false
			}
		}
		return true
	}
	return Compare(a, b) == 0
}

// ValidText replaces each broken UTF-8 sequence in s with U+FFFD.
func ValidText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if lead := s[0]; size == 1 && lead >= 0xC2 && lead <= 0xF4 { // it starts with as many ones as it promises bytes
			for size < min(len(s), bits.LeadingZeros8(^lead)) && !utf8.RuneStart(s[size]) {
				size++
			}
		}
		out.WriteRune(r)
		s = s[size:]
	}
	return out.String()
}
