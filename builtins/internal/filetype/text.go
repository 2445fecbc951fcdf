package filetype

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

// textSample is how much of a text decides its encoding and its kind.
const textSample = 64 << 10

type encoding struct {
	name, charset string
	text          string // the start of the file, decoded
}

func readText(data []byte) (encoding, bool) {
	start := data[:min(len(data), textSample)]
	if e, ok := readUTF16(start); ok {
		return e, true
	}
	text, highest, lowestHigh := string(start), byte(0), byte(0xff)
	for _, b := range start {
		if isControl(rune(b)) {
			return encoding{}, false
		}
		highest = max(highest, b)
		if b >= utf8.RuneSelf {
			lowestHigh = min(lowestHigh, b)
		}
	}
	for cut := 0; len(data) > len(start) && cut < utf8.UTFMax && !utf8.ValidString(text); cut++ {
		text = text[:len(text)-1]
	}
	switch unmarked, marked := strings.CutPrefix(text, "\ufeff"); {
	case highest < utf8.RuneSelf:
		return encoding{"ASCII", "us-ascii", text}, true
	case utf8.ValidString(text) && marked:
		return encoding{"Unicode text, UTF-8 (with BOM)", "utf-8", unmarked}, true
	case utf8.ValidString(text):
		return encoding{"Unicode text, UTF-8", "utf-8", text}, true
	case lowestHigh >= 0xa0:
		return encoding{"ISO-8859", "iso-8859-1", text}, true
	}
	return encoding{"Non-ISO extended-ASCII", "unknown-8bit", text}, true
}

// isControl reports whether a character has no place in text.
func isControl(r rune) bool { return r < '\a' || '\r' < r && r < ' ' && r != '\x1b' || r == '\x7f' }

func readUTF16(data []byte) (encoding, bool) {
	e, order := encoding{name: "Unicode text, UTF-16, little-endian", charset: "utf-16le"}, binary.ByteOrder(binary.LittleEndian)
	if bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		e, order = encoding{name: "Unicode text, UTF-16, big-endian", charset: "utf-16be"}, binary.BigEndian
	} else if !bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		return e, false
	}
	var units []uint16
	for at := 2; at+1 < len(data); at += 2 {
		units = append(units, order.Uint16(data[at:]))
	}
	e.text = string(utf16.Decode(units))
	return e, !strings.ContainsFunc(e.text, isControl)
}

func identifyText(data []byte, e encoding) Type {
	switch values := countJSON(data); {
	case values == 1:
		return Type{"JSON text data", "application/json", e.charset}
	case values > 1:
		return Type{"New Line Delimited JSON text data", "application/x-ndjson", e.charset}
	case isCSV(e.text):
		return Type{"CSV text", "text/csv", e.charset}
	case strings.HasPrefix(e.text, "<svg") || strings.HasPrefix(e.text, "<?xml") && strings.Contains(e.text, "<svg"):
		return Type{"SVG Scalable Vector Graphics image", "image/svg+xml", e.charset}
	case strings.HasPrefix(e.text, "-----BEGIN CERTIFICATE-----"):
		return Type{"PEM certificate", "text/plain", e.charset}
	}
	l := identifyLanguage(e.text)
	description := e.name + " text" + l.after + remarks(e.text)
	if l == perl {
		description = "Perl script text executable"
	} else if l.name != "" {
		description = l.name + ", " + description
	}
	return Type{description, l.mime, e.charset}
}

