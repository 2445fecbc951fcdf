package worker

import (
	"errors"
	"testing"

	"github.com/toolpipe/toolpipe/policy"
)

func TestLastWordsTellALackOfMemoryFromAFault(t *testing.T) {
	for words, isLimit := range map[string]bool{
		"fatal error: runtime: out of memory\n":                                           true,
		"SIGSEGV: segmentation violation\nPC=0x42f0c7 m=3 sigcode=1 addr=0x0\n":           true,
		"panic: runtime error: nil pointer dereference\n[signal SIGSEGV: segmentation]\n": false,
	} {
		cause := (&process{stderr: firstBytes(words)}).causeOfDeath()
		if _, got := errors.AsType[*policy.LimitError](cause); got != isLimit {
			t.Errorf("%q: %v", words, cause)
		}
	}
}
