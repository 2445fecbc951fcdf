package jq

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var textNatives = map[string]native{
	"tostring/0":       plain(func(v value) (value, error) { return toText(v), nil }),
	"tojson/0":         plain(func(v value) (value, error) { return jsonval.Text(v), nil }),
	"fromjson/0":       plain(fromJSON),
	"tonumber/0":       plain(toNumber),
	"toboolean/0":      plain(toBoolean),
	"format/1":         with1(format),
	"utf8bytelength/0": plain(byteLength),
	"startswith/1":     onTexts(startsWithProblem, strings.HasPrefix),
	"endswith/1":       onTexts(endsWithProblem, strings.HasSuffix),
	"ltrimstr/1":       onTexts(startsWithProblem, strings.TrimPrefix),
	"rtrimstr/1":       onTexts(endsWithProblem, strings.TrimSuffix),
	"split/1":          onTexts("split input and separator must be strings", splitText),
	"trim/0":           onText(trimProblem, strings.TrimSpace),
	"ltrim/0":          onText(trimProblem, func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }),
	"rtrim/0":          onText(trimProblem, func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }),
	"ascii_downcase/0": onText(explodeProblem, func(s string) string { return swapCase(s, 'A', 'Z') }),
	"ascii_upcase/0":   onText(explodeProblem, func(s string) string { return swapCase(s, 'a', 'z') }),
	"explode/0":        onText(explodeProblem, explode),
	"implode/0":        plain(implode),
	"join/1":           with1(join),
}

const (
	startsWithProblem = "startswith() requires string inputs"
	endsWithProblem   = "endswith() requires string inputs"
	trimProblem       = "trim input must be a string"
	explodeProblem    = "explode input must be a string"
)

func onText[T any](problem string, f func(string) T) native {
	return plain(func(v value) (value, error) {
		if text, ok := v.(string); ok {
			return f(text), nil
		}
		return nil, &Error{problem}
	})
}

func onTexts[T any](problem string, f func(text, arg string) T) native {
	return with1(func(v, arg value) (value, error) {
		if text, arg, ok := both[string](v, arg); ok {
			return f(text, arg), nil
		}
		return nil, &Error{problem}
	})
}

func fromJSON(v value) (value, error) {
	text, ok := v.(string)
	if !ok {
		return nil, typeError(v, "only strings can be parsed")
	}
	parsed, err := jsonval.Parse(text)
	if err != nil {
		return nil, errorf("%s (while parsing '%s')", err, text)
	}
	return parsed, nil
}

func toNumber(v value) (value, error) {
	if text, ok := v.(string); ok {
		if number, ok := jsonval.ParseNumber([]byte(text)); ok {
			return number, nil
		}
	} else if jsonval.KindOf(v) == jsonval.KindNumber {
		return v, nil
	}
	return nil, typeError(v, "cannot be parsed as a number")
}

func toBoolean(v value) (value, error) {
	switch v {
	case true, "true":
		return true, nil
	case false, "false":
		return false, nil
	}
	return nil, typeError(v, "cannot be parsed as a boolean")
}

func byteLength(v value) (value, error) {
	if text, ok := v.(string); ok {
		return jsonval.Int(len(text)), nil
	}
	return nil, typeError(v, "only strings have UTF-8 byte length")
}

func splitText(text, separator string) *array {
	if text == "" {
		return jsonval.NewArray()
	}
	return jsonval.Strings(strings.Split(text, separator))
}

func swapCase(text string, first, last byte) string {
	out := []byte(text)
	for i, c := range out {
		if first <= c && c <= last {
			out[i] ^= 'a' - 'A'
		}
	}
	return string(out)
}

func explode(text string) *array {
	points := make([]value, 0, utf8.RuneCountInString(text))
	for _, r := range text {
		points = append(points, jsonval.Int(int(r)))
	}
	return jsonval.NewArray(points...)
}

func implode(v value) (value, error) {
	points, ok := v.(*array)
	if !ok {
		return nil, errorf("implode input must be an array")
	}
	var out strings.Builder
	for _, point := range points.Items() {
		f, ok := jsonval.Float(point)
		if !ok || math.IsNaN(f) {
			return nil, typeError(point, "can't be imploded, unicode codepoint needs to be numeric")
		}
		out.WriteRune(rune(max(-1, min(f, unicode.MaxRune+1))))
	}
	return out.String(), nil
}

func join(v, separator value) (value, error) {
	items, err := members(v)
	if err != nil {
		return nil, err
	}
	between, isText := separator.(string)
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			if !isText && separator != nil {
				return nil, pairError(out.String(), separator, "cannot be added")
			}
			out.WriteString(between)
		}
		if isContainer(item) {
			return nil, pairError(out.String(), item, "cannot be added")
		} else if item != nil {
			out.WriteString(toText(item))
		}
	}
	return out.String(), nil
}

// substringOffsets counts in code points, and finds overlapping matches too.
func substringOffsets(text, part string) *array {
	var offsets []value
	for passed := 0; part != ""; passed++ {
		at := strings.Index(text, part)
		if at < 0 {
			break
		}
		passed += utf8.RuneCountInString(text[:at])
		offsets = append(offsets, jsonval.Int(passed))
		text = text[at+runeOffset(part, 1):]
	}
	return jsonval.NewArray(offsets...)
}
