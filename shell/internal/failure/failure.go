// Package failure names the failed commands that a piece of data has come from,
// so that no write carries their output.
//
// Variables and pipes hold a [Set]. A failure is shared by all that it has reached,
// so a test of its status, wherever that happens, clears them all at once.
package failure

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// A Failure is one command that failed. It is safe for concurrent use.
type Failure struct {
	text   string
	tested atomic.Bool

	// A listed failure is an error line among the results of each. It does no harm
	// until a command has taken the results blindly.
	listed bool
	taken  atomic.Bool

	cut bool // see NewCut
}

// New returns the failure that text describes.
func New(text string) *Failure { return &Failure{text: text} }

// NewCut is New for a command that timeout has ended. That is a usual way to sample a
// stream, so it stops no call, and only the replacing of a host file.
func NewCut(text string) *Failure { return &Failure{text: text, cut: true} }

// StopsCalls is false only for a failure of [NewCut].
func (f *Failure) StopsCalls() bool { return !f.cut }

func (f *Failure) String() string { return f.text }

// Listed returns f as an error line among results.
func (f *Failure) Listed() *Failure { return &Failure{text: f.text, listed: true, cut: f.cut} }

// A Set is never changed in place. It is nil in a run where nothing has failed.
type Set []*Failure

// maxSet keeps a loop of failures linear. One is enough to stop a write.
const maxSet = 64

func isTested(f *Failure) bool { return f.tested.Load() }

// With returns the failures of both sets, and may leave out those that were tested.
func (s Set) With(more Set) Set {
	for _, f := range more {
		if isTested(f) || slices.Contains(s, f) {
			continue
		}
		if len(s) == maxSet {
			s = slices.DeleteFunc(slices.Clone(s), isTested)
		}
		if len(s) < maxSet {
			s = append(slices.Clip(s), f)
		}
	}
	return s
}

// Test records that the script has seen these failures, and goes on knowingly.
func (s Set) Test() {
	for _, f := range s {
		f.tested.Store(true)
	}
}

// Untested describes the first failure that must stop a write, or returns "".
func (s Set) Untested() string { return s.untested(false) }

// UntestedOrCut is Untested that also counts those of [NewCut].
func (s Set) UntestedOrCut() string { return s.untested(true) }

func (s Set) untested(orCut bool) string {
	for _, f := range s {
		if !isTested(f) && (orCut || !f.cut) && (!f.listed || f.taken.Load()) {
			return f.text
		}
	}
	return ""
}

// HasListed reports whether an error line is among the failures, and not yet tested.
func (s Set) HasListed() bool {
	return slices.ContainsFunc(s, func(f *Failure) bool { return f.listed && !isTested(f) })
}

// filters matches the words by which a command tells a result from an error line.
var filters = lazy.Regexp(`\b(select|error|if|has|try|null|empty|values|objects|arrays|strings|numbers)\b|[^:]//|[\w\])]\?`)

// ReadBy judges the listed failures by the command line that reads them. One that
// filters has tested them, and one that takes .out without a filter has not.
func (s Set) ReadBy(args []string) {
	for _, f := range s {
		switch {
		case !f.listed || isTested(f):
		case args[0] == "grep" || slices.ContainsFunc(args[1:], filters().MatchString):
			f.tested.Store(true)
		case slices.ContainsFunc(args[1:], func(arg string) bool { return strings.Contains(arg, ".out") }):
			f.taken.Store(true)
		}
	}
}
