package fleet

import (
	"maps"
	"slices"
)

func tokenPlace(caller, token string) string { return token + " " + caller }

// ClaimTokens stores a caller's redaction tokens with their values, unless they are stored
// already. It returns what each stands for from now on, which is another value if that came first.
func (r *Replica) ClaimTokens(caller string, wanted map[string]string) (held map[string]string, err error) {
	r.holdsSecrets.Store(true)
	tokens := slices.Sorted(maps.Keys(wanted)) // so that no two claims wait for each other
	values := make([][]byte, len(tokens))
	for i, token := range tokens {
		values[i], err = r.seal([]byte(wanted[token]), tokenPlace(caller, token))
		if err != nil {
			return nil, err
		}
	}
	held = map[string]string{}
	var token string
	var stored []byte
	err = r.try(func(t *transaction) {
		t.each(`insert into tokens (caller, token, value) select $1, * from unnest($2::text[], $3::bytea[])
			on conflict (caller, token) do update set used = now() returning token, value`,
			[]any{caller, tokens, values}, []any{&token, &stored}, func() {
				value, _ := r.unseal(stored, tokenPlace(caller, token)) // under another key, the token is taken all the same
				held[token] = string(value)
			})
	})
	return held, err
}

// Token returns what a caller's redaction token stands for.
func (r *Replica) Token(caller, token string) (value string, known bool, err error) {
	r.holdsSecrets.Store(true)
	var stored []byte
	err = r.try(func(t *transaction) {
		t.unhurried()
		t.row(`update tokens set used = now() where caller = $1 and token = $2 returning value`, []any{caller, token}, &stored)
	})
	if err != nil || stored == nil {
		return "", false, err
	}
	opened, err := r.unseal(stored, tokenPlace(caller, token))
	return string(opened), err == nil, err
}
