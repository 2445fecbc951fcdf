package rulebook

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolpipe/toolpipe/policy"
)

// ToolRules is the part of a book that bears on one tool.
type ToolRules struct {
	// Write says whether the tool counts as one that changes something, but for the
	// calls that [ToolRules.ForCall] finds to be reads.
	Write bool

	// Decision is the answer for a call that passes no when test, except that a
	// tool is not Deny while some arguments could be allowed or asked about.
	Decision policy.Decision

	rulebook *Rulebook // the common one
	layers   []layer   // the common policy's, then the caller's if it has one
	rates    []*rule   // of both
}

// Tool returns the rules for a tool that goes by the given commands, and that its
// server does or does not call read-only.
func (book *Rulebook) Tool(readOnly bool, commands ...string) *ToolRules {
	t := &ToolRules{Write: !readOnly, rulebook: book.books()[0]}
	for _, b := range book.books() {
		l := b.layerFor(t.Write, commands)
		t.layers, t.rates = append(t.layers, l), append(t.rates, l.rates...)
		t.Write = t.layers[0].write // a caller's reads bear only on its own default
	}
	if t.layers[len(t.layers)-1].corrected {
		t.MakeWrite()
	}
	t.settle()
	return t
}

// books returns the common book, and then a caller's own.
func (book *Rulebook) books() []*Rulebook {
	if book.common == nil {
		return []*Rulebook{book}
	}
	return []*Rulebook{book.common, book}
}

// MakeWrite has every call count as a write, whatever the reads say. It must come before any other use of t.
func (t *ToolRules) MakeWrite() {
	t.Write = true
	for i := range t.layers {
		t.layers[i].write, t.layers[i].reads = true, nil
	}
	t.settle()
}

func (t *ToolRules) settle() {
	t.Decision = policy.Allow
	for _, l := range t.layers {
		if d := l.usual(); strictness[d] > strictness[t.Decision] {
			t.Decision = d
		}
	}
}

var strictness = map[policy.Decision]int{policy.Allow: 0, policy.Ask: 1, policy.Deny: 2}

// ReadsWhen returns the tests of which any one makes a call of this tool a read.
func (t *ToolRules) ReadsWhen() (tests []string) {
	for _, r := range t.layers[0].reads {
		tests = append(tests, r.when.source)
	}
	return tests
}

// ForCall returns the rules for one call, whose arguments may make it a read. If a test
// breaks, the call stays a write, and [ToolRules.Decide] refuses it.
func (t *ToolRules) ForCall(ctx context.Context, arguments json.RawMessage) *ToolRules {
	if !slices.ContainsFunc(t.layers, func(l layer) bool { return len(l.reads) > 0 }) {
		return t
	}
	call := *t
	call.layers = slices.Clone(t.layers)
	for i := range call.layers {
		l := &call.layers[i]
		l.write = l.write && call.Write
		l.classify(ctx, arguments)
		call.Write = call.layers[0].write
	}
	return &call
}

// AsksAboutReads reports whether a call that is a read, and passes no other test, needs approval.
func (t *ToolRules) AsksAboutReads() bool {
	return slices.ContainsFunc(t.layers, func(l layer) bool {
		return l.usual() == policy.Ask && (l.book.fallback != "ask-writes" || slices.ContainsFunc(l.rules, (*rule).unconditional))
	})
}

// Decide rules on one call, and names the rule that decided. If a when test breaks,
// the decision is Deny and err says how; err may quote the arguments.
func (t *ToolRules) Decide(ctx context.Context, arguments json.RawMessage) (d policy.Decision, by string, err error) {
	d, by, err = t.layers[0].decide(ctx, arguments)
	if d == policy.Deny || len(t.layers) == 1 {
		return d, by, err
	}
	own, ownBy, err := t.layers[1].decide(ctx, arguments)
	if strictness[own] > strictness[d] {
		return own, ownBy, err
	}
	return d, by, nil
}
