package source

import (
	"context"
	"errors"

	"github.com/toolpipe/toolpipe/policy"
)

// ErrSilent is in the error of a source that is still starting, and has taken long over it.
var ErrSilent = errors.New("the server has not answered")

// A Fate is what became of a call.
type Fate int

// The fates of a call.
const (
	Answered   Fate = iota // by the upstream itself, if only with a refusal
	Unanswered             // it may have taken effect
	Unsent                 // it provably did not reach its tool
)

type fated struct {
	error
	fate Fate
}

func (f fated) Unwrap() error { return f.error }

// Mark returns err as the error of a call with this fate, whatever err says of that.
func (f Fate) Mark(err error) error { return fated{err, f} }

// FateOf returns the fate of a call that failed with err. Unless marked, it is Unanswered.
func FateOf(err error) Fate {
	if marked, ok := errors.AsType[fated](err); ok {
		return marked.fate
	}
	return Unanswered
}

// TooLarge returns the error for a result of more than resultMB megabytes.
func TooLarge(resultMB int) error {
	return &policy.LimitError{Key: "resultMB", Value: float64(resultMB), What: "the result is too large"}
}

// Broken returns a source that cannot start, for the given cause.
func Broken(cause error) Source { return broken{cause} }

type broken struct{ cause error }

func (b broken) Tools(context.Context) (*List, error)        { return nil, b.cause }
func (b broken) Call(context.Context, Call) (*Result, error) { return nil, Unsent.Mark(b.cause) }
func (b broken) Close() error                                { return nil }
