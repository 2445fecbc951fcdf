package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

const standsTwice = "this key stands twice; merge the two"

// A document is a config file as JSON, which can say where each value stood.
type document struct {
	path string
	file *settings.File
	text []byte       // standard JSON, on the lines of the file unless that is TOML
	root hujson.Value // of text
}

func readDocument(path string) (*document, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	file, err := settings.Parse(path, raw)
	if err != nil {
		return nil, err
	}
	return documentOf(file)
}

func documentOf(file *settings.File) (doc *document, err error) {
	doc = &document{path: file.Path, file: file, text: file.JSON()}
	if doc.root, err = hujson.Parse(doc.text); err != nil {
		return nil, err
	}
	var object map[string]jsontext.Value
	if err := doc.decode("", &object, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, err
	}
	return doc, doc.checkSectionsStandOnce()
}

// checkSectionsStandOnce leaves another client's own settings to that client.
func (d *document) checkSectionsStandOnce() error {
	keys := d.keys("")
	for i, key := range keys {
		if isRead(key) && slices.Index(keys, key) < i {
			return d.errorAt(pointer(key), standsTwice)
		}
	}
	return nil
}

// pointer makes a JSON pointer.
func pointer(keys ...string) string {
	var p jsontext.Pointer
	for _, key := range keys {
		p = p.AppendToken(key)
	}
	return string(p)
}

func (d *document) errorAt(at string, format string, args ...any) error {
	place := d.path
	if value := d.root.Find(at); value != nil && !d.file.IsTOML() {
		place += fmt.Sprintf(":%d", 1+bytes.Count(d.text[:min(value.StartOffset, len(d.text))], []byte("\n")))
	}
	if at != "" {
		place += ": " + strings.Join(slices.Collect(jsontext.Pointer(at).Tokens()), ".")
	}
	return fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
}

// keys returns the keys of the object at a pointer, in the file's order.
func (d *document) keys(at string) []string {
	var keys []string
	if value := d.root.Find(at); value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			for _, member := range object.Members {
				keys = append(keys, member.Name.Value.(hujson.Literal).String())
			}
		}
	}
	return keys
}

// decode fills target from the value at a pointer, if there is one.
func (d *document) decode(at string, target any, options ...json.Options) error {
	value := d.root.Find(at)
	if value == nil {
		return nil
	}
	err := json.Unmarshal(value.Pack(), target, options...)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return d.errorAt(at+string(wrong.JSONPointer), "%s", explain(wrong))
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return d.errorAt(at+string(broken.JSONPointer), standsTwice)
		}
		return d.errorAt(at+string(broken.JSONPointer), "%v; save the file as UTF-8", broken.Err)
	}
	return err
}

// decodeOwn fills the fields of a struct from the top-level keys, and refuses keys
// that it does not know inside them.
func (d *document) decodeOwn(target any) error {
	fields := reflect.ValueOf(target).Elem()
	ours := keysOf(fields.Type())
	if err := d.checkKeys("", slices.Concat(ours, serverSections)); err != nil {
		return err
	}
	for i, key := range ours {
		if err := d.decode(pointer(key), fields.Field(i).Addr().Interface(), json.RejectUnknownMembers(true)); err != nil {
			return err
		}
	}
	return nil
}

func explain(wrong *json.SemanticError) string {
	if errors.Is(wrong.Err, json.ErrUnknownName) {
		known := keysOf(wrong.GoType)
		if meant := nearMiss(wrong.JSONPointer.LastToken(), known); meant != "" {
			return fmt.Sprintf("unknown key; did you mean %q?", meant)
		}
		return "unknown key; the keys here are " + strings.Join(known, ", ")
	}
	kinds := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number",
		reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
	}
	if wrong.GoType == nil || wrong.Err != nil && reflect.PointerTo(wrong.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return fmt.Sprint(wrong.Err)
	}
	return "must be " + kinds[wrong.GoType.Kind()]
}
