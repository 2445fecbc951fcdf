package jq

import (
	"encoding/base64"
	"math"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var (
	htmlEscapes  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&apos;", `"`, "&quot;", "\x00", `\0`)
	csvEscapes   = strings.NewReplacer(`"`, `""`, "\x00", `\0`)
	tsvEscapes   = strings.NewReplacer("\t", `\t`, "\r", `\r`, "\n", `\n`, `\`, `\\`, "\x00", `\0`)
	shellEscapes = strings.NewReplacer("'", `'\''`, "\x00", `\0`)
)

// formatter is a filter such as @csv.
func formatter(name string) *node {
	var bare value = name[1:]
	return pure(func(v value) (value, error) { return format(v, bare) })
}

func format(v, name value) (value, error) {
	switch name {
	case "text":
		return toText(v), nil
	case "json":
		return jsonval.Text(v), nil
	case "csv":
		return row(v, "csv", ",", `"`, csvEscapes)
	case "tsv":
		return row(v, "tsv", "\t", "", tsvEscapes)
	case "sh":
		return shellWords(v)
	case "html":
		return htmlEscapes.Replace(toText(v)), nil
	case "uri":
		return strings.ReplaceAll(url.QueryEscape(toText(v)), "+", "%20"), nil
	case "urid":
		if text, err := url.PathUnescape(toText(v)); err == nil && utf8.ValidString(text) {
			return text, nil
		}
		return nil, typeError(toText(v), "is not a valid uri encoding")
	case "base64":
		return base64.StdEncoding.EncodeToString([]byte(toText(v))), nil
	case "base64d":
		return decodeBase64(toText(v))
	}
	if text, ok := name.(string); ok {
		return nil, errorf("%s is not a valid format", text)
	}
	return nil, typeError(name, "is not a valid format")
}

func row(v value, name, separator, quote string, escapes *strings.Replacer) (value, error) {
	cells, ok := v.(*array)
	if !ok {
		return nil, typeError(v, "cannot be "+name+"-formatted, only array")
	}
	out := make([]byte, 0, 128)
	for i, cell := range cells.Items() {
		if i > 0 {
			out = append(out, separator...)
		}
		if text, ok := cell.(string); ok {
			out = append(append(append(out, quote...), escapes.Replace(text)...), quote...)
		} else if isContainer(cell) {
			return nil, typeError(cell, "is not valid in a csv row")
		} else if f, _ := jsonval.Float(cell); cell != nil && !math.IsNaN(f) {
			out = jsonval.Append(out, cell)
		}
	}
	return string(out), nil
}

func shellWords(v value) (value, error) {
	items := []value{v}
	if list, ok := v.(*array); ok {
		items = list.Items()
	}
	words := make([]string, len(items))
	for i, item := range items {
		if text, ok := item.(string); ok {
			words[i] = "'" + shellEscapes.Replace(text) + "'"
		} else if isContainer(item) {
			return nil, typeError(item, "can not be escaped for shell")
		} else {
			words[i] = jsonval.Text(item)
		}
	}
	return strings.Join(words, " "), nil
}

// decodeBase64 needs no padding, and stops at the first that it finds.
func decodeBase64(text string) (value, error) {
	digits, _, _ := strings.Cut(text, "=")
	spare := len(digits)%4 == 1
	if spare {
		digits += "A"
	}
	data, err := base64.RawStdEncoding.DecodeString(digits)
	switch {
	case err != nil || strings.ContainsAny(digits, "\r\n"):
		return nil, typeError(text, "is not valid base64 data")
	case spare:
		return nil, typeError(text, "trailing base64 byte found")
	}
	return jsonval.ValidText(string(data)), nil
}
