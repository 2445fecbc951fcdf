package redact

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/policy"
)

// replicas returns redactors that have only a registry in common, which fails once away is set.
func replicas(t *testing.T, away *error) (a, b *Redactor) {
	kinds, err := Compile([]policy.Redaction{{Name: "email"}})
	if err != nil {
		t.Fatal(err)
	}
	stored := map[string]string{}
	registry := Registry{
		Claim: func(wanted map[string]string) (map[string]string, error) {
			held := map[string]string{}
			for token, value := range wanted {
				if _, taken := stored[token]; !taken && *away == nil {
					stored[token] = value
				}
				held[token] = stored[token]
			}
			return held, *away
		},
		LookUp: func(token string) (string, bool, error) {
			value, known := stored[token]
			return value, known, *away
		},
	}
	a, b = kinds.Redactor([]byte("key")), kinds.Redactor([]byte("key"))
	a.Share(registry)
	b.Share(registry)
	return a, b
}

func TestTwoReplicasNeverGiveOneTokenToTwoValues(t *testing.T) {
	a, b := replicas(t, new(error))
	var first, second string
	for seen, i := map[string]string{}, 0; first == ""; i++ { // each alone would give these the same token
		second = fmt.Sprintf("u%d@shop.example", i)
		token := (&Redactor{key: a.key, memory: &memory{recent: map[string]string{}}}).tokenFor("EMAIL", second)
		first, seen[token] = seen[token], second
	}
	tokens := fmt.Sprintf("[%q,%q]", a.Redact(first), b.Redact(second))
	for _, r := range []*Redactor{a, b} {
		got, err := r.Restore([]byte(tokens), 1000)
		if want := fmt.Sprintf("[%q,%q]", first, second); string(got) != want {
			t.Errorf("%s gave %s and %v, want %s", tokens, got, err, want)
		}
	}
}

func TestATokenThatWasNotStoredHidesItsValueAndIsRefused(t *testing.T) {
	away := errors.New("away")
	a, _ := replicas(t, &away)
	token := a.Redact("office@shop.example")
	away = nil
	_, err := a.Restore(fmt.Appendf(nil, "%q", token), 1000)
	if !strings.HasPrefix(token, "EMAIL_") || err == nil {
		t.Errorf("got %s, and the error %v", token, err)
	}
}
