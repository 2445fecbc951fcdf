package policy

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func readLog(t *testing.T, path string) (tools []string, torn int) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for entry, err := range ReadAudit(file) {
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
		log := &AuditLog{Path: path}
		for range 50 {
			writers.Go(func() {
				if err := log.Append(AuditEntry{Tool: "s.t", Arguments: arguments}); err != nil {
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
	log := &AuditLog{Path: path}
	for _, tool := range []string{"after.restart", "beside.crash"} {
		crash()
		if err := log.Append(AuditEntry{Tool: tool}); err != nil {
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

func FuzzReadAudit(f *testing.F) {
	f.Add(`{"v":1,"time":"x` + "\n" + `{"v":2}`)
	f.Fuzz(func(t *testing.T, junk string) {
		var last AuditEntry
		for entry, err := range ReadAudit(strings.NewReader(junk + "\n" + `{"v":1,"tool":"s.t"}`)) {
			if err == nil {
				last = entry
			}
		}
		if last.Tool != "s.t" {
			t.Errorf("the entry after %q is lost", junk)
		}
	})
}
