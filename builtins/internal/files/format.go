package files

import (
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

// CutSpec reads the flags, width and precision that follow a % in a format.
func CutSpec(text string) (spec cformat.Spec, rest string) {
	for text != "" && spec.SetFlag(text[0]) {
		text = text[1:]
	}
	spec.Precision = -1
	if spec.Width, text = cformat.Count(text); strings.HasPrefix(text, ".") {
		spec.Precision, text = cformat.Count(text[1:])
	}
	return spec, text
}

// CutEscape reads what follows a backslash: a letter such as n, a backslash, or octal digits.
func CutEscape(text string) (char byte, rest string, ok bool) {
	if text == "" {
		return 0, "", false
	}
	if at := strings.IndexByte(`abtnvfr\`, text[0]); at >= 0 {
		return "\a\b\t\n\v\f\r\\"[at], text[1:], true
	}
	digits := 0
	for ; digits < min(len(text), 3) && '0' <= text[digits] && text[digits] <= '7'; digits++ {
		char = char<<3 | (text[digits] - '0')
	}
	return char, text[digits:], digits > 0
}

// AppendNumber appends n by one of the verbs d, u, o and x.
func AppendNumber(to []byte, spec cformat.Spec, verb byte, n int64) []byte {
	base := 10
	switch spec.Verb = verb; verb {
	case 'o':
		base = 8
	case 'x':
		base = 16
	}
	return spec.AppendInteger(to, n < 0, strconv.AppendInt(nil, max(n, -n), base))
}
