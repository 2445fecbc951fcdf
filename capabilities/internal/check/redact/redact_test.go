package redact

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/policy"
)

func compile(text string) (Kinds, error) {
	var redactions []policy.Redaction
	if err := json.Unmarshal([]byte(text), &redactions); err != nil {
		return nil, err
	}
	return Compile(redactions)
}

func mustCompile(t testing.TB, text string) Kinds {
	kinds, err := compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return kinds
}

func TestMistakesNameTheirKey(t *testing.T) {
	for text, want := range map[string]string{
		`["ssn"]`:                                 "policy.redact[0]",
		`[{"name": "a b", "pattern": "x"}]`:       "policy.redact[0].name",
		`["card", {"name": "a", "pattern": "("}]`: "policy.redact[1].pattern",
		`[{"name": "a", "pattern": "x*"}]`:        "empty string",
		`[{"name": "a", "regex": "x"}]`:           `"regex"`,
	} {
		if _, err := compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", text, err, want)
		}
	}
}

func newTestRedactor(t testing.TB, key string) *Redactor {
	return mustCompile(t, `["email", "phone", "card", {"name": "badge", "pattern": "B-[0-9]{6}"}]`).Redactor([]byte(key))
}

var tokenHash = regexp.MustCompile(`(EMAIL|PHONE|CARD|BADGE)_[0-9a-f]{8}`)

func restoreText(r *Redactor, text string) (string, error) {
	quoted, _ := json.Marshal(text)
	restored, err := r.Restore(quoted, 1<<30)
	if err == nil {
		err = json.Unmarshal(restored, &text)
	}
	return text, err
}

func TestRedact(t *testing.T) {
	r := newTestRedactor(t, "key")
	for text, want := range map[string]string{
		"Ann <ann.o'neil+x@mail.example.co.uk>, 'bo@example.com'.":         "Ann <EMAIL>, 'EMAIL'.",
		"邮箱是josé@exämple.de谢谢":                                             "邮箱是EMAIL谢谢",
		"+1 (415) 555-0132, 415-555-0132 or +442079460958.":                "PHONE, PHONE or PHONE.",
		"+1-555-0100; (020) 7946 0958; 020 7946 0958 x2":                   "PHONE; PHONE; PHONE x2",
		"4111 1111 1111 1111 123 and 378282246310005":                      "CARD 123 and CARD",
		"card:5555-5555-5555-4444.":                                        "card:CARD.",
		"B-123456 B-12":                                                    "BADGE B-12",
		"B-123456@example.com":                                             "EMAIL",
		`{"a@example.com": 1.10, "n": 9007199254740993}`:                   `{"EMAIL": 1.10, "n": 9007199254740993}`,
		`{"to":"x\nann\u0040example.com"}`:                                 `{"to":"x\nEMAIL"}`,
		`{"raw":"{\"to\":\"ann\\u0040example.com\"}"}`:                     `{"raw":"{\"to\":\"EMAIL\"}"}`,
		"{\"a\":\"\\u0042-123456\"}\n{\"a\":\"\\u002b14155550132\"}":       "{\"a\":\"BADGE\"}\n{\"a\":\"PHONE\"}",
		`Found: {"to":"\u003cann@example.com\u003e\nbo\u0040example.com"}`: `Found: {"to":"\u003cEMAIL\u003e\nEMAIL"}`,
		"https://x.test/?to=ann%40example.com&n=1":                         "https://x.test/?to=EMAIL&n=1",
		"ann&#64;example.com":                                              "EMAIL",
	} {
		got := r.Redact(text)
		if short := tokenHash.ReplaceAllString(got, "$1"); short != want {
			t.Errorf("%s\n got %s\nwant %s", text, short, want)
		}
		if again := r.Redact(got); again != got {
			t.Errorf("%s changes a second time, to %s", got, again)
		}
	}
}

func TestOrdinaryDataIsLeftAlone(t *testing.T) {
	r := newTestRedactor(t, "key")
	for _, text := range []string{
		"2025-01-31 12:00:00 +0100", "2025-01-31T12:00:00+01:00", "1700000000.123400", "1700000000123", "9007199254740993",
		"4111111111111112", "0.4111111111111111", "a4111111111111111f", "192.168.100.200", "v10.200.3000", "+12.5", "+1 -2",
		"123e4567-e89b-12d3-a456-426614174000", "@scope/pkg@1.2.3", "@ann", `{"card":4111111111111111}`, "01-02-2025",
	} {
		if got := r.Redact(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestTokens(t *testing.T) {
	r := newTestRedactor(t, "key")
	token := r.Redact("ann@example.com")
	if newTestRedactor(t, "key").Redact("ann@example.com") != token || r.Redact(`"ann\u0040example.com"`) != `"`+token+`"` {
		t.Error("one value has two tokens")
	}
	other := newTestRedactor(t, "other")
	if _, err := restoreText(other, token); err == nil || other.Redact("ann@example.com") == token {
		t.Error("a token is good under another key")
	}
	if got, err := restoreText(r, "to "+token+"0 GIFT_CARD_20250131"); got != "to ann@example.com0 GIFT_CARD_20250131" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := r.Restore([]byte(`"`+token+token+`"`), 20); err == nil {
		t.Error("the arguments grew past their bound")
	}
}

// Among so many values some hashes collide, and the text spans several windows.
func TestManyValuesComeBack(t *testing.T) {
	r := mustCompile(t, `["email"]`).Redactor([]byte("key"))
	var text strings.Builder
	for i := range 150_000 {
		fmt.Fprintf(&text, "u%d@ex.org ", i)
	}
	redacted := r.Redact(text.String())
	if got, err := restoreText(r, redacted); got != text.String() || strings.Contains(redacted, "@") {
		t.Errorf("the text changed, or an address is left; %v", err)
	}
}

func TestOldTokensAreForgotten(t *testing.T) {
	r := newTestRedactor(t, "key")
	unused, used := r.Redact("a@example.com"), r.Redact("b@example.com")
	for i := range 40 {
		r.tokenFor("BADGE", fmt.Sprint(i, strings.Repeat("x", 1<<20)))
		if _, err := restoreText(r, used); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := restoreText(r, unused); err == nil || len(r.recent)+len(r.old) > 34 {
		t.Errorf("%d tokens are kept", len(r.recent)+len(r.old))
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`{"a":"x\nann\u0040example.com +14155550132"}`)
	f.Add("a%40b.cc&#64; 4111 1111 1111 1111 B-123456 (415) 555-0132")
	r := newTestRedactor(f, "key")
	f.Fuzz(func(t *testing.T, text string) {
		redacted := r.Redact(text)
		if isJSON(text) && strings.Contains(text, `"`) {
			if !isJSON(redacted) {
				t.Errorf("%q is no longer JSON: %q", text, redacted)
			}
		} else if utf8.ValidString(text) && !strings.Contains(text, `\`) && !tokenHash.MatchString(text) {
			if got, err := restoreText(r, redacted); got != text {
				t.Errorf("%q came back as %q, %v", text, got, err)
			}
		}
	})
}

func BenchmarkRedact(b *testing.B) {
	r := mustCompile(b, `["email", "phone", "card"]`).Redactor([]byte("key"))
	row := `{"id":1,"email":"ann@example.com","created":"2025-01-31T12:00:00Z","note":"` + strings.Repeat("Some words. ", 20) + `"}`
	text := "[" + strings.Repeat(row+",", 3000) + row + "]"
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Redact(text)
	}
}
