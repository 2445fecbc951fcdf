package capabilities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// What became of a call, in its record and in the audit log.
const (
	decisionAllow    = "allow"    // by a rule or the default
	decisionApproved = "approved" // by the person
	decisionDryRun   = "dry-run"
	decisionDeny     = "deny"    // by a rule, the default or a rate
	decisionRefused  = "refused" // by the person, for want of one, or as something went wrong
)

// A call is one call on its way through the broker.
type call struct {
	run      *Run
	tool     *tool
	redactor *redact.Redactor
	rules    *rulebook.ToolRules // the tool's, as they bear on these arguments
	record   Call
	traced   *telemetry.Call
	admitted bool                   // the audit log says that it goes on
	unasked  atomic.Pointer[string] // says that the upstream's question reached nobody

	sent       []byte // the arguments, as the upstream gets them
	redacted   []byte // as the script sees them
	shown      []byte // and as every record shows them, without credentials
	secrets    secret.Record
	restored   bool // sent holds data that the script has not seen
	result     *source.Result
	showImages bool
	raw        bool // print the text blocks as they are
	asValue    bool // print one JSON value
}

// call is the one path to every tool. parseErr says why line could not be read, if so.
// It returns a call that has a result, which the caller must end, or else the reply.
func (r *Run) call(ctx context.Context, t *tool, line schema.Line, parseErr error, memory *ledger.Account) (*call, *command.Reply) {
	c, reply := r.newCall(ctx, t, line, parseErr, memory)
	if reply != nil {
		return nil, reply
	}
	if reply := c.begin(); reply != nil {
		return nil, reply
	}
	ctx = c.startSpan(ctx)
	reply = c.authorize(ctx)
	if reply == nil && c.record.Decision == decisionDryRun {
		c.result = textResult("{}", false)
	} else if reply == nil {
		reply = c.send(ctx, line.Paginate, memory)
	}
	if reply != nil {
		return nil, c.end(reply)
	}
	return c, nil
}

// newCall returns a call whose arguments and kind are settled, or else the reply.
func (r *Run) newCall(ctx context.Context, t *tool, line schema.Line, parseErr error, memory *ledger.Account) (*call, *command.Reply) {
	if limit := r.passedLimit(); limit != nil {
		return nil, r.exceed(limit)
	}
	c := &call{run: r, tool: t, sent: []byte("{}"), redacted: []byte("{}")}
	var err error
	if c.redactor, err = r.broker.redactor(r.options.Caller); err != nil {
		return nil, failure(statusRefused, t.command, "refused: %v", err)
	}
	// A denied tool is refused whatever its arguments, so that no error describes it.
	err = parseErr
	if err == nil {
		err = c.prepare(line)
	}
	if err != nil && !t.denied() {
		return nil, failure(statusUsage, t.command, "%s\nUsage: %s", c.scrub(err.Error()), t.line().Usage())
	}
	if c.restored && !memory.Add(4*len(c.sent)) {
		return nil, r.outOfMemory()
	}
	c.rules = t.rules().ForCall(ctx, c.sent)
	return c, nil
}

// prepare swaps redaction tokens back, and checks the arguments as they will be sent.
func (c *call) prepare(line schema.Line) (err error) {
	if err := c.tool.line().FillDefaults(line.Arguments); err != nil {
		return err
	}
	given := line.Arguments.JSON()
	c.redacted = given
	if c.redactor != nil {
		c.redacted = []byte(c.redactor.Redact(string(given)))
	}
	if c.sent, err = c.redactor.Restore(given, c.run.broker.config.Limits.ResultMB<<20); err != nil {
		return err
	}
	if c.sent, err = c.run.broker.job.secrets.Restore(c.sent); err != nil {
		return err
	}
	c.restored = string(c.sent) != string(given)
	if c.restored {
		// A key may have changed, and so may now be given twice.
		if line.Arguments, err = c.tool.line().Object(c.sent); err != nil {
			return err
		}
		c.sent = line.Arguments.JSON()
	}
	if err := c.tool.line().Check(line.Arguments); err != nil || c.tool.Check == nil {
		return err
	}
	return c.tool.Check(c.sent)
}

