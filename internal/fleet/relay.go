package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
)

var (
	// ErrDetached ends a relayed request whose reply could no longer be passed on. Its caller has not given it up.
	ErrDetached = errors.New("the replica that took the request is stopping")

	// ErrOwnerGone says that the replica that was asked has stopped.
	ErrOwnerGone = errors.New("the run's replica has stopped")
)

// Handlers serve the other replicas.
type Handlers struct {
	Serve func(ctx context.Context, request []byte) (reply []byte) // what they relay to this one
	Hear  func(news string)                                        // what any of them announces, this one too
}

// Handle sets the handlers.
func (r *Replica) Handle(h Handlers) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers = h
}

func (r *Replica) handle() Handlers {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.handlers
}

// Announce tells a few words to every replica that is connected.
func (r *Replica) Announce(news string) error {
	return r.try(func(t *transaction) { t.Queue(`select pg_notify($1, $2)`, everyone, news) })
}

// Relay has another replica serve a request, and waits for the reply, through an outage too.
// Ending ctx ends the context that the request has there, with [ErrDetached] if that is the cause.
func (r *Replica) Relay(ctx context.Context, owner int64, request []byte) ([]byte, error) {
	id := rand.Text()
	request, err := r.sealIfSecret(request, id)
	if err != nil {
		return nil, err
	}
	sent := false
	err = r.try(func(t *transaction) {
		t.row(`insert into relays (id, sender, owner, request) select $1, $2, id, $4 from replicas where id = $3 for key share returning true`,
			[]any{id, r.currentID(), owner, request}, &sent)
		t.Queue(`select `+wake(`$1::bigint`), owner)
	})
	if err == nil && !sent {
		return nil, ErrOwnerGone
	}
	ending := `delete from relays where id = $1`
	defer func() {
		r.eventually(func(t *transaction) {
			t.unhurried()
			t.Queue(`with ended as (`+ending+` returning owner) select `+wake("owner")+` from ended`, id)
		})
	}()
	if err != nil {
		return nil, err
	}
	replies, forget := r.awaitReply(id)
	defer forget()
	select {
	case reply := <-replies:
		if reply == nil {
			return nil, ErrOwnerGone
		}
		return r.unseal(reply, id)
	case <-ctx.Done():
		if !errors.Is(context.Cause(ctx), ErrDetached) {
			ending = `update relays set withdrawn = true where id = $1`
		}
		return nil, context.Cause(ctx)
	}
}

// awaitReply is for a request whose row is in place, since one with no row has lost its owner.
func (r *Replica) awaitReply(id string) (replies <-chan []byte, forget func()) {
	mine := make(chan []byte, 1)
	r.mu.Lock()
	r.asking[id] = mine
	r.mu.Unlock()
	// The reply may have come already.
	_ = r.try(func(t *transaction) { t.Queue(`select `+wake(`$1::bigint`), r.currentID()) })
	return mine, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.asking, id)
	}
}

// collectRelays adds to a transaction what this replica has to know of relayed requests. Once that is through, deliver acts on it.
func (r *Replica) collectRelays(t *transaction) (deliver func()) {
	r.mu.Lock()
	me := r.id
	asking, serving := maps.Clone(r.asking), maps.Clone(r.serving)
	r.mu.Unlock()

	var id string
	var body []byte
	var withdrawn bool
	replies, requests, stillServed := map[string][]byte{}, map[string][]byte{}, map[string]bool{}
	t.each(`select id, reply from relays where id = any($1)`, []any{slices.Collect(maps.Keys(asking))},
		[]any{&id, &body}, func() { replies[id] = body })
	t.each(`select id, withdrawn, case when id <> all(coalesce($2, '{}'::text[])) then request end from relays where owner = $1 and reply is null`,
		[]any{me, slices.Collect(maps.Keys(serving))}, []any{&id, &withdrawn, &body}, func() {
			stillServed[id] = !withdrawn
			if body != nil && !withdrawn {
				requests[id] = body
			}
		})
	return func() {
		for id, waiter := range asking {
			if reply, standing := replies[id]; reply != nil || !standing {
				select {
				case waiter <- reply:
				default: // it has been told
				}
			}
		}
		for id, cancel := range serving {
			r.followUp(id, cancel, stillServed)
		}
		for id, request := range requests {
			r.serve(id, request)
		}
	}
}

// followUp ends a request that is no longer wanted. One stays among those served until its
// row has a reply or is gone, so that it is never served twice.
func (r *Replica) followUp(id string, cancel context.CancelCauseFunc, stillServed map[string]bool) {
	wanted, standing := stillServed[id]
	switch {
	case !standing:
		cancel(ErrDetached)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.serving, id)
	case !wanted:
		cancel(context.Canceled)
	}
}

func (r *Replica) serve(id string, stored []byte) {
	ctx, cancel := context.WithCancelCause(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serving[id] = cancel
	serve := r.handlers.Serve
	r.working.Go(func() {
		request, err := r.unseal(stored, id)
		var reply []byte
		if err == nil && serve != nil {
			reply, err = r.sealIfSecret(serve(ctx, request), id)
		}
		if reply == nil { // of which the sender can make nothing, and says so
			r.log.Error("cannot serve another replica's request", "error", err)
			reply = []byte{sealed}
		}
		r.eventually(func(t *transaction) {
			t.Queue(`with replied as (update relays set reply = $2 where id = $1 returning sender) select `+wake("sender")+` from replied`, id, reply)
		})
	})
}
