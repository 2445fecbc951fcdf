package source

import (
	"context"

	"github.com/toolpipe/toolpipe/policy"
)

// TooLarge returns the error for a result of more than resultMB megabytes.
func TooLarge(resultMB int) error {
	return &policy.LimitError{Key: "resultMB", Value: float64(resultMB), What: "the result is too large"}
}

// Broken returns a source that cannot start, for the given cause.
func Broken(cause error) Source { return broken{cause} }

type broken struct{ cause error }

func (b broken) Tools(context.Context) (*List, error)        { return nil, b.cause }
func (b broken) Call(context.Context, Call) (*Result, error) { return nil, b.cause }
func (b broken) Close() error                                { return nil }
