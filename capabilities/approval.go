package capabilities

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/policy"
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

// ask returns nil if the person allows the call. by names the rule that wants them asked.
func (c *call) ask(ctx context.Context, by string) error {
	name := c.tool.command
	if c.run.options.Ask == nil {
		if strings.HasPrefix(by, "policy.ask") {
			return fmt.Errorf("needs approval (%s), and nobody can be asked; to permit it, move that rule to policy.allow", by)
		}
		return fmt.Errorf("needs approval (%s), and nobody can be asked; to permit it, add %q to policy.allow, or use --allow %[2]s", by, name)
	}
	granted := c.run.grantFor(name)
	if granted.Err() != nil {
		return nil
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(granted, stop)()
	question := policy.Question{ID: strings.ToLower(rand.Text()[:16]), Tool: name, Arguments: slices.Clone(c.sent)}
	answer, err := c.run.options.Ask(asking, question)
	switch {
	case err == nil && answer == policy.AllowForRun:
		granted.give()
		return nil
	case err == nil && answer == policy.AllowOnce:
		return nil
	case err != nil && granted.Err() != nil:
		return nil
	case err != nil:
		return fmt.Errorf("not approved: %w", err)
	}
	return errors.New("refused by the person")
}
