package policy

import (
	"strings"
	"testing"
)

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
