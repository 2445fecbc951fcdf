package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A Question asks a person about one call.
type Question struct {
	ID        string          // the run's id and a random part; never used again
	Tool      string          // SERVER.TOOL
	Arguments json.RawMessage // what will be sent, with no redaction
}

// An Answer is the person's reply to a [Question].
type Answer int

// The answers. The zero Answer refuses.
const (
	Refuse       Answer = iota
	AllowOnce           // this call
	AllowForRun         // this tool, for the rest of the run; deny rules still hold
	RefuseAndEnd        // this call is not sent, and the run ends with status 126
)

// ErrEnded is why a run ends after [RefuseAndEnd].
var ErrEnded = errors.New("the person refused the call, and ended the run")

// Text returns what the person reads: the tool, then all of its arguments as
// JSON. Characters that could hide or reorder text appear as \u escapes.
func (q Question) Text() string {
	if text := q.patchText(); text != "" {
		return text
	}
	var arguments bytes.Buffer
	const worthIndenting = 64 << 10 // deep JSON grows a hundredfold
	if len(q.Arguments) > worthIndenting || json.Indent(&arguments, q.Arguments, "", "  ") != nil {
		return visible(q.Tool+" "+string(q.Arguments), "")
	}
	return visible(q.Tool, "") + " " + visible(arguments.String(), "\n")
}

// VisibleLines escapes the characters that could hide or reorder text, and keeps lines and tabs.
func VisibleLines(text string) string { return visible(text, "\n\t") }

// visible escapes those characters, but for the kept ones.
func visible(text, kept string) string {
	const brailleBlank = 0x2800
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(kept, r) || unicode.IsPrint(r) && (r < 0x80 || r != brailleBlank &&
			!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
