package capabilities

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/auditlog"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/policy"
)

const maxLoggedArguments = 256 << 10

func (b *Broker) audits() bool { return b.audit != nil || b.config.Shared != nil }

// log adds an entry to each log that there is. If it is awaited, a call goes on only once it is there.
func (b *Broker) log(entry policy.AuditEntry, awaited bool) error {
	if b.config.Shared != nil {
		line, err := auditlog.Line(entry)
		if err == nil {
			err = b.config.Shared.Audit(entry, line, awaited)
		}
		if err != nil || b.audit == nil {
			return err
		}
	}
	return b.audit.Append(entry)
}

func (c *call) auditEntry(event string) policy.AuditEntry {
	return policy.AuditEntry{
		Time: time.Now().UTC(), Event: event, Run: c.run.options.ID, Call: c.record.Number,
		Caller: c.run.options.Caller, Tool: c.tool.command,
	}
}

func (c *call) logDecision(reason string) error {
	if !c.run.broker.audits() {
		return nil
	}
	entry := c.auditEntry("call")
	entry.Decision, entry.Reason, entry.Write = c.record.Decision, c.shownText(reason), c.record.Write
	entry.Arguments = c.shown
	if len(c.shown) > maxLoggedArguments {
		entry.SHA256 = fmt.Sprintf("%x", sha256.Sum256(entry.Arguments))
		entry.Arguments = shorten(entry.Arguments, maxLoggedArguments)
	}
	refused := entry.Decision == decisionDeny || entry.Decision == decisionRefused
	return c.run.broker.log(entry, !refused)
}

func (c *call) logOutcome() error {
	if !c.run.broker.audits() {
		return nil
	}
	entry := c.auditEntry("outcome")
	entry.Status, entry.Error, entry.ResultBytes = &c.record.Status, c.record.Error, c.record.ResultBytes
	entry.DurationMs = float64(c.record.Duration.Microseconds()) / 1000
	return c.run.broker.log(entry, false)
}

// LogFiles adds a line to the audit log for the files of the host that the run changed.
func (r *Run) LogFiles(changes []policy.FileChange) {
	b := r.broker
	if !b.audits() {
		return
	}
	entry := policy.AuditEntry{Time: time.Now().UTC(), Event: "files", Run: r.options.ID, Caller: r.options.Caller, Write: true}
	for _, change := range changes {
		change.Path, change.From = b.mask(change.Path), b.mask(change.From)
		entry.Files = append(entry.Files, change)
	}
	if err := b.log(entry, false); err != nil {
		b.config.Log.Error("cannot write the audit log", "run", r.options.ID, "error", err)
	}
}

// warnIfUnlogged is for the lines whose loss can no longer stop a call.
func (c *call) warnIfUnlogged(err error) {
	if err != nil {
		c.run.broker.config.Log.Error("cannot write the audit log", "tool", c.tool.command, "error", err)
	}
}

// shorten returns a JSON object of about room bytes at most. It cuts long strings and
// lists first, so that padding cannot push the other arguments out of sight.
func shorten(arguments []byte, room int) []byte {
	if len(arguments) <= room {
		return arguments
	}
	if value, err := jsontree.ParseLenient(arguments); err == nil {
		for each := room / 2; each >= 32; each /= 4 {
			cutValue(value, each)
			if short := value.JSON(); len(short) <= room {
				return short
			}
		}
	}
	cut := &jsontree.Value{Kind: jsontree.Object}
	cut.Set("…", &jsontree.Value{Kind: jsontree.String, Text: spelling.Clip(string(arguments[:room]), room/2)})
	return cut.JSON()
}

func cutValue(value *jsontree.Value, size int) {
	if value.Kind == jsontree.String {
		value.Text = spelling.Clip(value.Text, size)
	}
	if most := size / 8; value.Kind == jsontree.Array && len(value.Items) > most+1 {
		value.Items = append(value.Items[:most], &jsontree.Value{Kind: jsontree.String, Text: "…"})
	}
	for _, item := range value.Items {
		cutValue(item, size)
	}
}
