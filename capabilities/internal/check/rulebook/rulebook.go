// Package rulebook decides on tool calls by a policy's rules, and holds them to its rates.
package rulebook

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/toolpipe/toolpipe/policy"
)

// A Rulebook applies a policy. It is safe for concurrent use.
type Rulebook struct {
	rules    []*rule // in the order in which they beat one another
	fallback string
	prefix   string      // of its keys in the config
	common   *Rulebook   // the book beneath a caller's; nil for the common one
	counting *sync.Mutex // shared with the books before it; guards every rate's window and every Quota's counts
}

// A rule is one entry of any list that names tools.
type rule struct {
	scope   string // the caller whose counts these are; empty in the common policy
	prefix  string // of its key in the config
	list    string
	index   int
	pattern string
	builtin bool // it takes away a command of the shell's, and matches no tool
	glob    func(command string) bool
	when    *test // may be nil
	rate    *rate // only in the list "rates"
}

func (r *rule) key() string { return fmt.Sprintf("%spolicy.%s[%d]", r.prefix, r.list, r.index) }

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
	return book.fill(p, "")
}

// With returns the book of one caller, in which p applies on top of book and the stricter decision
// wins. Without a default, p leaves the other calls to book. Its keys in the config begin with prefix.
func (book *Rulebook) With(p policy.Policy, prefix, caller string) (*Rulebook, error) {
	own := &Rulebook{fallback: p.Default, prefix: prefix, common: book, counting: book.counting}
	return own.fill(p, caller)
}

func (book *Rulebook) fill(p policy.Policy, scope string) (*Rulebook, error) {
	if !slices.Contains([]string{"", "ask-writes", "ask", "deny"}, p.Default) {
		return nil, fmt.Errorf(`%spolicy.default is %q; it can be "ask-writes", "ask" or "deny"`, book.prefix, p.Default)
	}
	if !slices.Contains([]string{"", "client", "outside"}, p.Approvals) {
		return nil, fmt.Errorf(`%spolicy.approvals is %q; it can be "client" or "outside"`, book.prefix, p.Approvals)
	}
	var err error
	builtins := p.DeniedBuiltins()
	add := func(list string, index int, entry policy.Rule, rate *rate) {
		r := &rule{scope: scope, prefix: book.prefix, list: list, index: index, pattern: entry.Tool, rate: rate}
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
// It passes over those that name builtins, and in a caller's book over the common ones.
func (book *Rulebook) Unmatched(commands []string) iter.Seq2[string, string] {
	return func(yield func(key, pattern string) bool) {
		for _, r := range book.rules {
			if !r.builtin && !r.matches(commands) && !yield(r.key(), r.pattern) {
				return
			}
		}
	}
}
