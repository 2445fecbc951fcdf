package policy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
)

const auditVersion = 1

// An AuditEntry is one line of the audit log. Each call has a line whose Event is
// "call". One that was sent has a second, "outcome", with the same Run and Call.
// A run that changed files of the host has one more, "files", with no Call or Tool.
type AuditEntry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Event   string    `json:"event"`
	Run     string    `json:"run"`
	Call    int       `json:"call"` // counts from 1 in each run
	Caller  string    `json:"caller,omitempty"`
	Tool    string    `json:"tool"`

	Arguments json.RawMessage `json:"arguments,omitempty"` // redacted, with credentials masked
	SHA256    string          `json:"sha256,omitempty"`    // of the whole Arguments, if they had to be shortened
	Decision  string          `json:"decision,omitempty"`  // "allow", "approved", "dry-run", "deny" or "refused"
	Reason    string          `json:"reason,omitempty"`
	Write     bool            `json:"write,omitempty"`

	Status      *int    `json:"status,omitempty"` // the command's exit status; only in an outcome
	Error       string  `json:"error,omitempty"`
	DurationMs  float64 `json:"durationMs,omitempty"`
	ResultBytes int     `json:"resultBytes,omitempty"`

	Files []FileChange `json:"files,omitempty"`
}

// A FileChange is what a run did to one path, all in all. A folder's path ends in a slash.
type FileChange struct {
	// Change is "created", "changed", "removed", "renamed", or "touched" for a mode or a time.
	// A list that had to be cut ends with "more".
	Change string `json:"change"`
	Path   string `json:"path"`
	From   string `json:"from,omitempty"` // the old path, if it was renamed
}

func (c FileChange) String() string {
	if c.From != "" {
		return c.Change + " " + c.From + " -> " + c.Path
	}
	return c.Change + " " + c.Path
}

// ReadAudit yields the entries of a log. For a line that is torn, or of a version
// that it does not know, it yields an error and goes on.
func ReadAudit(r io.Reader) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		reader := bufio.NewReader(r)
		for number := 1; ; number++ {
			line, err := reader.ReadBytes('\n')
			if len(bytes.TrimSpace(line)) > 0 && !yieldAuditLine(line, number, yield) {
				return
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(AuditEntry{}, err)
				}
				return
			}
		}
	}
}

func yieldAuditLine(line []byte, number int, yield func(AuditEntry, error) bool) bool {
	entry, err := parseAuditEntry(line)
	if err == nil {
		return yield(entry, nil)
	}
	if !yield(AuditEntry{}, fmt.Errorf("line %d: %w", number, err)) {
		return false
	}
	// Another writer may have added a whole entry to the torn one.
	start := fmt.Appendf(nil, `{"v":%d,"time":`, auditVersion)
	if at := bytes.LastIndex(line, start); at > 0 {
		if entry, err := parseAuditEntry(line[at:]); err == nil {
			return yield(entry, nil)
		}
	}
	return true
}

func parseAuditEntry(line []byte) (AuditEntry, error) {
	var entry AuditEntry
	if err := json.Unmarshal(line, &entry); err != nil {
		return entry, fmt.Errorf("not a whole entry: %w", err)
	}
	if entry.Version != auditVersion {
		return entry, fmt.Errorf("an entry of version %d, where %d is known", entry.Version, auditVersion)
	}
	return entry, nil
}
