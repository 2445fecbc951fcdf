package main

import (
	"strings"
	"sync"
	"testing"
)

func TestTwoServersShareOneAuditLog(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	var runs sync.WaitGroup
	for range 2 {
		c := m.serve(clientOptions{})
		runs.Go(func() { c.want(`seq 200 | each up.get_item '{text: ("x" * 9000)}' | wc -l`, "200\n") })
	}
	runs.Wait()
	got := m.toolpipe("audit", "--json")
	if calls, outcomes := strings.Count(got.stdout, `"event":"call"`), strings.Count(got.stdout, `"event":"outcome"`); calls != 400 || outcomes != 400 || got.stderr != "" {
		t.Errorf("%d calls and %d outcomes: %s", calls, outcomes, got.stderr)
	}
}

func TestEveryWriteThatArrivedIsLoggedAfterACrash(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"allow": []string{"up.*"}}})
	cmd := m.command("run", "-c", "seq 900 | each up.merge_item '{prNumber: .}'; sleep 100")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "calls arrive", func() bool { return strings.Count(m.read("received"), "\n") > 50 })
	_ = cmd.Process.Kill()
	_ = cmd.Wait()

	m.toolpipe("run", "-c", "up.delete_item --text after")
	log := m.toolpipe("audit", "--writes").stdout
	wantIn(t, log, `up.delete_item {"text":"after"}`)
	for call := range strings.Lines(m.read("received")) {
		wantIn(t, log, "up."+call)
	}
}

func TestPerRunIsExactInParallel(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"rates": []any{object{"tool": "up.get_*", "perRun": 7, "parallel": 3}}}})
	c := m.serve(clientOptions{})
	for run := 1; run <= 2; run++ {
		wantIn(t, c.execute("seq 40 | each up.get_item '{}' | grep -c 'error.*perRun'").text, "33\n")
		if sent := strings.Count(m.read("received"), "\n"); sent != 7*run {
			t.Errorf("%d calls were sent by %d runs", sent, run)
		}
	}
}
