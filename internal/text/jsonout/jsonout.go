// Package jsonout turns what a tool or a command printed into one JSON value.
package jsonout

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Value returns text on one line if it is a JSON object or array, or exactly a number,
// true, false or null. All else, and with raw everything, becomes a string of the same bytes.
func Value(text []byte, raw bool) []byte {
	var compact bytes.Buffer
	if !raw && json.Compact(&compact, text) == nil {
		first := compact.Bytes()[0]
		if first == '{' || first == '[' || first != '"' && compact.Len() == len(text) {
			return compact.Bytes()
		}
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return quoted
}
