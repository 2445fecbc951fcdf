package waiting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/fleet"
	"github.com/toolpipe/toolpipe/policy"
)

// A Room is the person's side of all the calls that wait: on this machine, and on replicas.
type Room struct {
	Folder Folder
	Shared *fleet.Database // may be nil
}

// List returns the waiting calls, the oldest first.
func (r *Room) List() ([]Call, error) {
	list, err := r.Folder.list()
	if err == nil && r.Shared != nil {
		var shared []fleet.Approval
		shared, err = r.Shared.Approvals()
		for _, a := range shared {
			list = append(list, Call{ID: a.ID, Caller: a.Caller, Tool: a.Tool, Arguments: string(a.Arguments), Expires: a.Expires})
		}
	}
	slices.SortFunc(list, func(a, b Call) int { return a.Expires.Compare(b.Expires) })
	return list, err
}

// Find returns one waiting call.
func (r *Room) Find(id string) (Call, error) {
	list, err := r.List()
	if i := slices.IndexFunc(list, func(w Call) bool { return strings.EqualFold(w.ID, id) }); i >= 0 {
		return list[i], nil
	}
	return Call{}, cmp.Or(err, notWaiting(id))
}

// Decide records the person's answer to a call that List or Find returned.
func (r *Room) Decide(w Call, answer policy.Answer) error {
	taken, err := r.Folder.decide(w.ID, answer)
	if !taken && r.Shared != nil {
		taken, err = r.Shared.Decide(w.ID, answer)
	}
	if !taken && err == nil {
		return notWaiting(w.ID)
	}
	return err
}

// Close ends the room's use.
func (r *Room) Close() {
	if r.Shared != nil {
		r.Shared.Close()
	}
}

func notWaiting(id string) error {
	return fmt.Errorf("no call waits under the id %q: it was decided, has expired, or its server has stopped; 'toolpipe approve' lists those that wait", id)
}
