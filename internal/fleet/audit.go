package fleet

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

// asText makes text fit for a column, which takes only UTF-8, and no NUL.
func asText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

const insertAudit = `insert into audit (id, time, run, entry) select $1, $2, $3, $4 `

// Audit adds an entry to the log; line is its JSON. If a call waits for it, it is on disk
// when Audit succeeds. Any other is kept for as long as the database is away.
func (r *Replica) Audit(entry policy.AuditEntry, line []byte, awaited bool) error {
	args := []any{rand.Text(), entry.Time, entry.Run, asText(string(line))}
	if !awaited {
		r.eventually(func(t *transaction) { t.Queue(insertAudit+`on conflict do nothing`, args...) })
		return nil
	}
	r.mu.Lock()
	run := r.runs[entry.Run]
	r.mu.Unlock()
	if run == nil || !entry.Write || entry.Decision == "dry-run" {
		return r.try(func(t *transaction) { t.Queue(insertAudit, args...) })
	}
	// The lock on the replica's row puts the write either before the run is declared lost, or nowhere.
	logged := false
	err := r.try(func(t *transaction) {
		t.row(insertAudit+`from (select from replicas where id = $5 for key share) as alive returning true`, append(args, run.owner), &logged)
		run.publish(t)
	})
	if err == nil && !logged {
		return errLost
	}
	return err
}

// ReadAudit hands on the log's entries since a time, in the order in which they were added. Given a run, it takes only that one's.
func (d *Database) ReadAudit(ctx context.Context, since time.Time, run string, each func(policy.AuditEntry)) error {
	query, args := `select entry from audit where time >= $1`, []any{since}
	if run != "" {
		query, args = query+` and run = $2`, append(args, asText(run))
	}
	var t transaction
	var entry policy.AuditEntry
	t.each(query+` order by position`, args, []any{&entry}, func() {
		each(entry)
		entry = policy.AuditEntry{}
	})
	return d.named(d.db.SendBatch(ctx, &t.Batch).Close())
}
