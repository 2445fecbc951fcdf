package rulebook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/policy"
)

// A layer is the part of one policy, the common one or a caller's, that bears on one tool.
type layer struct {
	book      *Rulebook
	write     bool
	rules     []*rule
	rates     []*rule
	reads     []*rule // those with a when that can make a call a read
	broken    *rule   // the one of them that broke on this call,
	breakage  error   // and how
	corrected bool    // policy.writes names it
	guarded   bool    // see [ToolRules.Guard]
}

func (book *Rulebook) layerFor(write bool, commands []string) layer {
	l := layer{book: book, write: write}
	for _, r := range book.rules {
		switch {
		case !r.matches(commands):
		case r.list == "reads" && r.when != nil:
			if l.write {
				l.reads = append(l.reads, r)
			}
		case r.list == "reads" || r.list == "writes":
			l.write, l.reads = r.list == "writes", nil
			l.corrected = l.write
		case r.list == "rates":
			l.rates = append(l.rates, r)
		default:
			l.rules = append(l.rules, r)
		}
	}
	return l
}

// usual is the layer's part in [ToolRules.Decision].
func (l *layer) usual() policy.Decision {
	d := l.byDefault()
	if i := slices.IndexFunc(l.rules, (*rule).unconditional); i >= 0 {
		d = policy.Decision(l.rules[i].list)
	} else if i := slices.IndexFunc(l.rules, func(r *rule) bool { return r.list != "deny" }); i >= 0 && d == policy.Deny {
		d = policy.Decision(l.rules[i].list)
	}
	if d == policy.Allow && l.guarded && !slices.ContainsFunc(l.rules, func(r *rule) bool { return r.allowsByName() && r.unconditional() }) {
		return policy.Ask
	}
	return d
}

func (r *rule) unconditional() bool { return r.when == nil }

func (l *layer) byDefault() policy.Decision {
	switch fallback := l.book.fallback; {
	case fallback == "deny":
		return policy.Deny
	case fallback == "ask" || fallback == "ask-writes" && l.write:
		return policy.Ask
	}
	return policy.Allow
}

// classify finds whether the arguments make the call a read.
func (l *layer) classify(ctx context.Context, arguments json.RawMessage) {
	input := sync.OnceValues(func() (any, error) { return decodeArguments(arguments) })
	for _, r := range l.reads {
		holds, err := r.when.run(ctx, input, true)
		if err != nil {
			l.write, l.broken, l.breakage = true, r, err
			return
		}
		l.write = l.write && !holds
	}
}

func (l *layer) decide(ctx context.Context, arguments json.RawMessage) (d policy.Decision, by string, err error) {
	if l.broken != nil {
		return policy.Deny, l.broken.String(), l.breakage
	}
	var winner *rule
	named := false
	var failed []string
	input := sync.OnceValues(func() (any, error) { return decodeArguments(arguments) })
	for _, r := range l.rules {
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
	d, by = l.byDefault(), fmt.Sprintf("%spolicy.default %q", l.book.prefix, l.book.fallback)
	if winner != nil {
		d, by = policy.Decision(winner.list), winner.String()
	} else if len(failed) > 0 {
		by += ", as the arguments do not pass " + strings.Join(failed, " or ")
	}
	if d == policy.Allow && l.guarded && !named {
		return policy.Ask, l.book.narrower() + " narrows this server's tools, and does not allow this one by its exact name", nil
	}
	return d, by, nil
}
