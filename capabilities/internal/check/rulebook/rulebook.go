// Package rulebook decides on tool calls by a policy's rules, and holds them to its rates.
package rulebook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/policy"
)

// A Rulebook applies a policy. It is safe for concurrent use.
type Rulebook struct {
	rules    []*rule // in the order in which they beat one another
	fallback string
	counting *sync.Mutex // shared with the books before it; guards every rate's window and every Quota's counts
}

// A rule is one entry of any list that names tools.
type rule struct {
	list    string
	index   int
	pattern string
	builtin bool // it takes away a command of the shell's, and matches no tool
	glob    func(command string) bool
	when    *test // may be nil
	rate    *rate // only in the list "rates"
}

func (r *rule) key() string { return fmt.Sprintf("policy.%s[%d]", r.list, r.index) }

func (r *rule) String() string {
	if r.when != nil {
		return fmt.Sprintf("%s %q when %s", r.key(), r.pattern, r.when.source)
	}
	return fmt.Sprintf("%s %q", r.key(), r.pattern)
}

func (r *rule) matches(commands []string) bool {
	return slices.ContainsFunc(commands, r.glob)
}

// New compiles p. An error names the key that is wrong.
func New(p policy.Policy) (*Rulebook, error) {
	book := &Rulebook{fallback: cmp.Or(p.Default, "ask-writes"), counting: new(sync.Mutex)}
	if !slices.Contains([]string{"ask-writes", "ask", "deny"}, book.fallback) {
		return nil, fmt.Errorf(`policy.default is %q; it can be "ask-writes", "ask" or "deny"`, p.Default)
	}
	if !slices.Contains([]string{"", "client", "outside"}, p.Approvals) {
		return nil, fmt.Errorf(`policy.approvals is %q; it can be "client" or "outside"`, p.Approvals)
	}
	var err error
	builtins := p.DeniedBuiltins()
	add := func(list string, index int, entry policy.Rule, rate *rate) {
		r := &rule{list: list, index: index, pattern: entry.Tool, rate: rate}
		r.builtin = list == "deny" && slices.Contains(builtins, entry.Tool)
		book.rules = append(book.rules, r)
		err = cmp.Or(err, r.compile(entry.When))
	}
	for i, rules := range [][]policy.Rule{p.Deny, p.Ask, p.Allow, p.Reads.Rules()} {
		for index, entry := range rules {
			add([]string{"deny", "ask", "allow", "reads"}[i], index, entry, nil)
		}
	}
	for index, pattern := range p.Writes {
		add("writes", index, policy.Rule{Tool: pattern}, nil)
	}
	for index, entry := range p.Rates {
		add("rates", index, policy.Rule{Tool: entry.Tool}, &rate{Rate: entry, usage: &usage{}})
	}
	if err != nil {
		return nil, err
	}
	return book, nil
}

func (r *rule) compile(when string) (err error) {
	if r.glob, err = policy.Glob(r.pattern); err != nil {
		return fmt.Errorf("%s: %w", r.key(), err)
	}
	if when != "" {
		if r.builtin {
			return fmt.Errorf("%s.when: %q is not SERVER.TOOL, and a builtin has no arguments to test", r.key(), r.pattern)
		}
		if r.when, err = compileTest(when); err != nil {
			return fmt.Errorf("%s.when: %w", r.key(), err)
		}
	}
	if r.rate != nil {
		return r.rate.prepare(r.key())
	}
	return nil
}

// Unmatched yields the key and the pattern of each rule that matches none of the commands.
// It passes over those that name builtins.
func (book *Rulebook) Unmatched(commands []string) iter.Seq2[string, string] {
	return func(yield func(key, pattern string) bool) {
		for _, r := range book.rules {
			if !r.builtin && !r.matches(commands) && !yield(r.key(), r.pattern) {
				return
			}
		}
	}
}

// ToolRules is the part of a policy that bears on one tool.
type ToolRules struct {
	// Write says whether the tool counts as one that changes something, but for the
	// calls that [ToolRules.ForCall] finds to be reads.
	Write bool

	// Decision is the answer for a call that passes no when test, except that a
	// tool is not Deny while some arguments could be allowed or asked about.
	Decision policy.Decision

	rulebook  *Rulebook
	rules     []*rule
	rates     []*rule
	reads     []*rule // those with a when that can make a call a read
	broken    *rule   // the one of them that broke on this call,
	breakage  error   // and how
	corrected bool    // policy.writes names it
	guarded   bool    // see [ToolRules.Guard]
}

