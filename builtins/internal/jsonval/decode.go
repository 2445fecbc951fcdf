package jsonval

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	maxDepth        = 10000
	recordSeparator = 0x1E
	byteOrderMark   = "\xEF\xBB\xBF"
)

// A Decoder reads a stream of JSON values, and reads no further than it must.
type Decoder struct {
	// Events makes Next return the [path, leaf] and [path] events of jq --stream.
	Events bool

	// Records reads RFC 7464 sequences: a value follows a record separator, and
	// Next may be called again after a SyntaxError.
	Records bool

	scanner
	started, inRecord bool

	open    []container
	keys    []string // of all open objects
	values  []Value  // of all open containers
	pending Value    // the value just read, which awaits a comma, colon or bracket
	has     bool
	ready   []Value
	shapes  [32]*Shape
	layouts *[127]layout // by place; small inputs have none
}

type container struct {
	object, hasKey bool
	count          int
	key            string
}

// reported stands, among events, for a container whose items have been returned.
type reported struct{}

// NewDecoder returns a Decoder that reads from r.
func NewDecoder(r io.Reader) *Decoder { return &Decoder{scanner: scanner{from: r}} }

// Parse reads text that must be one JSON value.
func Parse(text string) (Value, error) {
	d := Decoder{scanner: scanner{buf: []byte(text), err: io.EOF}}
	v, err := d.Next()
	if errors.Is(err, io.EOF) {
		return nil, SyntaxError("Expected JSON value")
	} else if err != nil {
		return nil, err
	}
	_, err = d.Next()
	if err == nil {
		return nil, SyntaxError("Unexpected extra JSON values")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return v, nil
}

// All returns the values that next gives before io.EOF.
func All(next func() (Value, error)) (*Array, error) {
	var all []Value
	for {
		v, err := next()
		if errors.Is(err, io.EOF) {
			return NewArray(all...), nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
}

// Next returns the next value, or io.EOF.
func (d *Decoder) Next() (Value, error) {
	if !d.started {
		d.started = true
		if (len(d.buf) > 0 || d.fill()) && bytes.HasPrefix(d.buf, []byte(byteOrderMark)) {
			d.pos, d.counted = len(byteOrderMark), len(byteOrderMark)
		}
	}
	for len(d.ready) == 0 {
		if err := d.token(); err != nil {
			d.open, d.keys, d.values, d.has = nil, nil, nil, false
			return nil, err
		}
	}
	v := d.ready[0]
	d.ready = slices.Delete(d.ready, 0, 1)
	return v, nil
}

func (d *Decoder) token() error {
	if d.pos == len(d.buf) && !d.fill() {
		if len(d.open) > 0 {
			return d.failAtEnd("Unfinished JSON term")
		}
		return d.err
	}
	c := d.buf[d.pos]
	d.pos++
	if d.Records && (c == recordSeparator || !d.inRecord) {
		return d.betweenRecords(c)
	}
	problem := ""
	switch c {
	case ' ', '\t', '\r', '\n':
		for d.pos < len(d.buf) && d.buf[d.pos] == ' ' {
			d.pos++
		}
	case '"':
		v, err := d.quoted()
		if err != nil {
			return err
		}
		problem = d.found(v)
	case '[', '{':
		d.pos--
		if v, ok := d.containerAtHand(); ok {
			problem = d.found(v)
			break
		}
		d.pos++
		problem = d.begin(c)
	case ':':
		problem = d.colon()
	case ',':
		problem = d.comma()
	case ']':
		problem = d.endArray()
	case '}':
		problem = d.endObject()
	default:
		d.pos--
		return d.bareValue()
	}
	if problem != "" {
		return d.fail(problem)
	}
	return nil
}

func (d *Decoder) betweenRecords(c byte) error {
	if c == recordSeparator {
		d.inRecord = true
		if len(d.open) > 0 {
			return d.fail("Truncated value")
		}
	} else if d.pos == len(d.buf) && !d.fill() {
		return d.failAtEnd("Unfinished abandoned text")
	}
	return nil
}

func (d *Decoder) bareValue() error {
	v, err := d.word()
	switch {
	case err != nil:
		return err
	case len(d.open) == 0 && d.pos < len(d.buf) && strings.IndexByte(",:]}", d.buf[d.pos]) >= 0:
		return nil // the mark that follows is an error, and takes the word with it
	case d.Records && len(d.open) == 0 && KindOf(v) == KindNumber && (d.pos == len(d.buf) || d.buf[d.pos] == recordSeparator):
		return d.failAfterWord("Potentially truncated top-level numeric value")
	}
	if problem := d.found(v); problem != "" {
		return d.failAfterWord(problem)
	}
	return nil
}

// The methods below each take one token, and return what is wrong with it.

func (d *Decoder) found(v Value) (problem string) {
	switch {
	case d.has:
		return "Expected separator between values"
	case len(d.open) > 0:
		d.pending, d.has = v, true
	case d.Events:
		d.report(v)
	default:
		d.ready = append(d.ready, v)
	}
	return ""
}

func (d *Decoder) begin(bracket byte) (problem string) {
	switch {
	case d.has:
		return "Expected separator between values"
	case len(d.open) >= maxDepth:
		return "Exceeds depth limit for parsing"
	case !d.Events || len(d.open) == 0 || !d.top().object || d.top().hasKey:
	case d.top().count == 0: // its events would have no key in their paths
		return "Expected string key after '{', not '" + string(bracket) + "'"
	default:
		return "Expected string key after ',' in object, not '" + string(bracket) + "'"
	}
	d.open = append(d.open, container{object: bracket == '{'})
	return ""
}

func (d *Decoder) top() *container { return &d.open[len(d.open)-1] }

func (d *Decoder) colon() (problem string) {
	if !d.has {
		return "Expected string key before ':'"
	}
	top := d.top()
	if !top.object || top.hasKey {
		return "':' not as part of an object"
	}
	key, ok := d.pending.(string)
	if !ok {
		return "Object keys must be strings"
	}
	top.key, top.hasKey, d.has = key, true, false
	return ""
}

func (d *Decoder) comma() (problem string) {
	if !d.has {
		return "Expected value before ','"
	}
	top := d.top()
	switch {
	case top.object && !top.hasKey:
		return "Objects must consist of key:value pairs"
	case d.Events:
		d.report(d.pending)
	case top.object:
		d.keys = append(d.keys, top.key)
		fallthrough
	default:
		d.values = append(d.values, d.pending)
	}
	top.count++
	top.hasKey, d.has = false, false
	return ""
}

func (d *Decoder) endArray() (problem string) {
	switch {
	case len(d.open) == 0 || d.top().object:
		return "Unmatched ']'"
	case !d.has && d.top().count > 0:
		return "Expected another array element"
	}
	return d.end()
}

func (d *Decoder) endObject() (problem string) {
	switch {
	case d.has && !d.top().hasKey:
		return "Objects must consist of key:value pairs"
	case d.has:
	case len(d.open) == 0 || !d.top().object || d.top().hasKey:
		return "Unmatched '}'"
	case d.top().count > 0:
		return "Expected another key-value pair"
	}
	return d.end()
}

func (d *Decoder) end() (problem string) {
	if d.has {
		d.comma()
	}
	var v Value
	if top := d.top(); d.Events && top.count > 0 {
		top.count--
		d.ready, v = append(d.ready, NewArray(d.path())), reported{}
	} else {
		v = d.build(top)
	}
	d.open = d.open[:len(d.open)-1]
	return d.found(v)
}

func (d *Decoder) build(c *container) Value {
	values := make([]Value, c.count)
	copy(values, d.values[len(d.values)-c.count:])
	d.values = d.values[:len(d.values)-c.count]
	if !c.object {
		return NewArray(values...)
	}
	keys := d.keys[len(d.keys)-c.count:]
	d.keys = d.keys[:len(d.keys)-c.count]
	return d.object(keys, values)
}

// object reuses the shape of a recent object with the same keys, as records have.
func (d *Decoder) object(keys []string, values []Value) *Object {
	n := len(keys)
	if n == 0 {
		return NewObject(0)
	}
	slot := &d.shapes[(n*7+len(keys[0])*3+len(keys[n-1]))%len(d.shapes)]
	if known := *slot; known != nil && len(known.keys) >= n && slices.Equal(known.keys[:n], keys) {
		return known.Object(values...)
	}
	*slot = &Shape{keys: make([]string, 0, n)}
	o := (*slot).Object(values[:0]...)
	for i, key := range keys {
		o.Set(key, values[i])
	}
	return o
}

func (d *Decoder) report(leaf Value) {
	if _, done := leaf.(reported); !done {
		d.ready = append(d.ready, NewArray(d.path(), leaf))
	}
}

func (d *Decoder) path() *Array {
	path := make([]Value, len(d.open))
	for i, c := range d.open {
		path[i] = Int(c.count)
		if c.object {
			path[i] = c.key
		}
	}
	return NewArray(path...)
}