// authorize returns nil if the call may go on, and has then set its decision.
func (c *call) authorize(ctx context.Context) *command.Reply {
	rules := c.rules
	if c.tool.leftOut != "" {
		return c.refuse(decisionDeny, "denied by the server's "+c.tool.leftOut)
	}
	if permit := c.tool.Permit; permit != nil && !c.tool.denied() {
		if err := permit(c.sent); err != nil && c.restored { // the error may quote the data in another spelling
			return c.refuse(decisionDeny, "denied, with its redacted values put back")
		} else if err != nil {
			return c.refuse(decisionDeny, "denied: "+err.Error())
		}
	}
	decision, by, err := rules.Decide(ctx, c.sent)
	switch {
	case err != nil && c.restored: // the error may quote a part of the data, which no pattern would find
		return c.refuse(decisionDeny, fmt.Sprintf("refused, as %s broke", by))
	case err != nil:
		return c.refuse(decisionDeny, fmt.Sprintf("refused, as %s broke: %v", by, err))
	case decision == policy.Deny || c.tool.denied():
		return c.refuse(decisionDeny, "denied by "+by)
	}
	if err := c.checkNoMask(); err != nil {
		return c.refuse(decisionRefused, err.Error())
	}
	if reply := c.refuseIfFed(ctx); reply != nil {
		return reply
	}
	dry := c.run.options.DryRun && rules.Write
	if err := c.run.quota.Check(rules, dry); err != nil {
		return c.refuse(decisionDeny, "refused: "+err.Error())
	}
	switch {
	case dry:
		return c.decide(decisionDryRun)
	case decision == policy.Ask:
		if reply := c.approve(ctx, by); reply != nil {
			return reply
		}
		c.record.Decision = decisionApproved
	default:
		c.record.Decision = decisionAllow
	}
	return nil
}

// send waits for the call's turn, logs it and sends it. It returns nil if a result came.
func (c *call) send(ctx context.Context, paginate bool, memory *ledger.Account) *command.Reply {
	r, t := c.run, c.tool
	release, err := r.quota.Admit(ctx, c.rules)
	if err != nil && ctx.Err() != nil {
		if rate := c.rules.Pace(); rate != "" {
			r.note(t.command + ": not sent: it was stopped while it waited for its turn under " + rate)
		}
		return c.refuse(decisionRefused, "not sent: the run ended while the call waited for its turn")
	} else if err != nil {
		return c.refuse(decisionDeny, "refused: "+err.Error())
	}
	defer release()
	leave, refusal := c.enter(ctx)
	if refusal != nil {
		return refusal
	}
	defer leave()
	if reply := c.admit(); reply != nil {
		return reply
	}
	if wrote, wanted := ctx.Value(wroteKey{}).(*atomic.Bool); wanted && c.record.Write {
		wrote.Store(true)
	}
	c.traced.Sending()
	ctx, stopClock := limitCall(ctx)
	defer stopClock()
	ctx = ledger.WithCaller(ctx, r.options.Caller)
	result, err := t.server.source.Call(ctx, source.Call{
		Tool: t.Name, Kind: t.Kind, Arguments: c.sent, Paginate: paginate, Run: r.options.ID, Elicit: c.passOn,
	})
	fate := source.FateOf(err)
	if err == nil {
		fate = result.Fate
	}
	c.record.Sent = fate != source.Unsent
	c.record.Unanswered = c.record.Sent && (fate == source.Unanswered || ctx.Err() != nil)
	if late, ok := errors.AsType[lateError](context.Cause(ctx)); ok && err != nil {
		err = late
	} else if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = errors.New("it was stopped before its answer came")
	}
	if limit, ok := errors.AsType[*policy.LimitError](err); ok {
		return r.exceed(limit)
	} else if err != nil {
		return failure(statusFailed, t.command, "%s", c.scrub(err.Error()))
	}
	memory.Result = result.Claim
	if limit := r.broker.config.Limits.ResultMB; resultSize(result) > limit<<20 {
		return r.exceed(&policy.LimitError{Key: "resultMB", Value: float64(limit), What: "the result of " + t.command + " is too large"})
	}
	if result, err = c.maskResult(result); err != nil {
		return failure(statusFailed, t.command, "%v", err)
	}
	c.result = redactResult(c.redactor, result)
	return nil
}

