package redact

import (
	"maps"
	"strings"
)

// A Registry keeps tokens where all replicas find them.
type Registry struct {
	// Claim stores tokens with their values, and returns what each stands for: another value, if that came first.
	Claim func(wanted map[string]string) (held map[string]string, err error)

	LookUp func(token string) (value string, known bool, err error)
}

// Share has r, and those made from it, keep their tokens in a registry. It must come before any use.
func (r *Redactor) Share(registry Registry) { r.registry = &registry }

// A draft is the tokens of one text that the registry has yet to grant. Until then no other text may use them.
type draft struct {
	wanted map[string]string
	lost   map[string]bool // to other values
}

// redactShared redacts again for as long as another replica has given one of the tokens to another value.
func (r *Redactor) redactShared(text string) string {
	drafting := *r
	drafting.draft = &draft{lost: map[string]bool{}}
	for {
		wanted := map[string]string{}
		drafting.draft.wanted = wanted
		redacted := drafting.redact(text, 0)
		if len(wanted) == 0 {
			return redacted
		}
		held, err := r.registry.Claim(wanted)
		if err != nil {
			return redacted // it hides the data even so, and its new tokens are refused as unknown
		}
		r.mu.Lock()
		for token, value := range wanted {
			if held[token] == value {
				r.remember(token, value)
			} else {
				drafting.draft.lost[token] = true
			}
		}
		r.mu.Unlock()
		if maps.Equal(held, wanted) {
			return redacted
		}
	}
}

// holder returns the value that has a token, if one has. The caller holds r.mu.
func (r *Redactor) holder(token string) (value string, taken bool) {
	value, taken = r.lookUp(token)
	if taken || r.draft == nil {
		return value, taken
	}
	value, taken = r.draft.wanted[token]
	return value, taken || r.draft.lost[token]
}

// resolve asks the registry for a token that this replica does not remember.
func (r *Redactor) resolve(token string) (value string, known bool, err error) {
	value, known = r.valueOf(token)
	if known || r.registry == nil {
		return value, known, nil
	}
	value, known, err = r.registry.LookUp(token)
	if known {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.remember(strings.Clone(token), value)
	}
	return value, known, err
}
