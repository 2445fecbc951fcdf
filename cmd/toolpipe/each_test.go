package main

import "testing"

func TestEachSaysWhatALimitLeftUnsent(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"limits": object{"toolCalls": 3}, "policy": object{"allow": []string{"up.*"}}})
	got := m.serve(clientOptions{}).execute("seq 9 | each up.merge_item '{prNumber: .}' 2>/dev/null | wc -l")
	wantIn(t, got.text, "limits.toolCalls", "5 of 9 were not sent: items 5-9")
}

func TestManyFailuresDoNotCrowdOutEachsNote(t *testing.T) {
	t.Parallel()
	got := newMachine(t, nil).toolpipe("run", "--demo", "-c", "seq 9001 9040 | each crm.get_customer '{id: .}' &>/dev/null")
	wantIn(t, got.stderr, "40 of 40 failed", "(items 1-40)")
}
