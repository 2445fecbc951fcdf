package worker

import (
	"fmt"
	"slices"
	"testing"
)

func TestAFloodOfNotesCrowdsOutNoOtherCommands(t *testing.T) {
	var n notes
	for i := range 200 {
		n.add(fmt.Sprint("s.get: no item ", i))
		if i == 100 {
			n.add("each: 3 writes were not sent")
		}
	}
	got := n.take()
	for _, want := range []string{"s.get: no item 0", "each: 3 writes were not sent", "s.get: no item 199", "there were more notes than these"} {
		if !slices.Contains(got, want) || len(got) > maxNotes {
			t.Errorf("no %q in %q", want, got)
		}
	}
}
