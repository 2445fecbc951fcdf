package main

import "testing"

func TestEachSaysWhatALimitLeftUnsent(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"limits": object{"toolCalls": 3}, "policy": object{"allow": []string{"up.*"}}})
	got := m.serve(clientOptions{}).execute("seq 9 | each up.merge_item '{prNumber: .}' 2>/dev/null | wc -l")
	wantIn(t, got.text, "limits.toolCalls", "5 of 9 were not sent: items 5-9")
}
