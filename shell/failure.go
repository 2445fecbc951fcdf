package shell

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A lineage is what a runner knows of failures, so that a tool call can say which
// one has fed it.
//
// A command that fails marks its stdout. Expanding a word and reading a pipe
// collect marks in fed, from where they pass to whatever the command assigns or
// prints. Files hold no marks.
type lineage struct {
	fed       failure.Set    // what has reached the current command
	inherited failure.Set    // what has reached all commands, as the text of eval or bash -c
	fields    *fieldFailures // fed, for each of the current command's words
	params    *fieldFailures // the same for $1 and on

	arisen      failure.Set  // every failure in this shell and those it waited for, in order
	outcomeFrom int          // where those of the last statement begin in arisen
	testedOut   *stream.File // the stdout of the condition that is running
}

// fieldFailures says which fields of a command line came from failures. Fields are
// counted from the end, which shifting and parsing flags leave alone.
type fieldFailures struct {
	count int
	spans []fieldSpan
}

type fieldSpan struct {
	start, end int
	failures   failure.Set
}

// add records a word's fields. A word that gave none has displaced all that follow.
func (f *fieldFailures) add(start, end int, failures failure.Set) *fieldFailures {
	if f == nil {
		f = new(fieldFailures)
	}
	if start == end {
		end = math.MaxInt
	}
	f.spans = append(f.spans, fieldSpan{start, end, failures})
	return f
}

// at returns the failures of one field, where 1 is the last.
func (f *fieldFailures) at(fromEnd int) failure.Set { return f.within(fromEnd, 1) }

// within is at for so many fields.
func (f *fieldFailures) within(fromEnd, count int) (failures failure.Set) {
	if f == nil {
		return nil
	}
	for _, span := range f.spans {
		if start := f.count - fromEnd; span.start < start+count && start < span.end {
			failures = failures.With(span.failures)
		}
	}
	return failures
}

func (r *runner) feed(failures failure.Set) {
	if failures != nil {
		r.fed = r.fed.With(failures)
	}
}

// newFailure only reads the runner, as does markOutput.
func (r *runner) newFailure(text string) failure.Set {
	text, _, _ = strings.Cut(text, "\n")
	return failure.Set{failure.New(fmt.Sprintf("line %d: %.200s", r.line, text))}
}

// markOutput comes before the output that it is about. Within a condition, the
// test is still to come, so readers learn of the failures only when the pipe closes.
func (r *runner) markOutput(failures failure.Set) {
	if failures != nil {
		r.fd(1).Mark(failures, r.fd(1) == r.testedOut)
	}
}

// raise records that the current command has failed.
func (r *runner) raise(text string) {
	failures := r.newFailure(text)
	r.markOutput(failures)
	r.arisen = append(r.arisen, failures...)
}

// gaveUp reports whether a subshell met a failure, and ended as in "tool || return 1".
func (r *runner) gaveUp() bool {
	if r.status == 0 || !slices.ContainsFunc(r.arisen, (*failure.Failure).StopsCalls) || r.failed == nil {
		return false
	}
	c, simple := r.failed.Cmd.(*tree.Simple)
	return simple && len(c.Words) > 0 && (c.Words[0].Text == "return" || c.Words[0].Text == "exit")
}

// passOn makes a substitution that gave up a failure of its own, to be tested in turn.
func (r *runner) passOn(cause *failure.Failure) {
	failures := r.newFailure("a $(…) gave up after " + cause.String())
	r.feed(failures)
	r.arisen = append(r.arisen, failures...)
}

// testOutcome records that the script has looked at how its last statement ended.
func (r *runner) testOutcome() { r.arisen[r.outcomeFrom:].Test() }

// testStatus is testOutcome for a look at the status alone, which tells of no
// failure if a later stage or "local" has made it 0.
func (r *runner) testStatus() {
	if r.status != 0 {
		r.testOutcome()
	}
}

// isWaiver reports whether c ends in "|| true", which accepts even a failure that
// the status hides.
func isWaiver(c *tree.AndOr) bool {
	right, simple := c.Right.Cmd.(*tree.Simple)
	return !c.And && simple && len(right.Words) == 1 && (right.Words[0].Text == "true" || right.Words[0].Text == ":")
}

// inheritFailures gives the variables of a new environment the marks that they had in the old.
func (r *runner) inheritFailures(old *vars.Store) {
	for name, v := range old.Marked() {
		if copied := r.vars.Get(name); copied.Is(vars.Exported) && copied.Value() == v.Value() {
			r.vars.Edit(name).Mark(vars.Key{}, v.Failures(vars.Key{}))
		}
	}
}

// feed records failures that have reached a running command, and so its output.
func (i *invocation) feed(failures failure.Set) {
	if failures == nil {
		return
	}
	if failures.HasListed() {
		i.errorLines.Store(true)
	}
	if i.args != nil {
		failures.ReadBy(i.args)
	}
	i.r.markOutput(failures)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.fed = i.fed.With(failures)
}

// FedErrorLines reports whether the command has read error lines of each that nothing had filtered.
func (i *invocation) FedErrorLines() bool { return i.errorLines.Load() }

func (i *invocation) failures() failure.Set {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.fed
}

// feedNamedVariables is for a command that takes the whole environment. It uses
// those variables that its arguments name, as in $ENV.NAME.
func (i *invocation) feedNamedVariables() {
	for name, v := range i.r.vars.Marked() {
		names := func(arg string) bool {
			return slices.Contains(strings.FieldsFunc(arg, func(c rune) bool { return !tree.IsName("_" + string(c)) }), name)
		}
		if v.Is(vars.Exported) && slices.ContainsFunc(i.args[1:], names) {
			i.feed(v.Failures(vars.Key{}))
		}
	}
}

// MarkFailure serves [command.Call.MarkFailure].
func (i *invocation) MarkFailure(text string) { i.raise(i.r.newFailure(text)) }

// MarkCut serves [command.Call.MarkCut].
func (i *invocation) MarkCut(text string) {
	i.raise(failure.Set{failure.NewCut(fmt.Sprintf("line %d: %.200s", i.r.line, text))})
}

// raise records failures of the command's own.
func (i *invocation) raise(failures failure.Set) {
	i.r.markOutput(failures)
	i.adopt(failures)
}

// feedStream is feed for what the command reads from a pipe.
func (i *invocation) feedStream(failures failure.Set) {
	if failures == nil {
		return
	}
	i.feed(failures)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.streamed = i.streamed.With(failures)
}

// InputFailure serves [command.Call.InputFailure].
func (i *invocation) InputFailure() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.streamed.UntestedOrCut()
}

// adoptCaptured takes the failures of a child whose output the command has kept,
// as each does. The command's own output then lists them.
func (i *invocation) adoptCaptured(failures failure.Set) {
	for _, f := range failure.Set(nil).With(failures) {
		i.raise(failure.Set{f.Listed()})
	}
}

func (i *invocation) adopt(failures failure.Set) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.arisen = append(i.arisen, failures...)
}
