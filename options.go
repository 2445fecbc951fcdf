package toolpipe

import (
	"context"
	"io"
	"time"

	"github.com/toolpipe/toolpipe/internal/engine"
)

// An Option changes one call of [Shell.Exec].
type Option struct{ apply func(*engine.Request) }

// Args sets $1 and on. Pass users' text this way, and not inside the script.
func Args(args ...string) Option {
	return Option{func(req *engine.Request) { req.Args = args }}
}

// Stdin gives the script something to read.
func Stdin(in io.Reader) Option {
	return Option{func(req *engine.Request) { req.Stdin = in }}
}

// Output streams what the script prints, with no bound, in place of keeping it in the
// [Result]. A nil writer discards.
func Output(stdout, stderr io.Writer) Option {
	return Option{func(req *engine.Request) { req.Stdout, req.Stderr = stdout, stderr }}
}

// Workspace runs the script on a separate set of files.
func Workspace(name string) Option {
	return Option{func(req *engine.Request) { req.Workspace = name }}
}

// DryRun sends reads only, lists the writes, and throws away changes to files.
func DryRun() Option {
	return Option{func(req *engine.Request) { req.DryRun = true }}
}

// Timeout stands in for Limits.TimeoutSeconds. A negative one means no time limit.
func Timeout(limit time.Duration) Option {
	return Option{func(req *engine.Request) { req.Timeout, req.TimeoutSetBy = limit, "toolpipe.Timeout" }}
}

// Ask puts the calls that need approval to a person; without it they are refused. The
// run's clock stops meanwhile. ask may be called concurrently, and an error refuses the call.
func Ask(ask func(context.Context, Question) (Answer, error)) Option {
	return Option{func(req *engine.Request) { req.Ask = ask }}
}
