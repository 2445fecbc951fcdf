// Package jsontree holds JSON in memory with its key order and its numbers as written.
package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// The bounds on what [Parse] reads.
const (
	MaxDepth  = 200
	MaxValues = 500_000
)

var errTooLarge = fmt.Errorf("the JSON has more than %d values or %d levels", MaxValues, MaxDepth)

// A Kind is one of JSON's types, or a set of them.
type Kind uint8

// The kinds.
const (
	Null Kind = 1 << iota
	Bool
	Number
	String
	Array
	Object
)

// A Value is a JSON value. Its methods take a nil Value for one that is absent.
type Value struct {
	Kind  Kind
	Text  string   // a string's content, or the literal of a number, boolean or null
	Keys  []string // an object's keys
	Items []*Value // an array's items, or an object's values
}

// Parse reads one value. It refuses a key that stands twice in an object, and invalid UTF-8.
func Parse(data []byte) (*Value, error) { return parse(data) }

// ParseLenient is [Parse] without those two refusals, for what a server says about itself.
func ParseLenient(data []byte) (*Value, error) {
	return parse(data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func parse(data []byte, options ...jsontext.Options) (*Value, error) {
	p := parser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), options...)}
	value, err := p.value()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case malformed && errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fmt.Errorf("the key %q is given twice", syntax.JSONPointer.LastToken())
	case malformed:
		return nil, fmt.Errorf("not JSON: %w, at byte %d", syntax.Err, syntax.ByteOffset)
	case errors.Is(err, io.EOF):
		return nil, errors.New("not JSON: it is empty")
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(data[p.InputOffset():])) > 0:
		return nil, errors.New("more follows the first JSON value")
	}
	return value, nil
}

type parser struct {
	*jsontext.Decoder
	values int
}

func (p *parser) value() (*Value, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	p.values++
	if p.values > MaxValues || p.StackDepth() > MaxDepth {
		return nil, errTooLarge
	}
	switch token.Kind() {
	case '{':
		return p.members(&Value{Kind: Object}, '}')
	case '[':
		return p.members(&Value{Kind: Array}, ']')
	case '"':
		return &Value{Kind: String, Text: token.String()}, nil
	case '0':
		return &Value{Kind: Number, Text: token.String()}, nil
	case 'n':
		return &Value{Kind: Null, Text: "null"}, nil
	}
	return &Value{Kind: Bool, Text: token.String()}, nil
}

func (p *parser) members(v *Value, end jsontext.Kind) (*Value, error) {
	for p.PeekKind() != end {
		if v.Kind == Object {
			key, err := p.ReadToken()
			if err != nil {
				return nil, err
			}
			v.Keys = append(v.Keys, key.String())
		}
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		v.Items = append(v.Items, item)
	}
	_, err := p.ReadToken()
	return v, err
}

// CheckSize returns an error if v, having been put together from parts, is beyond the bounds.
func (v *Value) CheckSize() error {
	values := 0
	var fits func(v *Value, depth int) bool
	fits = func(v *Value, depth int) bool {
		values++
		return values <= MaxValues && (depth <= MaxDepth || !v.Is(Array|Object)) &&
			!slices.ContainsFunc(v.Items, func(item *Value) bool { return !fits(item, depth+1) })
	}
	if !fits(v, 1) {
		return errTooLarge
	}
	return nil
}

// Is reports whether v is there and of one of the kinds.
func (v *Value) Is(kinds Kind) bool { return v != nil && v.Kind&kinds != 0 }

// Get returns an object's member, or nil.
func (v *Value) Get(key string) *Value {
	if v != nil {
		if i := slices.Index(v.Keys, key); i >= 0 {
			return v.Items[i]
		}
	}
	return nil
}

// Set replaces an object's member, or adds it at the end.
func (v *Value) Set(key string, member *Value) {
	if i := slices.Index(v.Keys, key); i >= 0 {
		v.Items[i] = member
		return
	}
	v.Keys, v.Items = append(v.Keys, key), append(v.Items, member)
}

// TextOf returns the Text of a value of one of the kinds, or "".
func (v *Value) TextOf(kinds Kind) string {
	if v.Is(kinds) {
		return v.Text
	}
	return ""
}

// Elements returns an array's items, or nil.
func (v *Value) Elements() []*Value {
	if v.Is(Array) {
		return v.Items
	}
	return nil
}

// JSON returns v on one line.
func (v *Value) JSON() []byte { return v.append(nil) }

func (v *Value) append(out []byte) []byte {
	opening, closing := byte('['), byte(']')
	switch v.Kind {
	case String:
		out, _ = jsontext.AppendQuote(out, v.Text) // fails only on invalid UTF-8, which Parse refuses
		return out
	case Object:
		opening, closing = '{', '}'
	case Null, Bool, Number:
		return append(out, v.Text...)
	}
	out = append(out, opening)
	for i, item := range v.Items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Object {
			out, _ = jsontext.AppendQuote(out, v.Keys[i])
			out = append(out, ':')
		}
		out = item.append(out)
	}
	return append(out, closing)
}

// Marshal is [json.Marshal] without the escapes for HTML, so that the text of raw values stays as it is.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// Unmarshal is [json.Unmarshal] with a [json.Number] for each number of no set type, which loses no digit.
func Unmarshal[T any](data []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