// countJSON returns 1 for one object or array, 2 for more, and 0 for anything else.
func countJSON(data []byte) int {
	data = bytes.TrimSpace(data)
	if len(data) == 0 || data[0] != '{' && data[0] != '[' {
		return 0
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	var value json.RawMessage
	switch {
	case decoder.Decode(&value) != nil:
	case decoder.InputOffset() == int64(len(data)):
		return 1
	case decoder.Decode(&value) == nil && value[0] == data[0]:
		return 2
	}
	return 0
}

// isCSV reports whether the first lines, at least three, all have the same number of commas.
func isCSV(text string) bool {
	const enough = 10
	var rows, commas, want int
	quoted := false
	for i := 0; i < len(text) && rows < enough; i++ {
		switch {
		case text[i] == '"':
			quoted = !quoted
		case quoted:
		case text[i] == ',':
			commas++
		case text[i] == '\n':
			want = cmp.Or(want, commas)
			if commas == 0 || commas != want {
				return false
			}
			rows, commas = rows+1, 0
		}
	}
	return rows > 2
}

func remarks(text string) (notes string) {
	const longLine = 300
	longest := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		longest = max(longest, utf8.RuneCountInString(line))
	}
	if longest > longLine {
		notes += fmt.Sprintf(", with very long lines (%d)", longest)
	}
	var ends []string
	crlf := strings.Count(text, "\r\n")
	for i, count := range [...]int{crlf, strings.Count(text, "\r") - crlf, strings.Count(text, "\n") - crlf} {
		if count > 0 {
			ends = append(ends, [...]string{"CRLF", "CR", "LF"}[i])
		}
	}
	if kinds := cmp.Or(strings.Join(ends, ", "), "no"); kinds != "LF" {
		notes += ", with " + kinds + " line terminators"
	}
	if strings.Contains(text, "\x1b") {
		notes += ", with escape sequences"
	}
	if strings.Contains(text, "\b") {
		notes += ", with overstriking"
	}
	return notes
}

type language struct{ name, after, mime string }

const executable = " executable"

var (
	python = language{"Python script", executable, "text/x-script.python"}
	perl   = language{"Perl script", executable, "text/x-perl"}
)

// signs are patterns that give a language away, in the order in which they are tried.
var signs = []struct {
	pattern string
	language
}{
	{`\A#! ?(/usr)?/bin/sh\b`, language{"POSIX shell script", executable, "text/x-shellscript"}},
	{`\A#!.*\bbash\b`, language{"Bourne-Again shell script", executable, "text/x-shellscript"}},
	{`\A#!.*\bzsh\b`, language{"Paul Falstad's zsh script", executable, "text/x-shellscript"}},
	{`\A#!.*\bpython`, python},
	{`\A#!.*\bnode\b`, language{"Node.js script executable", "", "application/javascript"}},
	{`\A#!.*\bperl\b`, perl},
	{`\A#!.*\bruby\b`, language{"Ruby script", executable, "text/x-ruby"}},
	{`\A#!.*/awk\b`, language{"awk script", executable, "text/x-awk"}},
	{`\A#! ?/`, language{"", executable, "text/plain"}},
	{`\A<\?php`, language{"PHP script", "", "text/x-php"}},
	{`\A<\?xml version=.1\.0`, language{"XML 1.0 document", "", "text/xml"}},
	{`(?i)\A[\s\S]{0,1000}<(!doctype html|html[ >]|head>|title>)`, language{"HTML document", "", "text/html"}},
	{`\Adiff `, language{"diff output", "", "text/x-diff"}},
	{`\A--- .*\n\+\+\+ .*\n@@`, language{"unified diff output", "", "text/x-diff"}},
	{`(?m)\A"""|^from [\w.]+ import |^\s*def \w+\(.*\):$|^class \w+(\(.*\))?:$|^if __name__ ==`, python},
	{`(?m)^(import|export) .* from ["']|^(const|let|var) .*= require\(["']|^["']use strict["']`, language{"JavaScript source", "", "application/javascript"}},
	{`(?m)^#include ?[<"]`, language{"C source", "", "text/x-c"}},
}

func identifyLanguage(text string) language {
	for _, sign := range signs {
		pattern, err := regex.Compile(sign.pattern, regex.Options{Syntax: regex.Perl})
		if err != nil {
			panic(err)
		}
		if found, _ := pattern.MatchString(text[:min(len(text), 8<<10)]); !found {
			continue
		}
		if sign.name == "" {
			line, _, _ := strings.Cut(text[2:], "\n")
			sign.name = "a " + strings.TrimPrefix(strings.TrimSpace(line), "/usr/bin/env ") + " script"
		}
		return sign.language
	}
	return language{mime: "text/plain"}
}