// Tool returns the rules for a tool that goes by the given commands, and that its
// server does or does not call read-only.
func (book *Rulebook) Tool(readOnly bool, commands ...string) *ToolRules {
	t := &ToolRules{Write: !readOnly, rulebook: book}
	for _, r := range book.rules {
		switch {
		case !r.matches(commands):
		case r.list == "reads" && r.when != nil:
			if t.Write {
				t.reads = append(t.reads, r)
			}
		case r.list == "reads" || r.list == "writes":
			t.Write, t.reads = r.list == "writes", nil
			t.corrected = t.Write
		case r.list == "rates":
			t.rates = append(t.rates, r)
		default:
			t.rules = append(t.rules, r)
		}
	}
	t.Decision = t.byDefault()
	if i := slices.IndexFunc(t.rules, func(r *rule) bool { return r.when == nil }); i >= 0 {
		t.Decision = policy.Decision(t.rules[i].list)
	} else if i := slices.IndexFunc(t.rules, func(r *rule) bool { return r.list != "deny" }); i >= 0 && t.Decision == policy.Deny {
		t.Decision = policy.Decision(t.rules[i].list)
	}
	return t
}

// ReadsWhen returns the tests of which any one makes a call of this tool a read.
func (t *ToolRules) ReadsWhen() (tests []string) {
	for _, r := range t.reads {
		tests = append(tests, r.when.source)
	}
	return tests
}

// ForCall returns the rules for one call, whose arguments may make it a read. If a test
// breaks, the call stays a write, and [ToolRules.Decide] refuses it.
func (t *ToolRules) ForCall(ctx context.Context, arguments json.RawMessage) *ToolRules {
	if len(t.reads) == 0 {
		return t
	}
	call := *t
	input := sync.OnceValues(func() (any, error) { return decodeArguments(arguments) })
	for _, r := range t.reads {
		holds, err := r.when.run(ctx, input, true)
		if err != nil {
			call.Write, call.broken, call.breakage = true, r, err
			break
		}
		call.Write = call.Write && !holds
	}
	return &call
}

// AsksAboutReads reports whether a call that is a read, and passes no other test, needs approval.
func (t *ToolRules) AsksAboutReads() bool {
	return t.Decision == policy.Ask && (t.rulebook.fallback != "ask-writes" || slices.ContainsFunc(t.rules, func(r *rule) bool { return r.when == nil }))
}

func (t *ToolRules) byDefault() policy.Decision {
	switch {
	case t.rulebook.fallback == "deny":
		return policy.Deny
	case t.rulebook.fallback == "ask" || t.Write:
		return policy.Ask
	}
	return policy.Allow
}

// Decide rules on one call, and names the rule that decided. If a when test breaks,
// the decision is Deny and err says how; err may quote the arguments.
func (t *ToolRules) Decide(ctx context.Context, arguments json.RawMessage) (d policy.Decision, by string, err error) {
	if t.broken != nil {
		return policy.Deny, t.broken.String(), t.breakage
	}
	var winner *rule
	named := false
	var failed []string
	input := sync.OnceValues(func() (any, error) { return decodeArguments(arguments) })
	for _, r := range t.rules {
		holds := true
		if r.when != nil {
			// Every test runs, so that a broken one refuses whatever the rules' order.
			if holds, err = r.when.run(ctx, input, r.list == "allow"); err != nil {
				return policy.Deny, r.String(), err
			}
		}
		named = named || holds && r.allowsByName()
		if holds && winner == nil {
			winner = r
		} else if !holds && r.list == "allow" {
			failed = append(failed, r.String())
		}
		if winner != nil && winner.list == "deny" {
			break
		}
	}
	d, by = t.byDefault(), fmt.Sprintf("policy.default %q", t.rulebook.fallback)
	if winner != nil {
		d, by = policy.Decision(winner.list), winner.String()
	} else if len(failed) > 0 {
		by += ", as the arguments do not pass " + strings.Join(failed, " or ")
	}
	if d == policy.Allow && t.guarded && !named {
		return policy.Ask, "the config narrows this server's tools, and does not allow this one by its exact name", nil
	}
	return d, by, nil
}
