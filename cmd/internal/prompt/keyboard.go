package prompt

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/policy"
)

// A keyboard has one reader at a time: the editor, or one question. A line typed for
// the one must never reach the other.
type keyboard struct {
	held chan struct{} // full while somebody reads
	lent atomic.Bool   // by the editor, while a command runs

	// These belong to the holder.
	loan      context.Context // withdraws the questions when it ends
	withdrawn bool            // the last question was, so its answer may be waiting
}

func newKeyboard() *keyboard {
	k := &keyboard{held: make(chan struct{}, 1)}
	k.held <- struct{}{}
	return k
}

// lend lets questions be asked during run, and returns when the last has its answer.
// The end of ctx withdraws them, but only after run, which would take that for a
// refusal and go on.
func (k *keyboard) lend(ctx context.Context, run func()) {
	loan, withdraw := context.WithCancel(context.Background())
	defer withdraw()
	k.loan, k.withdrawn = loan, false
	k.lent.Store(true)
	<-k.held
	run()
	defer context.AfterFunc(ctx, withdraw)()
	k.held <- struct{}{}
	k.lent.Store(false)
}

// borrow calls ask once the keyboard is free.
func borrow[T any](ctx context.Context, k *keyboard, ask func(context.Context, *approval.Terminal) (T, error)) (answer T, err error) {
	if !k.lent.Load() {
		fmt.Fprint(os.Stderr, "\r\ntoolpipe: a background job has a question; press Enter to see it\r\n")
	}
	select {
	case k.held <- struct{}{}:
		defer func() { <-k.held }()
	case <-ctx.Done():
		return answer, ctx.Err()
	}
	if k.withdrawn {
		discardTyped()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(k.loan, cancel)()
	answer, err = ask(ctx, approval.NewTerminal(stdinUntil{ctx}, os.Stderr))
	k.withdrawn = ctx.Err() != nil
	return answer, err
}

// stdinUntil leaves no read behind when its context ends.
type stdinUntil struct{ ctx context.Context }

func (k *keyboard) ask(ctx context.Context, q policy.Question) (policy.Answer, error) {
	return borrow(ctx, k, func(ctx context.Context, t *approval.Terminal) (policy.Answer, error) {
		return t.Ask(ctx, q)
	})
}

func (k *keyboard) elicit(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	return borrow(ctx, k, func(ctx context.Context, t *approval.Terminal) (*mcp.ElicitResult, error) {
		return t.Elicit(ctx, server, params)
	})
}
