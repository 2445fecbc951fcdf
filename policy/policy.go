// Package policy says which tool calls may be made, and keeps the record of them.
//
// A program fills in a [Policy] and [Limits] and gives them to a broker. It answers
// the broker's [Question]s, and reads what happened with [ReadAudit].
package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Policy holds the rules for tool calls. Deny beats Ask, Ask beats Allow, and
// Default decides the rest. The zero Policy runs reads and asks about writes.
type Policy struct {
	Allow     []Rule      `json:"allow,omitempty"`
	Ask       []Rule      `json:"ask,omitempty"`
	Deny      []Rule      `json:"deny,omitempty"`
	Default   string      `json:"default,omitempty"`   // "ask-writes" (if empty), "ask" or "deny"
	Reads     ReadRules   `json:"reads,omitempty"`     // calls that only read, whatever their server says
	Writes    []string    `json:"writes,omitempty"`    // globs of tools that write; beats Reads
	Approvals string      `json:"approvals,omitempty"` // "client" (if empty), or "outside": never ask through the MCP client
	Rates     []Rate      `json:"rates,omitempty"`
	Redact    []Redaction `json:"redact,omitempty"`
}

// DeniedBuiltins returns the names under Deny that are no patterns over tools.
func (p Policy) DeniedBuiltins() []string {
	var names []string
	for _, rule := range p.Deny {
		if rule.Tool == "." || !strings.ContainsAny(rule.Tool, ".*?[") {
			names = append(names, rule.Tool)
		}
	}
	return names
}

// A Decision is what the rules say about a call.
type Decision string

// The decisions, each named after its list in a [Policy].
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// A Rule picks out calls. In JSON it is an object, or a string that stands for Tool.
type Rule struct {
	Tool string `json:"tool"`           // a glob over SERVER.TOOL
	When string `json:"when,omitempty"` // a jq test on the arguments as they will be sent
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Rule) UnmarshalJSON(data []byte) error {
	*r = Rule{}
	return unmarshalStrings(data, "a rule", []string{"tool", "when"}, &r.Tool, &r.When)
}

// A Rate bounds the calls of all the tools that match Tool, taken together.
// A zero field sets no bound.
type Rate struct {
	Tool      string `json:"tool"`
	PerMinute int    `json:"perMinute,omitempty"` // over all runs, in any 60 seconds; a further call waits
	Parallel  int    `json:"parallel,omitempty"`  // over all runs; a further call waits
	PerRun    int    `json:"perRun,omitempty"`    // a further call is refused
}

// A Redaction is a kind of data that scripts see only as tokens. In JSON it is an
// object, or a string that stands for Name.
type Redaction struct {
	Name    string `json:"name"`              // without a Pattern: "email", "phone" or "card"
	Pattern string `json:"pattern,omitempty"` // a regular expression, in RE2 syntax
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Redaction) UnmarshalJSON(data []byte) error {
	*r = Redaction{}
	return unmarshalStrings(data, "a redaction", []string{"name", "pattern"}, &r.Name, &r.Pattern)
}

// unmarshalStrings reads an object of strings into fields, or a lone string into the first.
func unmarshalStrings(data []byte, what string, keys []string, fields ...*string) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, fields[0])
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil || members == nil {
		return fmt.Errorf("%s is a string or an object, not %s", what, data)
	}
	for key, value := range members {
		i := slices.Index(keys, key)
		if i < 0 {
			return fmt.Errorf("unknown key %q in %s, which takes %s", key, what, strings.Join(keys, " and "))
		}
		// An empty test, read as none, would widen its rule to every call.
		if json.Unmarshal(value, fields[i]) != nil || *fields[i] == "" {
			return fmt.Errorf("%q in %s must be a string that is not empty, not %s", key, what, value)
		}
	}
	return nil
}
