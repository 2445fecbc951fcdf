package redact

import (
	"cmp"
	"html"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// MapStrings passes each string of valid JSON, keys too, through change. All other
// bytes stay as they are.
func MapStrings(text string, change func(string) string) string {
	var out []byte
	copied := 0
	for start := 0; start < len(text); start++ {
		if text[start] != '"' {
			continue
		}
		end, escaped := start+1, false
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end, escaped = end+1, true
			}
		}
		if end >= len(text) {
			break
		}
		value := text[start+1 : end]
		if escaped {
			unquoted, _ := jsontext.AppendUnquote(nil, text[start:end+1]) // a bad character becomes U+FFFD
			value = string(unquoted)
		}
		if changed := change(value); changed != value {
			out, _ = jsontext.AppendQuote(append(out, text[copied:start]...), changed)
			copied = end + 1
		}
		start = end
	}
	if out == nil {
		return text
	}
	return string(append(out, text[copied:]...))
}

// isJSON reports whether text is objects, arrays or strings in JSON: one, or one a line.
func isJSON(text string) bool {
	valid := func(text string) bool {
		text = strings.TrimSpace(text)
		return text == "" || strings.IndexByte(`{["`, text[0]) >= 0 &&
			jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	if valid(text) {
		return true
	}
	for line := range strings.Lines(text) {
		if !valid(line) {
			return false
		}
	}
	return true
}

var escape = lazy.Regexp(`^(?:\\{1,8}(?:u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[nrt/])|%[[:xdigit:]]{2}|&#x?[[:xdigit:]]{1,6};|&(?:commat|plus|period|nbsp);)`)

// A view is a text with its backslash, percent and HTML escapes undone.
type view struct {
	text   string
	shifts []shift
}

// A shift pairs the ends of one escape in the view and in the original.
type shift struct{ view, original int }

func unescapedView(text string) view {
	var v view
	var out []byte
	copied := 0
	for i := 0; ; {
		next := strings.IndexAny(text[i:], `\%&`)
		if next < 0 {
			break
		}
		i += next
		found := escape().FindString(text[i:min(len(text), i+16)])
		if found != "" {
			out = append(append(out, text[copied:i]...), unescape(found)...)
			copied = i + len(found)
			v.shifts = append(v.shifts, shift{len(out), copied})
		}
		i += max(1, len(found))
	}
	if v.shifts != nil {
		v.text = string(append(out, text[copied:]...))
	}
	return v
}

func unescape(escape string) string {
	switch escape[0] {
	case '&':
		return html.UnescapeString(escape)
	case '%':
		escape = `\x` + escape[1:]
	}
	escape = strings.TrimLeft(escape, `\`)
	if plain, err := strconv.Unquote(`"\` + escape + `"`); err == nil {
		return plain
	}
	return escape
}

// original turns an offset in the view into one in the text that it was made from.
func (v view) original(offset int) int {
	after, _ := slices.BinarySearchFunc(v.shifts, offset+1, func(s shift, offset int) int { return cmp.Compare(s.view, offset) })
	if after == 0 {
		return offset
	}
	last := v.shifts[after-1]
	return last.original + offset - last.view
}
