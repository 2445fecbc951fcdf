package capabilities

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/policy"
)

// terms is a policy with what is compiled from it. It never changes once a broker has it.
type terms struct {
	policy  policy.Policy
	callers Callers // only in the common terms

	// In a caller's terms, these hold the common policy too.
	book           *rulebook.Rulebook
	kinds          redact.Kinds
	deniedBuiltins map[string]string // the key that denies each
	outside        bool              // approvals never go through the client
}

func newTerms(p policy.Policy, callers Callers) (*terms, error) {
	book, err := rulebook.New(p)
	if err != nil {
		return nil, err
	}
	t, err := (&terms{deniedBuiltins: map[string]string{}}).with(p, book, "")
	if err != nil {
		return nil, err
	}
	t.callers = callers
	for _, caller := range slices.Sorted(maps.Keys(callers)) {
		if _, err := t.compileFor(caller); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// with returns t with a policy on top, whose keys begin with prefix.
func (t *terms) with(p policy.Policy, book *rulebook.Rulebook, prefix string) (*terms, error) {
	kinds, err := redact.Compile(p.Redact)
	if err != nil {
		return nil, fmt.Errorf("%s%w", prefix, err)
	}
	next := &terms{
		policy: p, book: book, kinds: slices.Concat(t.kinds, kinds),
		deniedBuiltins: maps.Clone(t.deniedBuiltins), outside: t.outside || p.Approvals == "outside",
	}
	for _, name := range p.DeniedBuiltins() {
		next.deniedBuiltins[name] = prefix + "policy.deny"
	}
	return next, nil
}

func (t *terms) compileFor(caller string) (*terms, error) {
	entry := t.callers.of(caller)
	book, err := t.book.With(entry.Policy, entry.Key, caller)
	if err != nil {
		return nil, err
	}
	return t.with(entry.Policy, book, entry.Key)
}

// forCaller returns a caller's terms, which go on with the counts of its old ones, if it has had any.
func (t *terms) forCaller(caller string, old *terms) *terms {
	own, err := t.compileFor(caller)
	if err != nil {
		panic(err) // newTerms has compiled every entry
	}
	if old != nil {
		own.book.Succeed(old.book)
	}
	return own
}

func (t *terms) sameAs(other *terms) bool {
	return reflect.DeepEqual(t.policy, other.policy) && reflect.DeepEqual(t.callers, other.callers)
}
