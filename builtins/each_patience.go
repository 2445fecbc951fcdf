package builtins

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// eachPatience holds --retry and --timeout, which the tools carry out.
type eachPatience struct {
	retries int
	timeout time.Duration
}

func (p *eachPatience) declare(f *command.Flags) {
	f.Int(&p.retries, "--retry=N", "repeat a read that fails, up to N times, after 0.25 s, 0.5 s and so on")
	f.Func("--timeout=DURATION", "give up a call that has had no answer for this long", cmdline.Into(&p.timeout, cmdline.Duration))
}

func (r *eachRun) checkPatience() error {
	if r.retries > 0 && (r.kind == "" || r.kind == command.KindWrite) {
		return command.Unsupported("--retry for what may be a write", "a write that failed may have taken effect; if "+r.tool+" only reads, add it to policy.reads")
	}
	return nil
}

// commandFor returns what makes one call, given the tool's own command line.
func (r *eachRun) commandFor(line []string) []string {
	if r.kind == "" && r.timeout > 0 {
		return append([]string{"timeout", strconv.FormatFloat(r.timeout.Seconds(), 'f', -1, 64)}, line...)
	} else if r.kind == "" {
		return line
	}
	start, retries := []string{command.ToolValue}, r.retries
	if retries > 0 && r.mayWrite(line) {
		retries = 0
	}
	if retries > 0 || r.timeout > 0 {
		start = append(start, command.Patiently, strconv.Itoa(retries), r.timeout.String())
	}
	if r.raw {
		line = slices.Insert(line, 1, "--raw-output")
	}
	return append(start, line...)
}

// refusesFailed reports whether an item is an error line that has come straight from another
// each, to a JQ that does not provide for one.
func (r *eachRun) refusesFailed(item string) bool {
	lineage, tracks := r.Shell.(interface{ FedErrorLines() bool })
	if !tracks || !lineage.FedErrorLines() || !strings.HasPrefix(item, `{"in":`) {
		return false
	}
	var line struct{ Error *string }
	provides := func(arg string) bool { return eachProvidesForErrors().MatchString(arg) }
	return json.Unmarshal([]byte(item), &line) == nil && line.Error != nil && !slices.ContainsFunc(r.Args, provides)
}

var eachProvidesForErrors = lazy.Regexp(`\.error\b|\.out\b[^,}]*?([^:]//|\bthen\b)`)
