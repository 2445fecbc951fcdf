package settings

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// jsonSyntax edits hujson's tree, which holds every byte of the text.
type jsonSyntax struct{}

// parse takes a file with nothing but comments for an empty object. A line comment
// has to end in a newline, even at the end of the file, so pack drops one again.
func parse(text []byte) (hujson.Value, error) {
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil && len(bytes.TrimSpace(comment().ReplaceAll(text, nil))) == 0 {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = slices.Concat(text, []byte("\n"))
		}
		return hujson.Parse(slices.Concat(text, []byte("{}\n\n")))
	}
	return root, err
}

func pack(root hujson.Value) []byte { return bytes.TrimSuffix(root.Pack(), []byte("\n")) }

func comment() *regexp.Regexp { return regexp.MustCompile(`//[^\r\n]*|/\*(?s:.*?)\*/`) }

func (jsonSyntax) asJSON(text []byte) ([]byte, error) {
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf(" %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root.Standardize()
	return root.Pack(), nil
}

// descend follows a path as far as it exists, and returns the rest.
func descend(v *hujson.Value, at Path) (*hujson.Value, Path) {
	for ; len(at) > 0; at = at[1:] {
		i := memberIndex(v, at[0])
		if i < 0 {
			break
		}
		v = &v.Value.(*hujson.Object).Members[i].Value
	}
	return v, at
}

func memberIndex(v *hujson.Value, key string) int {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return -1
	}
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == key })
}

// render returns JSON on one line, which layOut then fits to the file.
func (jsonSyntax) render(_ Path, value []byte) []byte { return value }

func (jsonSyntax) source(text []byte, at Path) ([]byte, [][]byte) {
	root, _ := parse(text)
	v, _ := descend(&root, at)
	inner := hujson.Value{Value: v.Value}
	return inner.Pack(), commentsIn(&inner)
}

// layOut parses source for a place at a depth. What already has a layout keeps it.
func layOut(text, source []byte, depth int) hujson.ValueTrimmed {
	if !bytes.Contains(source, []byte("\n")) {
		unit, formatted := indentOf(text), jsontext.Value(slices.Clone(source))
		if formatted.Indent(jsontext.WithIndent(unit), jsontext.WithIndentPrefix(strings.Repeat(unit, depth))) == nil {
			source = formatted
		}
	}
	v, _ := hujson.Parse(inLineEndingsOf(text, string(source)))
	return v.Value
}

func indentOf(text []byte) string {
	if found := regexp.MustCompile(`(?m)^([ \t]+)"`).FindSubmatch(text); found != nil {
		return string(found[1])
	}
	return "  "
}

func lineAt(text []byte, depth int) []byte {
	return inLineEndingsOf(text, "\n"+strings.Repeat(indentOf(text), depth))
}

func (j jsonSyntax) set(text []byte, at Path, source []byte) ([]byte, error) {
	root, _ := parse(text)
	v, missing := descend(&root, at)
	if len(missing) == 0 {
		v.BeforeExtra = slices.Concat(v.BeforeExtra, notesOnLines(text, commentsIn(&hujson.Value{Value: v.Value}), len(at), true))
		v.Value = layOut(text, source, len(at))
		return pack(root), nil
	}
	if v.Value.Kind() == 'n' {
		v.Value = &hujson.Object{}
	}
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("what stands in its place is not an object")
	}
	depth := len(at) - len(missing) + 1
	value := hujson.Value{BeforeExtra: []byte(" "), Value: &hujson.Object{}}
	if len(missing) == 1 {
		value.Value = layOut(text, source, depth)
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		value.AfterExtra = []byte{} // a trailing comma stays one
	}
	name := hujson.Value{Value: hujson.String(missing[0]), BeforeExtra: openLine(text, &object.AfterExtra, depth)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: value})
	if len(missing) > 1 {
		return j.set(pack(root), at, source)
	}
	return pack(root), nil
}