// admit logs and records the call as sent. It returns nil if it must now be.
func (c *call) admit() *command.Reply {
	if reply := c.decide(c.record.Decision); reply != nil {
		return reply
	}
	c.admitted, c.record.Sent, c.record.Unanswered = true, true, true
	c.publish()
	if c.run.options.OnSend != nil {
		c.run.options.OnSend(c.record)
	}
	return nil
}

// resultSize counts once what a server sends both as structure and as text.
func resultSize(result *source.Result) int {
	blocks := 0
	for _, block := range result.Blocks {
		blocks += len(block.Text) + len(block.Data)
	}
	return max(blocks, len(result.Structured))
}

// decide logs that the call goes on, and refuses it if that fails.
func (c *call) decide(decision string) *command.Reply {
	c.record.Decision = decision
	if err := c.logDecision(""); err != nil {
		c.record.Decision = decisionRefused
		return failure(statusRefused, c.tool.command, "refused, as the audit log cannot be written: %v", err)
	}
	return nil
}

func (c *call) refuse(decision, reason string) *command.Reply {
	c.record.Decision, reason = decision, c.redactor.Redact(reason)
	c.warnIfUnlogged(c.logDecision(reason))
	return failure(statusRefused, c.tool.command, "%s", reason)
}

// begin gives the call its place in the run's records, if the limit leaves one.
func (c *call) begin() *command.Reply {
	const keptWhole, keptShort = 8 << 20, 1 << 10
	r := c.run
	c.shown = c.secrets.Arguments(r.broker.maskJSON(c.redacted))
	c.record = Call{
		Tool: c.tool.command, Write: c.rules.Write, Start: time.Now(),
		Status: statusFailed, Error: "no answer yet",
	}
	r.mu.Lock()
	limit := r.broker.config.Limits.ToolCalls
	if len(r.calls) >= limit {
		r.mu.Unlock()
		return r.exceed(&policy.LimitError{Key: "toolCalls", Value: float64(limit), What: "the script made too many tool calls"})
	}
	room := max(keptShort, min(maxLoggedArguments, keptWhole-r.recordedBytes))
	r.recordedBytes += min(room, len(c.shown))
	c.record.Number = len(r.calls) + 1
	r.calls = append(r.calls, c.record)
	r.mu.Unlock()
	c.record.Arguments = shorten(c.shown, room)
	c.publish()
	return nil
}

func (c *call) publish() {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	c.run.calls[c.record.Number-1] = c.record
}

// end records the reply as the call's outcome, and returns it.
func (c *call) end(reply *command.Reply) *command.Reply {
	message := strings.TrimPrefix(strings.TrimSpace(reply.Stderr), c.tool.command+": ")
	c.record.Status, c.record.Error = reply.Status, c.shownText(message)
	c.record.Duration = time.Since(c.record.Start)
	if unasked := c.unasked.Load(); unasked != nil {
		reply.Stderr += *unasked + "\n"
		reply.Note = strings.TrimSpace(reply.Note + "\n" + *unasked)
	}
	c.publish()
	c.endSpan(reply.Status, telemetry.ToolError)
	if c.admitted {
		c.warnIfUnlogged(c.logOutcome())
	}
	if c.run.options.OnCall != nil {
		c.run.options.OnCall(c.record)
	}
	return reply
}
