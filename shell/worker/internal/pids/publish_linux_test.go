package pids

import "testing"

func TestAnotherProcessSeesARange(t *testing.T) {
	first, release := Claim()
	claimed.Delete(first) // which leaves what another process has to go by
	if _, free := publish(first); free || !Running(first+1) {
		t.Errorf("a range in use: free %v, running %v", free, Running(first+1))
	}
	release()
	if Running(first) {
		t.Error("a range that was given back counts as running")
	}
}
