package capabilities

import (
	"reflect"
	"strings"

	"github.com/toolpipe/toolpipe/policy"
)

// A caller's name says how it came in, so that a subject never has what belongs to a token of its name.
const (
	TokenPrefix   = "token "   // before the name of a bearer token
	SubjectPrefix = "subject " // before an OpenID Connect subject

	// AnyCaller is the key in [Callers] for every caller that has no entry of its own.
	AnyCaller = "*"
)

// A Caller is what one caller of a shared server has to itself.
type Caller struct {
	// Policy applies on top of the common one, and the stricter decision wins.
	// Without a Default, it leaves the calls that no rule of it matches to the common one.
	Policy policy.Policy

	Vars map[string]string // for ${caller:NAME} in the headers of a server, an API or a site
	Key  string            // goes before "policy" in messages, as in "http.callers.ci."
}

// Callers has the entries by [RunOptions].Caller, or [AnyCaller].
type Callers map[string]Caller

func (c Callers) find(caller string) (Caller, bool) {
	if entry, found := c[caller]; found {
		return entry, true
	}
	entry, found := c[AnyCaller]
	return entry, found
}

func (c Callers) admits(caller string) bool {
	_, found := c.find(caller)
	return found || !strings.HasPrefix(caller, SubjectPrefix)
}

// shutOut is for the runs that a subject still has under way when its entry is removed.
var shutOut = Caller{Key: "a removed caller's ", Policy: policy.Policy{Default: "deny", Deny: []policy.Rule{{Tool: "program.*"}}}}

func (c Callers) of(caller string) Caller {
	if !c.admits(caller) {
		return shutOut
	}
	entry, _ := c.find(caller)
	return entry
}

func (c Callers) hasPolicy(caller string) bool { return !reflect.ValueOf(c.of(caller).Policy).IsZero() }

// Admitted reports whether the caller may come in. A subject needs an entry, or one for [AnyCaller].
func (v View) Admitted() bool { return v.broker.terms.Load().callers.admits(v.caller) }
