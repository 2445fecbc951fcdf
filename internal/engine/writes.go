package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/shell/command"
)

const rehearsedHeading = "dry run: these changes to files were thrown away:"

const unansweredHeading = "these writes were sent and got no answer, so they may have taken effect; check before you repeat them:"

// describeWrite returns a write on one line, with at most room bytes of its arguments.
func describeWrite(call capabilities.Call, room int) string {
	line := call.Tool + " " + shorten(string(call.Arguments), room)
	switch {
	case call.Unanswered:
		return line + " (sent with no answer, so it may have taken effect)"
	case call.Status != 0:
		return line + " (sent, and may have taken effect, but failed: " + shorten(call.Error, 100) + ")"
	}
	return line
}

// writes returns a line for each write that a dry run held back, or that another run sent.
func (o Outcome) writes() (lines []string) {
	for _, call := range o.Calls {
		if call.Write && (call.Sent || o.DryRun && call.Status == 0) {
			lines = append(lines, describeWrite(call, math.MaxInt))
		}
	}
	return lines
}

func (o Outcome) unansweredWrites(room int) (lines []string) {
	for _, call := range o.Calls {
		if call.Write && call.Unanswered {
			lines = append(lines, call.Tool+" "+shorten(string(call.Arguments), room))
		}
	}
	return lines
}

// brokenPipeNote is for a run that was ended since its own output was closed.
func (o Outcome) brokenPipeNote() []string {
	const statusBrokenPipe = 141
	if o.Status != statusBrokenPipe || o.DryRun || len(o.writes()) == 0 || slices.Contains(o.Notes, command.BrokenPipeNote) {
		return nil
	}
	return []string{command.BrokenPipeNote}
}

func (r *Run) writesRemark(o Outcome) string {
	writes, unanswered := o.writes(), o.unansweredWrites(math.MaxInt)
	switch {
	case o.DryRun && len(writes) == 0:
		return "dry run: no writes"
	case o.DryRun:
		return r.listWrites("dry run: these writes were not sent:", writes)
	case o.Status == 0:
		return r.listWrites(unansweredHeading, unanswered)
	case len(unanswered) > 0: // said in the heading, since a long list is cut
		return r.listWrites(fmt.Sprintf("writes already made, which a rerun would repeat; %d got no answer, and may have taken effect:", len(unanswered)), writes)
	}
	return r.listWrites("writes already made, which a rerun would repeat:", writes)
}

// listWrites puts a list that is too long for a report in a file.
func (r *Run) listWrites(heading string, writes []string) string {
	return r.list("writes", heading, writes)
}

func (r *Run) list(name, heading string, writes []string) string {
	if len(writes) == 0 {
		return ""
	}
	list := strings.Join(writes, "\n")
	if room := max(r.engine.config.Limits.OutputBytes/4, 500); len(list) > room {
		if file, err := r.keep(name, []byte(list+"\n")); err == nil {
			list = fmt.Sprintf("%s… all %d are in %s", endLine(string(wholeStart([]byte(list[:room])))), len(writes), file)
		}
	}
	return heading + "\n" + list
}
