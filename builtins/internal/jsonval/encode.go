package jsonval

import (
	"encoding/binary"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A Style says how to write JSON. The zero Style is compact.
type Style struct {
	Pretty   bool   // a line for each item
	Indent   string // for each level, if Pretty
	SortKeys bool
	ASCII    bool // escape all other characters
	Color    bool
}

// The terminal colours of jq 1.8.
const (
	colorNull      = "\x1b[0;90m"
	colorScalar    = "\x1b[0;39m"
	colorString    = "\x1b[0;32m"
	colorStructure = "\x1b[1;39m"
	colorKey       = "\x1b[1;34m"
	colorReset     = "\x1b[0m"
)

// Text returns v as compact JSON.
func Text(v Value) string {
	var scratch [64]byte
	return string(Append(scratch[:0], v))
}

// Append appends v to out as compact JSON.
func Append(out []byte, v Value) []byte { return new(Style).Append(out, v) }

// Append appends v to out.
func (s *Style) Append(out []byte, v Value) []byte { return s.value(out, v, 0) }

func (s *Style) value(out []byte, v Value, depth int) []byte {
	switch v := v.(type) {
	case string:
		out = s.quote(s.paint(out, colorString), v)
	case float64:
		out = appendFloat(s.paint(out, colorScalar), v)
	case *Literal:
		out = append(s.paint(out, colorScalar), v.text...)
	case bool:
		out = strconv.AppendBool(s.paint(out, colorScalar), v)
	case *Array:
		return s.array(out, v, depth)
	case *Object:
		return s.object(out, v, depth)
	default:
		out = append(s.paint(out, colorNull), "null"...)
	}
	return s.paint(out, colorReset)
}

func (s *Style) array(out []byte, a *Array, depth int) []byte {
	if a.Len() == 0 {
		return s.mark(out, "[]")
	}
	before := "["
	for _, item := range a.current() {
		out = s.value(s.newline(s.mark(out, before), depth+1), item, depth+1)
		before = ","
	}
	return s.mark(s.newline(out, depth), "]")
}

func (s *Style) object(out []byte, o *Object, depth int) []byte {
	if o.Len() == 0 {
		return s.mark(out, "{}")
	}
	before, keys := "{", o.Keys()
	if s.SortKeys {
		keys = o.SortedKeys()
	}
	for i, key := range keys {
		out = s.newline(s.mark(out, before), depth+1)
		out = s.mark(s.paint(s.quote(s.paint(out, colorKey), key), colorReset), ":")
		if s.Pretty {
			out = append(out, ' ')
		}
		if s.SortKeys {
			i = o.shape.find(key, len(keys))
		}
		out = s.value(out, o.values.At(i), depth+1)
		before = ","
	}
	return s.mark(s.newline(out, depth), "}")
}

func (s *Style) paint(out []byte, color string) []byte {
	if s.Color {
		return append(out, color...)
	}
	return out
}

func (s *Style) mark(out []byte, punctuation string) []byte {
	return s.paint(append(s.paint(out, colorStructure), punctuation...), colorReset)
}

func (s *Style) newline(out []byte, depth int) []byte {
	if s.Pretty {
		out = append(out, '\n')
		for range depth {
			out = append(out, s.Indent...)
		}
	}
	return out
}

var shortEscapes = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func (s *Style) quote(out []byte, text string) []byte {
	out = append(out, '"')
	done := 0
	for i := 0; i < len(text); {
		if i+8 <= len(text) && specialBytes(binary.LittleEndian.Uint64([]byte(text[i:i+8]))) == 0 {
			i += 8
			continue
		}
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && c != 0x7F && (c < utf8.RuneSelf || !s.ASCII) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		out = appendEscape(append(out, text[done:i]...), r)
		i += size
		done = i
	}
	return append(append(out, text[done:]...), '"')
}

func appendEscape(out []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch {
	case r < utf8.RuneSelf && shortEscapes[r] != 0:
		return append(out, '\\', shortEscapes[r])
	case r > 0xFFFF:
		high, low := utf16.EncodeRune(r)
		return appendEscape(appendEscape(out, high), low)
	}
	return append(out, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// specialBytes looks at eight bytes at once. Its lowest set bit lies in the first
// that is a quote, a backslash, or not printable ASCII; it is 0 if none is.
func specialBytes(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (w | (w + ones) | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & highs
}
