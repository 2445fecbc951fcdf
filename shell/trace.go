package shell

import (
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
)

// trace prints a line for set -x.
func (r *runner) trace(text string) {
	r.options[optXTrace] = false
	status, substituted := r.status, r.substituted
	prompt := r.value("PS4")
	r.attempt(func() { prompt = r.expandPrompt(prompt) })
	r.options[optXTrace], r.status, r.substituted = true, status, substituted
	var line []byte
	for range r.traceDepth {
		line = append(line, prompt[:r.charLength(prompt)]...)
	}
	fd, ok := parseInteger(r.value("BASH_XTRACEFD"))
	if !ok || r.fd(int(fd)) == nil {
		fd = 2
	}
	_, _ = r.fd(int(fd)).Write(r.ctx, append(line, prompt+text+"\n"...))
}

// traceCommand shows each NAME=(…) among the arguments on a line before the command.
func (r *runner) traceCommand(args []string) {
	words := make([]string, len(args))
	for i, arg := range args {
		if entries, isArray := r.arrays[len(args)-i]; isArray {
			r.trace(arg + tracedEntries(entries))
			arg = strings.TrimRight(arg, "+=")
		}
		words[i] = escape.Traced(arg)
	}
	r.trace(strings.Join(words, " "))
}

func tracedEntries(entries []arrayEntry) string {
	words := make([]string, len(entries))
	for i, e := range entries {
		words[i] = escape.Single(e.value)
		if e.appends {
			words[i] = "[" + escape.Single(e.key) + "]+=" + words[i]
		} else if e.keyed {
			words[i] = "[" + escape.Single(e.key) + "]=" + words[i]
		}
	}
	return "(" + strings.Join(words, " ") + ")"
}

// traceAssignment takes the text up to and with the "=", and the value.
func (r *runner) traceAssignment(target, value string) {
	if value != "" {
		value = escape.Traced(value)
	}
	r.trace(target + value)
}
