// Package shape sums up JSON as its field names and types.
package shape

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
)

const (
	maxDepth  = 10
	maxFields = 150  // of one object; more are taken for data
	maxShapes = 5000 // in one summary
)

// A shape is the union of all the values seen at one place.
type shape struct {
	values         int
	scalars        []string // type names
	objects        int
	names          []string
	fields         map[string]*shape
	rest           *shape // the values of keys that are not kept
	item           *shape // nil unless an array was seen
	shortest, most int    // array lengths
}

type reader struct {
	*jsontext.Decoder
	shapes int
	isData func(key string) bool
}

func newReader(data io.Reader, isData func(string) bool) *reader {
	decoder := jsontext.NewDecoder(data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &reader{Decoder: decoder, isData: isData}
}

// Of returns the shape of one JSON value or of JSON Lines, with the lengths of arrays,
// or "" if data is neither.
func Of(data io.Reader) string {
	var s shape
	r := newReader(data, looksLikeData)
	if err := r.readAll(&s); err != nil || s.values == 0 {
		return ""
	}
	text := style{lengths: true}.fit(&s, 600)
	if s.values > 1 {
		return fmt.Sprintf("%d values, each %s", s.values, text)
	}
	return text
}

func (r *reader) readAll(s *shape) error {
	for r.PeekKind() != 0 {
		if err := r.read(s); err != nil {
			return err
		}
	}
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

var scalarNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null"}

func (r *reader) read(s *shape) error {
	kind := r.PeekKind()
	if kind != '{' && kind != '[' || r.StackDepth() >= maxDepth {
		if err := r.SkipValue(); err != nil {
			return err
		}
		s.values++
		s.addScalar(scalarNames[kind])
		return nil
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	s.values++
	read := r.readArray
	if kind == '{' {
		read = r.readObject
	}
	if err := read(s); err != nil {
		return err
	}
	_, err := r.ReadToken()
	return err
}

func (s *shape) addScalar(name string) {
	if name != "" && !slices.Contains(s.scalars, name) {
		s.scalars = append(s.scalars, name)
	}
}

func (r *reader) readArray(s *shape) error {
	first := s.item == nil
	if first {
		s.item = &shape{}
	}
	length := 0
	for ; r.PeekKind() != ']'; length++ {
		if err := r.read(s.item); err != nil {
			return err
		}
	}
	s.most = max(s.most, length)
	if first || length < s.shortest {
		s.shortest = length
	}
	return nil
}

func (r *reader) readObject(s *shape) error {
	s.objects++
	for r.PeekKind() != '}' {
		token, err := r.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		field := s.fields[key]
		if field == nil {
			plainlyMap := s.rest != nil && s.rest.values > maxFields && len(s.names) == 0
			field = s.field(key, !plainlyMap && r.shapes < maxShapes && !r.isData(key))
			if field != s.rest {
				r.shapes++
			}
		}
		if err := r.read(field); err != nil {
			return err
		}
	}
	return nil
}

// field returns the shape for a key's values: its own if keep is set and there is room.
func (s *shape) field(key string, keep bool) *shape {
	if s.fields[key] == nil && keep && len(s.names) < maxFields {
		if s.fields == nil {
			s.fields = map[string]*shape{}
		}
		s.names, s.fields[key] = append(s.names, key), &shape{}
	}
	if s.fields[key] != nil {
		return s.fields[key]
	}
	if s.rest == nil {
		s.rest = &shape{}
	}
	return s.rest
}

func (s *shape) merge(other *shape) {
	s.values, s.objects = s.values+other.values, s.objects+other.objects
	for _, name := range other.scalars {
		s.addScalar(name)
	}
	for _, name := range other.names {
		s.field(name, true).merge(other.fields[name])
	}
	if other.rest != nil {
		s.field("", false).merge(other.rest)
	}
	if other.item != nil {
		if s.item == nil {
			s.item, s.shortest = &shape{}, other.shortest
		}
		s.shortest, s.most = min(s.shortest, other.shortest), max(s.most, other.most)
		s.item.merge(other.item)
	}
}

// A style says how a shape is written.
type style struct {
	lengths bool
	private bool // a key that may be data must not show
}

// fit writes s to the greatest depth that fits in room.
func (y style) fit(s *shape, room int) string {
	return spelling.Deepest(room, maxDepth, func(depth int) string { return y.write(s, depth) })
}

func (y style) write(s *shape, depth int) string {
	var forms []string
	if s.objects > 0 {
		forms = append(forms, y.writeObject(s, depth))
	}
	if s.item != nil {
		length := ""
		if y.lengths && s.most > 0 {
			length = fmt.Sprintf("%d × ", s.most)
			if s.shortest < s.most {
				length = fmt.Sprintf("%d-%s", s.shortest, length)
			}
		}
		forms = append(forms, "["+length+y.write(s.item, depth)+"]")
	}
	for _, name := range []string{"string", "number", "boolean", "null"} {
		if slices.Contains(s.scalars, name) {
			forms = append(forms, name)
		}
	}
	if len(forms) == 0 && s.values > 0 {
		return "…"
	}
	return strings.Join(forms, "|")
}

func (y style) writeObject(s *shape, depth int) string {
	if depth == 0 {
		return "{…}"
	}
	var fields []string
	var rest shape
	isMap := s.isMap(y.private)
	for _, name := range s.names {
		switch field := s.fields[name]; {
		case isMap && !tellsNothing(name):
			rest.merge(field)
		case field.values < s.objects:
			fields = append(fields, name+"?: "+y.write(field, depth-1))
		default:
			fields = append(fields, name+": "+y.write(field, depth-1))
		}
	}
	if s.rest != nil {
		rest.merge(s.rest)
	}
	if rest.values > 0 {
		fields = append(fields, "*: "+y.write(&rest, depth-1))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
