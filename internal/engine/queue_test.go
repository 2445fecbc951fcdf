package engine

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/shell"
)

// fill takes places until the caller is refused.
func fill(q *queue, caller string) (turns []*turn) {
	for {
		t, err := q.join(caller, true)
		if err != nil {
			return turns
		}
		turns = append(turns, t)
	}
}

func TestTheQueueIsBoundedForEachCallerAndForAll(t *testing.T) {
	q := newQueue()
	var turns []*turn
	for i := range 100 {
		turns = append(turns, fill(q, strconv.Itoa(i))...)
	}
	for caller, want := range map[string][2]int{"0": {24, 256}, "1": {4, 16}, "10": {4, 16}, "11": {0, 16}, "99": {0, 0}} {
		if got := [2]int{q.working[caller], q.waiting[caller]}; got != want {
			t.Errorf("caller %s has %v at work and waiting, want %v", caller, got, want)
		}
	}
	if len(turns) != 64+1024 {
		t.Errorf("%d runs were taken", len(turns))
	}
	q.leave(turns[0])
	if q.working["11"] != 1 {
		t.Errorf("the freed worker did not go to the first caller that had none: %v", q.working)
	}
	for _, turn := range turns[1:] {
		q.leave(turn)
	}
	if len(q.working)+len(q.waiting)+len(q.line) > 0 {
		t.Errorf("left behind: %v, %v, %v", q.working, q.waiting, q.line)
	}
}

func TestAFullQueueRefusesARun(t *testing.T) {
	f := newFixture(t, Config{})
	fill(f.queue, "")
	want := "[exit status 137: the queue for a worker is full, with 256 of your runs in it, and nothing was run; try again when some have ended]\n"
	if got := f.execute("t.post").Text; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheWaitForAWorkerCountsAgainstARunsTime(t *testing.T) {
	f := newFixture(t, Config{})
	var last *turn
	for range 24 {
		last, _ = f.queue.join("", true)
	}
	r := f.newRun(t.Context(), Request{Script: shell.Script{Source: "sleep 30"}, Timeout: time.Hour})
	r.started = r.started.Add(5*time.Second - time.Hour)
	if err := r.begin(); err != nil {
		t.Fatal(err)
	}
	defer r.end()
	go func() {
		for waiting := 0; waiting == 0; time.Sleep(time.Millisecond) {
			f.queue.mu.Lock()
			waiting = len(f.queue.line)
			f.queue.mu.Unlock()
		}
		f.queue.leave(last)
	}()
	outcome := r.carryOut()
	if ending := r.ending(outcome); outcome.Status != 124 || !strings.Contains(ending, "took too long, counting 359") {
		t.Errorf("status %d: %s", outcome.Status, ending)
	}
}
