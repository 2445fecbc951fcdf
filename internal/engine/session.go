package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errSessionEnded = fmt.Errorf("%w with its session", context.Canceled)

// JoinSession makes a run end with the session that has resumed it, in place of the one that began it.
func (r *Run) JoinSession(session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.req.Session = session
}

// EndSession ends the started runs of a caller's session, queued, paused and long ones too, and
// waits for them. The caller's next report names those that had made writes, and [Engine.Find] lists these.
func (e *Engine) EndSession(caller, session string) {
	if session == "" {
		return
	}
	e.mu.Lock()
	var runs []*Run
	for _, r := range e.runs {
		if r.Queued() { // first, or they would get the workers of the others
			runs = slices.Insert(runs, 0, r)
		} else {
			runs = append(runs, r)
		}
	}
	e.mu.Unlock()
	var ended []*Run
	for _, r := range runs {
		if r.endWithSession(caller, session) {
			ended = append(ended, r)
		}
	}
	var wrote []string
	for _, r := range ended {
		<-r.done
		r.giveUp()
		if !r.req.DryRun && len(r.final.writes()) > 0 {
			wrote = append(wrote, r.id)
		}
	}
	if len(wrote) > 0 {
		ended[0].notify("these runs ended with their session, and had made writes which a rerun would repeat: " +
			strings.Join(wrote, ", ") + `; call execute with {"resume": ID} for a list`)
	}
}

// endWithSession cancels the run if it is the session's, and has not ended in another way.
func (r *Run) endWithSession(caller, session string) (cancelled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.req.Caller != caller || r.req.Session != session || r.output == nil || r.final.ID != "" || r.ctx.Err() != nil {
		return false
	}
	if !r.Queued() {
		r.openJournal()
	}
	r.cancel(errSessionEnded)
	return true
}

func (r *Run) endedWithSession() bool { return errors.Is(context.Cause(r.ctx), errSessionEnded) }
