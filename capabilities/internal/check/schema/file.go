package schema

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// FileKeyword marks the schema of a value that may be a file: an object with "filename", and
// "text" or "base64". Where it is "named", --NAME-file always makes one; where it is "bytes",
// only of a file that a string cannot carry.
const FileKeyword = "x-toolpipe-file"

func (s set) fileForm() string {
	for _, n := range slices.Concat(s.variants(), s.item(0).variants()) {
		if form := n.raw.Get(FileKeyword).TextOf(jsontree.String); form != "" {
			return form
		}
	}
	return ""
}

// fileSuffix returns the ending of the flag for a value that can only be a file.
func (s set) fileSuffix() string {
	if s.fileForm() == "named" {
		return "-file"
	}
	return ""
}

var fileName = lazy.Regexp(`^@\S{1,255}$|^\S{1,255}\.\w{1,8}$`)

// namesFile reports whether the text for a body that may be a file is only the name of one.
func (p *lineParser) namesFile(s set, text string) bool {
	if s.fileForm() != "bytes" || !fileName().MatchString(text) {
		return false
	}
	_, err := p.read(strings.TrimPrefix(text, "@"))
	return err == nil
}

// fileText returns what a file gives to a flag.
func (s set) fileText(name string, content []byte) string {
	form, text, key := s.fileForm(), string(content), "text"
	switch {
	case form == "", form == "bytes" && utf8.Valid(content) && !isFileText(text):
		return text
	case !utf8.Valid(content):
		text, key = base64.StdEncoding.EncodeToString(content), "base64"
	}
	name = path.Base(name)
	if name == "-" {
		name = ""
	}
	file := &jsontree.Value{Kind: jsontree.Object}
	file.Set("filename", &jsontree.Value{Kind: jsontree.String, Text: strings.ToValidUTF8(name, "_")})
	file.Set(key, &jsontree.Value{Kind: jsontree.String, Text: text})
	return string(file.JSON())
}

// isFileText tells such an object from a file's content that is JSON, which must stay as it is.
func isFileText(text string) bool {
	if !strings.HasPrefix(strings.Join(strings.Fields(text[:min(len(text), 32)]), ""), `{"filename":`) {
		return false
	}
	file, err := jsontree.Parse([]byte(text))
	return err == nil && len(file.Keys) == 2 && (file.Keys[1] == "text" || file.Keys[1] == "base64")
}
