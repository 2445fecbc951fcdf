package capabilities

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/shell/command"
)

func TestOnlyAWriteIsRefusedForAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	b, s := newRig(t, `{"allow": ["*"]}`, Config{AuditPath: path})
	fedBy := func() string { return "line 2: jq: boom" }
	for _, dry := range []bool{false, true} {
		r := b.Begin(RunOptions{ID: "r", DryRun: dry})
		write := r.Run(t.Context(), command.Request{Args: []string{"s.post"}, FedBy: fedBy})
		if write.Status != 1 || !strings.Contains(write.Note, "line 2: jq: boom") || !strings.Contains(write.Note, "|| true") {
			t.Errorf("a write: %+v", write)
		}
		if read := r.Run(t.Context(), command.Request{Args: []string{"s.get_checks", "--pr-number", "1"}, FedBy: fedBy}); read.Status != 0 {
			t.Errorf("a read: %+v", read)
		}
	}
	if first := auditLines(t, path)[0]; s.count() != 2 || first != "r/1 s.post refused {}" {
		t.Errorf("%d calls were sent, and the log begins with %q", s.count(), first)
	}
}
