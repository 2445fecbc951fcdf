package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax cuts whole statements out of the text, and adds tables at its end.
// So it can set only objects, and only below the top level.
type tomlSyntax struct{}

func (tomlSyntax) asJSON(text []byte) ([]byte, error) {
	table := map[string]any{}
	if err := toml.Unmarshal(text, &table); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, fmt.Errorf("%d: %w", line, err)
		}
		return nil, fmt.Errorf(" %w", err)
	}
	return json.Marshal(table, json.Deterministic(true))
}

// A statement is a table's header or a key with its value, and the lines that it takes.
type statement struct {
	path       Path
	header     bool
	start, end int
	notes      [][]byte
}

func statements(text []byte) (all []statement) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	var table Path
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.Comment {
			continue
		}
		s, span := statement{header: node.Kind != unstable.KeyValue, notes: commentsUnder(node)}, node.Raw
		for keys := node.Key(); keys.Next(); {
			s.path = append(s.path, string(keys.Node().Data))
			if s.header {
				span = keys.Node().Raw
			}
		}
		if s.header {
			table = s.path
		} else {
			s.path = table.With(s.path...)
		}
		s.start, s.end = bytes.LastIndexByte(text[:span.Offset], '\n')+1, len(text)
		if i := bytes.IndexByte(text[span.Offset+span.Length:], '\n'); i >= 0 {
			s.end = int(span.Offset+span.Length) + i + 1
		}
		all = append(all, s)
	}
	return all
}

// commentsUnder returns the comments in a node, and in those chained after it.
func commentsUnder(node *unstable.Node) (notes [][]byte) {
	for ; node != nil; node = node.Next() {
		if node.Kind == unstable.Comment {
			notes = append(notes, bytes.TrimSpace(slices.Clone(node.Data)))
		}
		notes = append(notes, commentsUnder(node.Child())...)
	}
	return notes
}

func (t tomlSyntax) remove(text []byte, at Path) []byte {
	text = t.unfold(text, at)
	for _, s := range slices.Backward(statements(text)) {
		if !s.path.within(at) {
			continue
		}
		if s.header && bytes.HasSuffix(text[:s.start], inLineEndingsOf(text, "\n\n")) && len(s.notes) == 0 && startsBlank(text[s.end:]) {
			s.start -= len(inLineEndingsOf(text, "\n"))
		}
		text = cut(text, s)
	}
	return text
}

func startsBlank(text []byte) bool { return len(text) == 0 || text[0] == '\n' || text[0] == '\r' }

func cut(text []byte, s statement) []byte {
	var kept []byte
	for _, note := range s.notes {
		kept = slices.Concat(kept, note, inLineEndingsOf(text, "\n"))
	}
	return slices.Concat(text[:s.start], kept, text[s.end:])
}

// unfold rewrites an inline table above a path as tables, since nothing can be added to it or cut from it.
func (t tomlSyntax) unfold(text []byte, at Path) []byte {
	for _, s := range statements(text) {
		if !s.header && len(s.path) < len(at) && at.within(s.path) {
			standard, _ := t.asJSON(text)
			whole, _ := decode(standard)
			value, _ := json.Marshal(whole.Get(s.path...).Any, json.Deterministic(true))
			return withTable(cut(text, s), t.render(s.path, value))
		}
	}
	return text
}

func (t tomlSyntax) set(text []byte, at Path, source []byte) ([]byte, error) {
	return withTable(t.remove(text, at), source), nil
}

func withTable(text, source []byte) []byte {
	gap := "\n\n"
	if len(text) == 0 {
		gap = ""
	} else if bytes.HasSuffix(text, []byte("\n")) {
		gap = "\n"
	}
	return slices.Concat(text, inLineEndingsOf(text, gap+string(source)))
}

// render writes an object as a table, with its keys in their order.
func (tomlSyntax) render(at Path, value []byte) []byte {
	var header []string
	for _, key := range at {
		header = append(header, tomlKey(key))
	}
	table := "[" + strings.Join(header, ".") + "]\n"
	whole, _ := decode(value)
	members := jsontext.NewDecoder(bytes.NewReader(value))
	for _, _ = members.ReadToken(); members.PeekKind() == '"'; _ = members.SkipValue() {
		key, _ := members.ReadToken()
		table += tomlKey(key.String()) + " = " + tomlValue(whole.Get(key.String()).Any) + "\n"
	}
	return []byte(table)
}

func tomlKey(key string) string {
	if regexp.MustCompile(`^[A-Za-z0-9_-]+$`).MatchString(key) {
		return key
	}
	return tomlValue(key)
}

// tomlValue writes a value on one line. JSON's strings, numbers and truth values are TOML's too.
func tomlValue(value any) string {
	var parts []string
	switch held := value.(type) {
	case []any:
		for _, item := range held {
			parts = append(parts, tomlValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(held)) {
			parts = append(parts, tomlKey(key)+" = "+tomlValue(held[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// source returns a value that has tables of its own. Lines of comment between its statements stay where they are.
func (tomlSyntax) source(text []byte, at Path) (source []byte, notes [][]byte) {
	for _, s := range statements(text) {
		if !s.path.within(at) {
			continue
		}
		if source == nil && !s.header {
			return nil, nil
		}
		source, notes = append(source, text[s.start:s.end]...), append(notes, s.notes...)
		if !bytes.HasSuffix(source, []byte("\n")) {
			source = append(source, '\n')
		}
	}
	return source, notes
}
