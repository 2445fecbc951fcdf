package upstream

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	// An uncaught error stands above its stack in Node, Java and Go, and below it in Python.
	uncaught   = lazy.Regexp(`^[\s|]*(?:(?:Exception in thread ".*" |Caused by: )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?|panic|fatal error): |^thread '.*panicked at`)
	complaint  = lazy.Regexp(`(?i)\b(?:error|err!|fatal|failed|cannot|not found|missing|required)\b`)
	stackFrame = lazy.Regexp(`^\s+at |^[\s|]+File "|^Traceback |^goroutine \d|^Require stack:|^Node\.js v|^stack backtrace:|^\s+\+-`)
)

// withStderr adds what a child wrote there about its failure.
func (s *session) withStderr(err error) error {
	if s.child == nil {
		return err
	}
	// Masking comes first, so that no cut leaves half a credential.
	lines := errorLines(strings.ToValidUTF8(s.server.secrets.Message(s.child.Stderr()), ""))
	if len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w; its stderr says: %s", err, strings.Join(lines, "\n  "))
}

// errorLines returns the last uncaught error, or else the first complaint near the end, or else
// the end. A few lines go with it, up to a stack.
func errorLines(stderr string) (shown []string) {
	const most, near, far, width = 5, 12, 150, 400
	lines := strings.FieldsFunc(stderr, func(r rune) bool { return r == '\n' || r == '\r' })
	start := -1
	for i := max(0, len(lines)-far); i < len(lines); i++ {
		if uncaught().MatchString(lines[i]) {
			start = i
		}
	}
	if start < 0 {
		lines = slices.DeleteFunc(lines, stackFrame().MatchString)
		lines = lines[max(0, len(lines)-near):]
		start = slices.IndexFunc(lines, complaint().MatchString)
	}
	if start < 0 {
		start = max(0, len(lines)-most)
	}
	for _, line := range lines[start:min(start+most, len(lines))] {
		if stackFrame().MatchString(line) {
			break
		}
		shown = append(shown, spelling.Clip(strings.Trim(line, " \t|"), width))
	}
	return shown
}
