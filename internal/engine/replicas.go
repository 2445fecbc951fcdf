package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/fleet"
	"github.com/toolpipe/toolpipe/policy"
)

// OpenDatabase returns what the replicas under this config share. It touches nothing yet.
func (c Config) OpenDatabase() (*fleet.Database, error) {
	return fleet.Open(c.Database, capabilities.Config{StateDir: c.StateDir, RedactionKey: c.RedactionKey}.LoadRedactionKey)
}

// Replica returns nil unless the engine shares a database.
func (e *Engine) Replica() *fleet.Replica { return e.replica }

// Ready says why the engine would refuse a run, if it would.
func (e *Engine) Ready() error {
	if e.replica == nil {
		return e.Err()
	}
	return cmp.Or(e.Err(), e.replica.Err())
}

// Elsewhere is the error of [Engine.Find] for a run that goes on in another replica.
type Elsewhere struct {
	engine *Engine
	run    string
	owner  int64
}

func (at *Elsewhere) Error() string { return "the run " + at.run + " goes on in another replica" }

// Relay has that replica's front end serve a request, and waits for the reply as an attendant would.
func (at *Elsewhere) Relay(ctx context.Context, request []byte) ([]byte, error) {
	e := at.engine
	e.countAttended(1)
	defer e.countAttended(-1)
	ctx, detach := context.WithCancelCause(ctx)
	defer detach(nil)
	defer context.AfterFunc(e.ended, func() { detach(fleet.ErrDetached) })()
	return e.replica.Relay(ctx, at.owner, request)
}

// detached reports whether a request has lost only the replica that relayed it. Its run then waits for the next.
func detached(ctx context.Context) bool { return errors.Is(context.Cause(ctx), fleet.ErrDetached) }

type fleetRegister struct {
	engine  *Engine
	replica *fleet.Replica
}

func (f fleetRegister) enter(r *Run) record {
	return &fleetRecord{run: f.replica.Begin(r.id, r.req.Caller, r.req.digest(), r.cancel)}
}

func (f fleetRegister) find(caller, run string) (fleet.Past, error) {
	ctx, cancel := context.WithTimeout(f.engine.ended, 45*time.Second)
	defer cancel()
	past, found, err := f.replica.Recall(ctx, run)
	switch {
	case err != nil:
		return past, fmt.Errorf("cannot look for the run %.40q; try again: %w", run, err)
	case !found || past.Caller != caller:
		return past, errUnknownRun(run)
	}
	return past, nil
}

func (f fleetRegister) recall(caller, run string) error {
	past, err := f.find(caller, run)
	switch {
	case err != nil:
		return err
	case past.Owner != 0:
		return &Elsewhere{f.engine, run, past.Owner}
	}
	f.replica.Heard(caller, run)
	return errors.New(fateOf(run, past))
}

func fateOf(run string, past fleet.Past) string {
	ending := past.Ending
	if !past.Lost {
		ending = cmp.Or(ending, "just now")
	}
	return fate(run, ending, loggedWrites(past.Audit))
}

// loggedWrites describes the writes that a run's lines in the audit log show as sent.
func loggedWrites(entries []policy.AuditEntry) (writes []string) {
	outcomes := map[int]policy.AuditEntry{}
	for _, entry := range entries {
		if entry.Status != nil {
			outcomes[entry.Call] = entry
		}
	}
	for _, entry := range entries {
		if !entry.Write || !slices.Contains([]string{"allow", "approved"}, entry.Decision) {
			continue
		}
		call := capabilities.Call{Tool: entry.Tool, Arguments: entry.Arguments, Unanswered: true}
		if outcome, answered := outcomes[entry.Call]; answered {
			call.Unanswered, call.Status, call.Error = false, *outcome.Status, outcome.Error
		}
		writes = append(writes, describeWrite(call, 300))
	}
	return writes
}

// refuseRepeat also refuses, once, the same call as a run that was lost after a write: a
// client or a balancer may send it again by itself.
func (f fleetRegister) refuseRepeat(req Request) error {
	earlier, err := f.replica.Unheard(req.Caller, req.digest())
	if err != nil {
		return err
	}
	for _, unheard := range earlier {
		past, err := f.find(req.Caller, unheard.Run)
		switch {
		case err != nil:
			return err
		case past.Lost && len(loggedWrites(past.Audit)) > 0:
			f.replica.Heard(req.Caller, unheard.Run)
			return fmt.Errorf("this call was made before, and %s\nTo run it even so, send it again", fateOf(unheard.Run, past))
		case unheard.GivenUp && !past.Lost && past.Ending == "":
			return errGivenUp(unheard.Run)
		}
	}
	return nil
}

func (f fleetRegister) notify(caller, run, text string) {
	f.replica.Notify(caller, fleet.Notice{Run: run, Text: text})
}

func (f fleetRegister) takeNotices(caller string) (texts []string) {
	for _, notice := range f.replica.TakeNotices(caller, mostNotices) {
		if notice.Text == "" {
			notice.Text = f.describeLost(caller, notice.Run)
		}
		texts = append(texts, notice.Text)
	}
	return texts
}

func (f fleetRegister) describeLost(caller, run string) string {
	const room = 2000
	inFull := fmt.Sprintf("call execute with {\"resume\": %q} for a list of its writes", run)
	past, err := f.find(caller, run)
	if err != nil {
		return "the run " + run + " was lost when its server stopped; " + inFull
	}
	text := fateOf(run, past)
	if len(text) > room {
		return shorten(text, room) + "\n" + inFull
	}
	return text
}

// The audit log is a fleetRecord's journal.
type fleetRecord struct {
	run    *fleet.Run
	ending atomic.Pointer[string]
}

func (f *fleetRecord) open()                      { f.run.Publish() }
func (f *fleetRecord) noteCall(capabilities.Call) {}
func (f *fleetRecord) setGivenUp(givenUp bool)    { f.run.SetGivenUp(givenUp) }
func (f *fleetRecord) finish(ending string)       { f.ending.Store(&ending) }

func (f *fleetRecord) post(q *Question) (posting, error) {
	return f.run.Post(fleet.Approval{Question: *q.Approval, Caller: q.run.req.Caller, Expires: q.expires})
}

func (f *fleetRecord) close() { f.run.End(*cmp.Or(f.ending.Load(), new(string))) }
