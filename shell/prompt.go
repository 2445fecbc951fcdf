package shell

import (
	"cmp"
	"path"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// expandPrompt decodes a prompt's escapes, and then expands it.
func (r *runner) expandPrompt(prompt string) string {
	special := ""
	if r.options[optPromptVars] {
		special = "\\$`"
	}
	var text []byte
	for prompt != "" {
		if prompt[0] != '\\' || len(prompt) == 1 {
			text, prompt = append(text, prompt[0]), prompt[1:]
		} else if layout, found := strings.CutPrefix(prompt, `\D{`); found {
			layout, prompt, _ = strings.Cut(layout, "}")
			text = append(text, escape.Chars(r.formatNow(cmp.Or(layout, "%X")), special)...)
		} else if meaning, known := r.promptEscape(prompt[1]); known {
			text, prompt = append(text, escape.Chars(meaning, special)...), prompt[2:]
		} else if strings.IndexByte(`aenr\01234567`, prompt[1]) >= 0 {
			text, prompt = escape.DecodeOne(text, prompt, escape.ANSIC)
		} else {
			text, prompt = append(text, prompt[:2]...), prompt[2:]
		}
	}
	if !r.options[optPromptVars] {
		return string(text)
	}
	return r.expandString(tree.ParseDocument(string(text)))
}

func (r *runner) promptEscape(c byte) (meaning string, known bool) {
	layouts := map[byte]string{'d': "%a %b %d", 't': "%T", 'T': "%I:%M:%S", '@': "%I:%M %p", 'A': "%H:%M"}
	if layout := layouts[c]; layout != "" {
		return r.formatNow(layout), true
	}
	folder := r.abbreviate(r.pwd)
	meaning, known = map[byte]string{
		'u': user, 'h': hostname, 'H': hostname, 's': path.Base(r.name), 'v': "5.2", 'V': "5.2.15",
		'w': folder, 'W': path.Base(folder), '$': "$", '[': "", ']': "", 'j': "0", 'l': "tty", '!': "1", '#': "1",
	}[c]
	return meaning, known
}

func (r *runner) formatNow(layout string) string {
	return dates.Format(dates.Now(r.vars.Getenv), layout)
}
