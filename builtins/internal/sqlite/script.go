package sqlite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
)

// A script is stdin or a file of .read.
type script struct {
	reader *lines.Reader
	line   int
}

func (sc *script) next() (string, bool) {
	line, ok := sc.reader.Next()
	sc.line++
	return strings.TrimSuffix(string(line), "\r"), ok
}

func (s *session) runScript(in io.Reader, name string) error {
	const maxDepth = 25
	if s.depth == maxDepth {
		return errors.New(".read is nested too deeply")
	}
	outer := s.script
	text, _ := search.FromBOM(bufio.NewReader(in))
	s.script = &script{reader: lines.NewReader(text, '\n')}
	s.depth++
	defer func() { s.script, s.depth = outer, s.depth-1 }()

	var pending statementText
	for !s.stopped() {
		line, more := s.script.next()
		if !pending.begun() {
			pending = statementText{where: strings.TrimSuffix(fmt.Sprintf("near line %d of %s", s.script.line, name), " of ")}
		}
		switch word := strings.ToLower(strings.TrimSpace(line)); {
		case !more:
			if pending.begun() && s.script.reader.Err() == nil {
				s.runCommand(pending.text.String(), pending.where)
			}
			return s.script.reader.Err()
		case !pending.begun() && strings.HasPrefix(line, "."):
			s.runCommand(line, pending.where)
			continue
		case !pending.begun() && strings.HasPrefix(line, "#"):
		case pending.closer == "" && (word == "go" || word == "/"):
			pending.add(";")
		default:
			pending.add(line)
		}
		if pending.complete() {
			s.runCommand(pending.text.String(), pending.where)
			pending = statementText{}
		} else if s.echo && !pending.begun() {
			s.out.WriteString(line + "\n")
		}
	}
	return nil
}

// statementText gathers lines until they end in a whole statement.
type statementText struct {
	text      strings.Builder
	where     string
	closer    string    // of the string, name or comment that is open
	words     int       // in the last statement
	last      [2]string // tokens
	inTrigger bool      // whose statements end in semicolons too
}

func (t *statementText) begun() bool    { return t.last[1] != "" || t.closer != "" }
func (t *statementText) complete() bool { return t.last[1] == ";" && t.words == 0 && t.closer == "" }

func (t *statementText) add(line string) {
	if t.text.Len() > 0 {
		t.text.WriteByte('\n')
	}
	t.text.WriteString(line)
	for line != "" {
		if t.closer != "" {
			var closed bool
			_, line, closed = strings.Cut(line, t.closer)
			if closed {
				t.closer = ""
			}
			continue
		}
		size := max(len(line)-len(strings.TrimLeftFunc(line, isWordChar)), 1)
		switch token := line[:size]; {
		case strings.HasPrefix(line, "--"):
			return
		case strings.HasPrefix(line, "/*"):
			t.closer, size = "*/", 2
		case token[0] > ' ':
			if strings.Contains("'\"`[", token) {
				t.closer = strings.Replace(token, "[", "]", 1)
			}
			t.see(token)
		}
		line = line[size:]
	}
}

func (t *statementText) see(token string) {
	is := strings.EqualFold
	t.words++
	switch {
	case token == ";" && (!t.inTrigger || t.last[0] == ";" && is(t.last[1], "end")):
		t.words, t.inTrigger = 0, false
	case t.words <= 4 && is(token, "trigger") && (is(t.last[1], "create") || is(t.last[0], "create")):
		t.inTrigger = true
	}
	t.last = [2]string{t.last[1], token}
}

func isWordChar(r rune) bool {
	return r == '_' || r >= 0x80 || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z'
}
