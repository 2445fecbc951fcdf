package shell

import (
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/printf"
)

// keepScratch keeps a buffer for the next builtin, unless it has grown large.
func (r *runner) keepScratch(buf []byte) {
	if cap(buf) <= 64<<10 {
		r.scratch = buf
	}
}

func runEcho(r *runner, args []string) int {
	newline, decodes := true, r.options[optXPGEcho]
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		for _, letter := range args[0][1:] {
			if letter == 'n' {
				newline = false
			} else {
				decodes = letter == 'e'
			}
		}
	}
	out, stopped := r.scratch[:0], false
	for i := 0; i < len(args) && !stopped; i++ {
		if i > 0 {
			out = append(out, ' ')
		}
		if decodes {
			out, stopped = escape.Decode(out, args[i], escape.Echo)
		} else {
			out = append(out, args[i]...)
		}
	}
	if newline && !stopped {
		out = append(out, '\n')
	}
	r.keepScratch(out)
	return r.write(out)
}

func runPrintf(r *runner, f flags, args []string) (status int) {
	if len(args) == 0 {
		return r.usage("printf [-v var] format [arguments]")
	}
	result := printf.Append(r.scratch[:0], args[0], args[1:], printfHost{r})
	r.keepScratch(result.Output)
	for _, message := range result.Messages {
		r.fail("%s", message)
	}
	if !f.has('v') {
		return max(r.write(result.Output), statusOf(!result.Failed))
	}
	text, _, _ := strings.Cut(string(result.Output), "\x00")
	if err := r.assignReference(f.values['v'], text); err != nil {
		r.failToAssign("printf", err)
		if isReference(f.values['v']) {
			return 1
		}
		return statusMisuse
	}
	return statusOf(!result.Failed)
}

type printfHost struct{ *runner }

func (h printfHost) Time(seconds int64) time.Time {
	now := dates.Now(h.vars.Getenv)
	switch seconds {
	case -1:
		return now
	case -2:
		return h.started.In(now.Location())
	}
	return time.Unix(seconds, 0).In(now.Location())
}

func (h printfHost) Count(name string, bytes int) error {
	if name == "" {
		return nil
	}
	return h.assignReference(name, strconv.Itoa(bytes))
}
