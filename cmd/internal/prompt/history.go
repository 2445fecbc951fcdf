package prompt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"
)

// lineBreak stands for a newline in the editor, which holds one line. Its no-break
// space sets it apart from an arrow that somebody typed.
const lineBreak = "↵\u00a0"

func fold(command string) string { return strings.ReplaceAll(command, "\n", lineBreak) }
func unfold(line string) string  { return strings.ReplaceAll(line, lineBreak, "\n") }

// A history holds whole commands, one a line. Each is added to the file at once, so
// that none is lost to a closed window or to a second prompt.
type history struct {
	path   string // empty once it has failed
	editor *liner.State
}

func loadHistory(path string, editor *liner.State) *history {
	h := &history{path: path, editor: editor}
	text, _ := os.ReadFile(path)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range lines {
		editor.AppendHistory(line)
	}
	if len(lines) > 2*liner.HistoryLimit {
		h.write(os.O_TRUNC, strings.Join(lines[len(lines)-liner.HistoryLimit:], "\n"))
	}
	return h
}

// add skips a command that starts with a space, which is how a person keeps a password out.
func (h *history) add(command string) {
	if strings.TrimSpace(command) == "" || command[0] == ' ' {
		return
	}
	line := fold(strings.TrimSuffix(command, "\n"))
	h.editor.AppendHistory(line)
	h.write(os.O_APPEND, line)
}

func (h *history) write(mode int, lines string) {
	if h.path == "" {
		return
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, lines)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "toolpipe: the history will not be saved: %v\n", err)
		h.path = ""
	}
}

func (h *history) print() {
	var text strings.Builder
	_, _ = h.editor.WriteHistory(&text)
	fmt.Print(unfold(text.String()))
}
