// Package settings reads and edits files that belong to a person or to another program: JSON,
// with or without comments, and TOML. An edit leaves every other byte as it was, and
// keeps even the comments inside what it removes.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Path leads from the top of a file to one value, key by key.
type Path []string

// With returns the path of a member.
func (p Path) With(keys ...string) Path { return slices.Concat(p, keys) }

// within reports whether p is the path top, or leads through it.
func (p Path) within(top Path) bool { return len(p) >= len(top) && slices.Equal(p[:len(top)], top) }

func (p Path) split() (Path, string) { return p[:len(p)-1], p[len(p)-1] }

// A File is a settings file with the edits made to it since it was read.
type File struct {
	Path   string
	Was    []byte // nil if there was no file
	Edited []Path

	syntax syntax
	text   []byte // in UTF-8
	value  Value
}

// A syntax edits text that is known to parse.
type syntax interface {
	asJSON(text []byte) ([]byte, error)
	set(text []byte, at Path, source []byte) ([]byte, error) // source is in this syntax
	remove(text []byte, at Path) []byte
	render(at Path, value []byte) []byte                         // from JSON to source
	source(text []byte, at Path) (source []byte, notes [][]byte) // with the comments in it; nil if it cannot be moved as it is
}

// Open reads a file, which need not exist. Its name says whether it is TOML.
func Open(path string) (*File, error) {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, err
	}
	return Parse(path, raw)
}

// Parse takes raw, in any Unicode encoding that an editor may save, for the content of path.
func Parse(path string, raw []byte) (*File, error) {
	f := &File{Path: path, Was: raw, syntax: jsonSyntax{}}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		f.syntax = tomlSyntax{}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err == nil {
		f.value, err = f.read(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	f.text = text
	return f, nil
}

func (f *File) read(text []byte) (Value, error) {
	standard, err := f.syntax.asJSON(text)
	if err != nil {
		return Value{}, err
	}
	return decode(standard)
}

func decode(standard []byte) (v Value, err error) {
	err = json.Unmarshal(standard, &v.Any, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return v, err
}

// IsTOML reports whether the file is TOML.
func (f *File) IsTOML() bool { return f.syntax == tomlSyntax{} }

// JSON returns the content as standard JSON. Unless the file is TOML, values keep their lines.
func (f *File) JSON() []byte {
	standard, _ := f.syntax.asJSON(f.text)
	return standard
}

// Get returns the value at a path.
func (f *File) Get(at ...string) Value { return f.value.Get(at...) }

// Bytes returns the content in the encoding that the file came in.
func (f *File) Bytes() []byte {
	if len(f.Edited) == 0 {
		return f.Was
	}
	encoding := unicode.UTF8BOM
	switch {
	case bytes.HasPrefix(f.Was, []byte{0xFF, 0xFE}):
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(f.Was, []byte{0xFE, 0xFF}):
		encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case !bytes.HasPrefix(f.Was, []byte("\uFEFF")):
		return f.text
	}
	raw, _ := encoding.NewEncoder().Bytes(f.text)
	return raw
}

// Set puts value, as JSON would have it, at a path, and makes the objects above it.
func (f *File) Set(at Path, value any) error {
	standard, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	want, _ := decode(standard)
	return f.put(f.text, at, f.syntax.render(at, standard), want)
}

// Delete removes the value at a path, if there is one.
func (f *File) Delete(at Path) error { return f.put(f.text, at, nil, Value{}) }

// Restore puts back the value that an earlier version of the file has at a path, as it was written there.
func (f *File) Restore(at Path, from *File) error {
	want := from.Get(at...)
	if want.Any == nil {
		return f.Delete(at)
	}
	source, notes := f.syntax.source(from.text, at)
	if source == nil {
		return f.Set(at, want.Any)
	}
	text := f.text
	for _, note := range notes { // its removal left them on lines of their own
		text = withoutLine(text, note)
	}
	return f.put(text, at, source, want)
}

func (f *File) put(text []byte, at Path, source []byte, want Value) error {
	if reflect.DeepEqual(f.Get(at...), want) {
		return nil
	}
	if want.Any == nil {
		return f.accept(at, f.syntax.remove(text, at), want, nil)
	}
	text, err := f.syntax.set(text, at, source)
	return f.accept(at, text, want, err)
}

// Append adds a string to the list at a path, unless it is there.
func (f *File) Append(at Path, item string) error {
	list, isList := f.Get(at...).Any.([]any)
	if slices.Contains(list, any(item)) {
		return nil
	}
	want := append(slices.Clone(list), item)
	switch {
	case !isList && f.Get(at...).Any != nil:
		return fmt.Errorf("%s: %s: must be a list", f.Path, strings.Join(at, "."))
	case !isList || f.IsTOML():
		return f.Set(at, want)
	}
	return f.accept(at, jsonSyntax{}.appendItem(f.text, at, item), Value{want}, nil)
}

// Withdraw takes a string out of the list at a path.
func (f *File) Withdraw(at Path, item string) error {
	list, _ := f.Get(at...).Any.([]any)
	i := slices.Index(list, any(item))
	if i < 0 {
		return nil
	}
	want := slices.Delete(slices.Clone(list), i, i+1)
	if f.IsTOML() {
		return f.Set(at, want)
	}
	return f.accept(at, jsonSyntax{}.removeItem(f.text, at, i), Value{want}, nil)
}

// accept takes new text only if it reads back as the old with that one change.
func (f *File) accept(at Path, text []byte, want Value, err error) error {
	var got Value
	if err == nil {
		got, err = f.read(text)
	}
	if err != nil || !reflect.DeepEqual(got.Get(at...), want) || !reflect.DeepEqual(without(got.Any, at), without(f.value.Any, at)) {
		return errors.Join(fmt.Errorf("%s: cannot change %s in the way that the file is written; look for a key that stands twice, or holds no object", f.Path, strings.Join(at, ".")), err)
	}
	f.text, f.value = text, got
	if !slices.ContainsFunc(f.Edited, at.within) {
		f.Edited = append(f.Edited, at)
	}
	return nil
}

// without returns a copy of a value that lacks a path, and the objects that held nothing else.
func without(value any, at Path) any {
	object, ok := value.(map[string]any)
	if len(at) == 0 {
		return nil
	} else if !ok {
		return value
	}
	object = maps.Clone(object)
	object[at[0]] = without(object[at[0]], at[1:])
	if object[at[0]] == nil {
		delete(object, at[0])
	}
	if len(object) == 0 {
		return nil
	}
	return object
}

func withoutLine(text, content []byte) []byte {
	start := 0
	for line := range bytes.Lines(text) {
		if bytes.Equal(bytes.TrimSpace(line), content) {
			return slices.Concat(text[:start], text[start+len(line):])
		}
		start += len(line)
	}
	return text
}

// inLineEndingsOf gives new text the line endings of a file.
func inLineEndingsOf(file []byte, text string) []byte {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if bytes.Contains(file, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text)
}
