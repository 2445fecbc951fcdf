package capabilities

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A grant's context ends when the person allows its tool for the rest of the run.
type grant struct {
	context.Context
	give context.CancelFunc
}

func (r *Run) grantFor(command string) *grant {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.grants == nil {
		r.grants = map[string]*grant{}
	}
	if r.grants[command] == nil {
		ctx, give := context.WithCancel(context.Background())
		r.grants[command] = &grant{ctx, give}
	}
	return r.grants[command]
}

// approve returns nil if the person allows the call. by names the rule that wants them asked.
func (c *call) approve(ctx context.Context, by string) *command.Reply {
	answer, err := c.ask(ctx, by)
	switch {
	case err != nil:
		return c.refuse(decisionRefused, err.Error())
	case answer == policy.AllowOnce || answer == policy.AllowForRun:
		return nil
	}
	reply := c.refuse(decisionRefused, "refused by the person")
	if answer == policy.RefuseAndEnd {
		reply.Ends = fmt.Errorf("%s: %w", c.tool.command, policy.ErrEnded)
	}
	return reply
}

func (c *call) ask(ctx context.Context, by string) (policy.Answer, error) {
	name, r := c.tool.command, c.run
	if r.options.Ask == nil {
		cure := fmt.Sprintf("add %q to policy.allow, or use --allow %[1]s", name)
		if strings.HasPrefix(by, "policy.ask") {
			cure = "move that rule to policy.allow"
		}
		return policy.Refuse, fmt.Errorf("needs approval (%s), and nobody can be asked; to permit it, %s", by, cure)
	}
	granted := r.grantFor(name)
	if granted.Err() != nil {
		return policy.AllowForRun, nil
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(granted, stop)()
	defer r.waitForPerson()()
	id := r.options.ID + strings.ToLower(rand.Text()[:8])
	answer, err := r.options.Ask(asking, policy.Question{ID: id, Tool: name, Arguments: r.broker.job.secrets.Bytes(slices.Clone(c.sent))})
	switch {
	case err != nil && granted.Err() != nil:
		return policy.AllowForRun, nil
	case errors.Is(err, context.Canceled):
		r.note(name + ": not sent: it was stopped while it waited for the person's approval")
		return policy.Refuse, errors.New("not sent: it was stopped while it waited for the person")
	case err != nil:
		return policy.Refuse, fmt.Errorf("not approved: %w", err)
	case answer == policy.AllowForRun:
		granted.give()
	}
	return answer, nil
}

// waits adds up the time during which at least one of a run's calls waited for the person.
type waits struct {
	open  int
	since time.Time // when open last rose from 0
	ended time.Duration
}

func (r *Run) waitForPerson() (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waits.open == 0 {
		r.waits.since = time.Now()
	}
	r.waits.open++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waits.open--
		if r.waits.open == 0 {
			r.waits.ended += time.Since(r.waits.since)
		}
	}
}

// Waited implements [command.Attended].
func (r *Run) Waited() (total time.Duration, waiting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waits.open == 0 {
		return r.waits.ended, false
	}
	return r.waits.ended + time.Since(r.waits.since), true
}

// DryRun implements [command.Attended].
func (r *Run) DryRun() bool { return r.options.DryRun }
