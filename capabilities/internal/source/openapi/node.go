package openapi

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is valid, compact JSON, or empty for none. Its parts are slices of it,
// so a description costs little more memory than its text, and keeps its order
// and its numbers.
type value []byte

func (v value) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v value) isArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v value) isString() bool { return len(v) > 0 && v[0] == '"' }
func (v value) isTrue() bool   { return string(v) == "true" }
func (v value) isNull() bool   { return len(v) == 0 || string(v) == "null" }

// text returns a string's content, and anything else as JSON.
func (v value) text() string {
	if !v.isString() {
		return string(v)
	}
	unquoted, _ := jsontext.AppendUnquote(nil, v)
	return string(unquoted)
}

// optional is the text of a key that may be left empty, which YAML reads as null.
func (v value) optional() string {
	if v.isNull() {
		return ""
	}
	return v.text()
}

func quote(s string) value {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return quoted
}

// compact checks JSON and makes a value of it, in place.
func compact(data []byte) (value, error) {
	raw := jsontext.Value(data)
	err := raw.Compact()
	return value(raw), err
}

// length returns the length of the first value in v.
func (v value) length() int {
	depth := 0
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			for i++; v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']', ',', ':':
			if depth == 0 {
				return i
			}
			if v[i] == '}' || v[i] == ']' {
				depth--
			}
		}
	}
	return len(v)
}

// parts yields an array's items, or an object's names and values in turn.
func (v value) parts(yield func(value) bool) {
	for rest := v[1:]; len(rest) > 1; {
		n := rest.length()
		if !yield(rest[:n:n]) {
			return
		}
		rest = rest[n+1:]
	}
}

func (v value) items() iter.Seq[value] {
	if !v.isArray() {
		return func(func(value) bool) {}
	}
	return v.parts
}

func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		if !v.isObject() {
			return
		}
		var name value
		for part := range v.parts {
			if name == nil {
				name = part
				continue
			}
			if !yield(name.text(), part) {
				return
			}
			name = nil
		}
	}
}

func (v value) get(name string) value {
	for key, member := range v.members() {
		if key == name {
			return member
		}
	}
	return nil
}

func (v value) index() map[string]value {
	index := map[string]value{}
	for name, member := range v.members() {
		index[name] = member
	}
	return index
}

// An object builds a JSON object in order.
type object struct{ members []byte }

func (o *object) add(name string, v value) {
	if len(o.members) > 0 {
		o.members = append(o.members, ',')
	}
	o.members = append(append(append(o.members, quote(name)...), ':'), v...)
}

func (o *object) value() value { return append(append(value("{"), o.members...), '}') }

func array(items ...value) value {
	out := value("[")
	for _, item := range items {
		out = append(append(out, item...), ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), ']')
}