// openLine returns what goes before a new last element: the comments that closed its container, and a new line.
func openLine(text []byte, closing *hujson.Extra, depth int) []byte {
	notes := bytes.TrimRight(*closing, " \t\r\n")
	*closing = lineAt(text, depth-1)
	return slices.Concat(notes, lineAt(text, depth))
}

func (jsonSyntax) appendItem(text []byte, at Path, item string) []byte {
	root, _ := parse(text)
	v, _ := descend(&root, at)
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return text
	}
	value, n := hujson.Value{Value: hujson.String(item), BeforeExtra: []byte(" ")}, len(list.Elements)
	if n == 0 || bytes.Contains(list.AfterExtra, []byte("\n")) {
		value.BeforeExtra = openLine(text, &list.AfterExtra, len(at)+1)
	}
	if n > 0 && list.Elements[n-1].AfterExtra != nil {
		value.AfterExtra = []byte{}
	}
	list.Elements = append(list.Elements, value)
	return pack(root)
}

func (jsonSyntax) remove(text []byte, at Path) []byte {
	root, _ := parse(text)
	above, key := at.split()
	v, missing := descend(&root, above)
	i := memberIndex(v, key)
	if len(missing) > 0 || i < 0 {
		return text
	}
	object := v.Value.(*hujson.Object)
	gone := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 && gone.Value.AfterExtra != nil && object.Members[i-1].Value.AfterExtra == nil {
		object.Members[i-1].Value.AfterExtra = []byte{}
	}
	keepComments(text, next, gone.Name.BeforeExtra, append(commentsIn(&hujson.Value{Value: gone.Name.Value, AfterExtra: gone.Name.AfterExtra}), commentsIn(&gone.Value)...), len(at))
	return pack(root)
}

func (jsonSyntax) removeItem(text []byte, at Path, i int) []byte {
	root, _ := parse(text)
	v, _ := descend(&root, at)
	list, ok := v.Value.(*hujson.Array)
	if !ok || i >= len(list.Elements) {
		return text
	}
	gone := list.Elements[i]
	list.Elements = slices.Delete(list.Elements, i, i+1)
	next := &list.AfterExtra
	if i < len(list.Elements) {
		next = &list.Elements[i].BeforeExtra
	}
	keepComments(text, next, gone.BeforeExtra, commentsIn(&hujson.Value{Value: gone.Value, AfterExtra: gone.AfterExtra}), len(at)+1)
	return pack(root)
}

// keepComments moves what stood before a removed element, and the comments inside it, in front of next.
func keepComments(text []byte, next *hujson.Extra, before []byte, inside [][]byte, depth int) {
	kept := slices.Concat(bytes.TrimRight(before, " \t\r\n"), notesOnLines(text, inside, depth, false))
	following := bytes.TrimLeft(*next, " \t")
	if len(kept) > 0 && !bytes.HasPrefix(following, []byte("\n")) && !bytes.HasPrefix(following, []byte("\r\n")) {
		*next = slices.Concat(lineAt(text, depth), following)
	}
	*next = slices.Concat(kept, *next)
}

func notesOnLines(text []byte, notes [][]byte, depth int, closed bool) (lines []byte) {
	for _, note := range notes {
		lines = slices.Concat(lines, lineAt(text, depth), note)
	}
	if closed && len(notes) > 0 {
		lines = append(lines, lineAt(text, depth)...)
	}
	return lines
}

// commentsIn returns the comments in and around a value, in order.
func commentsIn(v *hujson.Value) [][]byte {
	written, blanked := v.Pack(), v.Clone()
	blanked.Standardize()
	standard, finder := blanked.Pack(), comment()
	var notes [][]byte
	for i := 0; i < len(written); i++ {
		if written[i] == '/' && standard[i] != '/' {
			notes = append(notes, finder.Find(written[i:]))
			i += len(notes[len(notes)-1]) - 1
		}
	}
	return notes
}
