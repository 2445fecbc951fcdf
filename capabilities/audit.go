package capabilities

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	maxLoggedArguments = 256 << 10
	masked             = "***"
)

func (c *call) auditEntry(event string) policy.AuditEntry {
	return policy.AuditEntry{
		Time: time.Now().UTC(), Event: event, Run: c.run.options.ID, Call: c.record.Number,
		Caller: c.run.options.Caller, Tool: c.tool.command,
	}
}

func (c *call) logDecision(reason string) error {
	if c.run.broker.audit == nil {
		return nil
	}
	entry := c.auditEntry("call")
	entry.Decision, entry.Reason, entry.Write = c.record.Decision, maskInText(spelling.Clip(reason, 1000)), c.record.Write
	arguments, err := jsontree.ParseLenient(c.redacted)
	if err != nil {
		return err
	}
	maskCredentials(arguments)
	if entry.Arguments = arguments.JSON(); len(entry.Arguments) > maxLoggedArguments {
		entry.SHA256 = fmt.Sprintf("%x", sha256.Sum256(entry.Arguments))
		entry.Arguments = shorten(entry.Arguments, maxLoggedArguments)
	}
	return c.run.broker.audit.Append(entry)
}

func (c *call) logOutcome() error {
	if c.run.broker.audit == nil {
		return nil
	}
	entry := c.auditEntry("outcome")
	entry.Status, entry.Error, entry.ResultBytes = &c.record.Status, maskInText(c.record.Error), c.record.ResultBytes
	entry.DurationMs = float64(c.record.Duration.Microseconds()) / 1000
	return c.run.broker.audit.Append(entry)
}

// warnIfUnlogged is for the lines whose loss can no longer stop a call.
func (c *call) warnIfUnlogged(err error) {
	if err != nil {
		c.run.broker.config.Log.Error("cannot write the audit log", "tool", c.tool.command, "error", err)
	}
}

var (
	credentialKey = lazy.Regexp(`^(?:token|pwd|auth)$|(?:password|passwd|passphrase|secret|authorization|cookie|credentials?` +
		`|(?:api|private|secret|access)key|(?:access|api|auth|bearer|bot|private|refresh|session)token)$`)
	// A header, a URL's query or a form, then a URL's password.
	credentialInText = lazy.Regexp(`(?i)(\b(?:authorization|cookie|[\w-]*(?:api-?key|-token)): *)[^\r\n]+` +
		`|(\bbearer +)[\w.~+/=-]{16,}|((?:^|[?&])(?:\w*(?:password|secret|api_?key)|(?:access_|auth_)?token)=)[^&\s]+|(://[^/\s:@]*:)[^/\s@]+(@)`)
	credentialHints = []string{"authorization", "cookie", "key", "token", "bearer", "password", "secret", "@"}
)

// maskCredentials hides those that a script passes itself. The config's are added later, by the source.
func maskCredentials(value *jsontree.Value) {
	if value.Kind == jsontree.String {
		value.Text = maskInText(value.Text)
	}
	for i, item := range value.Items {
		if value.Kind == jsontree.Object && item.Is(jsontree.String|jsontree.Array) && credentialKey().MatchString(spelling.Fold(value.Keys[i])) {
			value.Items[i] = &jsontree.Value{Kind: jsontree.String, Text: masked}
		} else {
			maskCredentials(item)
		}
	}
}

func maskInText(text string) string {
	head := text[:min(len(text), maxLoggedArguments)] // no more can reach the log
	lower := strings.ToLower(head)
	if !slices.ContainsFunc(credentialHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return text
	}
	return credentialInText().ReplaceAllString(head, "${1}${2}${3}${4}"+masked+"${5}") + text[len(head):]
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
