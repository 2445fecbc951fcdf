package ledger

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// grow starts to grow a claim, and returns a function that says whether it has got its room.
func grow(t *testing.T, c *Claim, bytes int) (grown func() bool) {
	done := make(chan error, 1)
	go func() { done <- c.Grow(t.Context(), bytes) }()
	return func() bool {
		synctest.Wait()
		return len(done) == 1
	}
}

func TestOneLargeResultAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		pooled, first, second := r.Claim(), r.Claim(), r.Claim()
		if !grow(t, pooled, poolBytes)() || !grow(t, first, poolBytes)() || !grow(t, first, 10*poolBytes)() {
			t.Fatal("the pool and the lane did not take one result each")
		}
		grown := grow(t, second, smallBytes+1)
		if grown() || !grow(t, r.Claim(), smallBytes)() {
			t.Fatal("in a full room, all but small results must wait")
		}
		first.Release()
		first.Release()
		if !grown() || grow(t, r.Claim(), poolBytes)() {
			t.Fatal("the lane did not pass to exactly one result")
		}
		if pooled.Release(); !grow(t, r.Claim(), poolBytes)() {
			t.Fatal("the pool was not given back")
		}
	})
}

func TestOneCallersResultsHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		fits := func(caller string) bool {
			ctx, cancel := context.WithTimeout(WithCaller(t.Context(), caller), time.Second)
			defer cancel()
			return r.Claim().Grow(ctx, poolBytes) == nil
		}
		for _, caller := range []string{"a", "b"} {
			pooled, inLane, third := fits(caller), fits(caller), fits(caller)
			if !pooled || !inLane || third {
				t.Errorf("%s got room for its results: %v, %v, %v", caller, pooled, inLane, third)
			}
		}
	})
}

func TestAStalledConnectionLeavesTheLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		grow(t, r.Lease(time.Second), 2*poolBytes)()
		grown := grow(t, r.Claim(), 2*poolBytes)
		if grown() {
			t.Fatal("two results are in the lane")
		}
		if time.Sleep(time.Second); !grown() {
			t.Fatal("the lease did not end")
		}
	})
}

func TestAReplyKeepsItsRoomUntilItIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		taken, neverTaken := r.Claim(), r.Claim()
		grow(t, taken, 2*poolBytes)()
		call, end := context.WithCancel(t.Context())
		(&Account{Budget: new(Budget), Result: taken}).Close(call)
		grown := grow(t, neverTaken, 2*poolBytes)
		before := grown()
		if end(); before || !grown() {
			t.Fatal("the room did not last exactly as long as the call")
		}
		(&Account{Budget: new(Budget), Result: neverTaken}).Close(t.Context())
		grown = grow(t, r.Claim(), 2*poolBytes)
		if time.Sleep(lingerTime); !grown() {
			t.Fatal("a context that does not end kept the room")
		}
	})
}

func TestAWaitEndsWithItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New()
		grow(t, r.Claim(), poolBytes)()
		grow(t, r.Claim(), poolBytes)()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		read, err := io.Copy(io.Discard, r.Claim().Reader(ctx, strings.NewReader(strings.Repeat("x", 4*smallBytes))))
		if !errors.Is(err, context.DeadlineExceeded) || read > 2*smallBytes {
			t.Errorf("read %d bytes, then %v", read, err)
		}
	})
}

func TestAccountsShareABudget(t *testing.T) {
	budget := &Budget{Limit: 10}
	first, second := Account{Budget: budget}, Account{Budget: budget}
	if !first.Add(6) || second.Add(6) {
		t.Fatal("the budget must take the first, and not both")
	}
	first.Close(t.Context())
	second.Clear()
	if !second.Add(10) {
		t.Error("the budget was not given back")
	}
}
