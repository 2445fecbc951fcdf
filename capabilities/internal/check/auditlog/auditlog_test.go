package auditlog

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolpipe/toolpipe/policy"
)

func readLog(t *testing.T, path string) (tools []string, torn int) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for entry, err := range policy.ReadAudit(file) {
		if err != nil {
			torn++
		} else {
			tools = append(tools, entry.Tool)
		}
	}
	return tools, torn
}

func TestTwoWritersKeepLinesWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "audit.jsonl")
	arguments := []byte(`{"text":"` + strings.Repeat("x", 20_000) + `"}`)
	var writers sync.WaitGroup
	for range 2 {
		log := &Log{Path: path}
		for range 50 {
			writers.Go(func() {
				if err := log.Append(policy.AuditEntry{Tool: "s.t", Arguments: arguments}); err != nil {
					t.Error(err)
				}
			})
		}
	}
	writers.Wait()
	if tools, torn := readLog(t, path); len(tools) != 100 || torn != 0 {
		t.Errorf("%d entries, %d torn", len(tools), torn)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestEntriesAfterATornLineAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	crash := func() {
		old, _ := os.ReadFile(path)
		if err := os.WriteFile(path, append(old, `{"v":1,"time":"2025-01-31T`...), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	log := &Log{Path: path}
	for _, tool := range []string{"after.restart", "beside.crash"} {
		crash()
		if err := log.Append(policy.AuditEntry{Tool: tool}); err != nil {
			t.Fatal(err)
		}
	}
	if tools, torn := readLog(t, path); !slices.Equal(tools, []string{"after.restart", "beside.crash"}) || torn != 2 {
		t.Errorf("got %v and %d torn", tools, torn)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}
