package capabilities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// programCall returns a call that only the policy and the audit log hear of. These are
// numbered on from the limit on tool calls, against which they do not count.
func (r *Run) programCall(name string, arguments any) (c *call, err error) {
	c = &call{run: r, tool: &tool{command: name}}
	c.record = Call{Number: r.broker.config.Limits.ToolCalls + int(r.programCalls.Add(1)), Tool: name, Start: time.Now()}
	if c.redactor, err = r.broker.redactor(r.options.Caller); err != nil {
		return nil, err
	}
	c.sent, err = json.Marshal(arguments)
	c.redacted = []byte(c.redactor.Redact(string(c.sent)))
	c.shown = c.secrets.Arguments(r.broker.maskJSON(c.redacted))
	return c, err
}

// AdmitProgram puts the start of a real program to the policy and in the audit log, as
// program.NAME with the arguments {"args", "dir"}. It returns what logs the exit status,
// or else the refusal.
func (r *Run) AdmitProgram(ctx context.Context, name string, args []string, dir string) (ended func(status int), refusal *command.Reply) {
	tool := rulebook.ProgramPrefix + spelling.Safe(name)
	c, err := r.programCall(tool, map[string]any{"args": append([]string{}, args...), "dir": dir})
	if err != nil {
		return nil, failure(statusRefused, tool, "refused: %v", err)
	}
	c.traced = telemetry.StartProgram(ctx, name, r.options.Installed)
	if refusal := c.authorizeProgram(ctx); refusal != nil {
		c.endSpan(refusal.Status, telemetry.Refused)
		return nil, refusal
	}
	return func(status int) {
		c.record.Status, c.record.Duration = status, time.Since(c.record.Start)
		c.endSpan(status, telemetry.ExitStatus)
		c.warnIfUnlogged(c.logOutcome())
	}, nil
}

func (c *call) authorizeProgram(ctx context.Context) *command.Reply {
	decision, by, err := c.run.view().currentTerms().book.Program(c.tool.command).Decide(ctx, c.sent)
	switch {
	case ctx.Err() != nil:
		return c.refuse(decisionRefused, "not started: it was stopped first")
	case err != nil:
		return c.refuse(decisionDeny, fmt.Sprintf("refused, as %s broke: %v", by, err))
	case decision == policy.Deny:
		return c.refuse(decisionDeny, "denied by "+by)
	case decision != policy.Ask:
		return c.decide(decisionAllow)
	}
	if reply := c.approve(ctx, by); reply != nil {
		return reply
	}
	return c.decide(decisionApproved)
}

// AdmitConnection logs a program's connection as network.connect, with the reason if
// it is refused already. It returns why it may not be made, or nil.
func (r *Run) AdmitConnection(address string, refused error) error {
	c, err := r.programCall("network.connect", map[string]string{"address": address})
	if err != nil {
		return err
	}
	if refused == nil && r.options.DryRun {
		refused = errors.New("a dry run makes no connections")
	}
	if refused != nil {
		c.refuse(decisionDeny, refused.Error())
		return refused
	}
	if reply := c.decide(decisionAllow); reply != nil {
		return errors.New(strings.TrimSpace(reply.Stderr))
	}
	return nil
}
