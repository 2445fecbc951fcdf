package capabilities

import (
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/policy"
)

// Shared is what the brokers of a server's replicas have in common.
type Shared interface {
	// Audit adds an entry to the log; line is its JSON. If awaited, an error keeps the call from being sent.
	Audit(entry policy.AuditEntry, line []byte, awaited bool) error

	// TakeTurn counts a call against the named rates, or else says how long to wait. release follows the call.
	TakeTurn(rates map[string]policy.Rate) (release func(), wait time.Duration, err error)

	// ClaimTokens stores redaction tokens, and returns what each stands for: another value, if that came first.
	ClaimTokens(caller string, wanted map[string]string) (held map[string]string, err error)

	// Token returns what a redaction token stands for.
	Token(caller, token string) (value string, known bool, err error)
}

// shareTokens is for a caller's new redactor.
func (b *Broker) shareTokens(r *redact.Redactor, caller string) {
	shared := b.config.Shared
	if shared == nil {
		return
	}
	r.Share(redact.Registry{
		Claim:  func(wanted map[string]string) (map[string]string, error) { return shared.ClaimTokens(caller, wanted) },
		LookUp: func(token string) (string, bool, error) { return shared.Token(caller, token) },
	})
}
