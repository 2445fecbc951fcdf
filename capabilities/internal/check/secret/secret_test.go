package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"
)

func TestHeadersAndURLs(t *testing.T) {
	var s Set
	s.AddHeaders(map[string]string{
		"Authorization": "Basic YW5uOnNlc2FtZS0x", "Cookie": "theme=darkness; session=cookie-1", "Proxy-Authorization": "Odd scheme-1",
		"X-Custom": "0123456789abcdef", "X-GitHub-Api-Version": "2022-11-28", "X-Tenant": "acme-corp", "X-Token": "1",
	})
	s.AddEndpoint("https://bob:url-password@example.com/0123abcd0123abcd0123abcd/aB3aB3aB3aB3aB3aB3aB3/mcp?api_key=in-query&view=everything")
	for _, text := range []string{
		"YW5uOnNlc2FtZS0x", "sesame-1", "cookie-1", "scheme-1", "0123456789abcdef", "url-password", "in-query", "aB3aB3aB3aB3aB3aB3aB3",
	} {
		if got := s.Text(text); got != Mask || string(s.Bytes([]byte(text))) != Mask {
			t.Errorf("%s became %s", text, got)
		}
	}
	const data = "2022-11-28 acme-corp darkness everything 1 0123abcd0123abcd0123abcd"
	if got := s.Text(data); got != data {
		t.Errorf("data became %s", got)
	}
}

func TestEnvironment(t *testing.T) {
	for _, c := range [][3]string{ // a name, its value, and the value as a result shows it
		{"API_TOKEN", "made-up-4f9a", Mask},
		{"PGPASSWORD", "swordfish", Mask},
		{"DB_PASS", "swordfish", Mask},
		{"GITHUB_PAT", "made-up-one", Mask},
		{"MAPS_KEY", "made-up-4f9a", Mask},
		{"AWS_SECRET_ACCESS_KEY", "/made+up/Secret0123456789", Mask},
		{"SECRET_KEY_BASE", "made-up-4f9a", Mask},
		{"ANYTHING", "f3Kq9Zx7Lm2Pv8Rt5Wy1Bn", Mask},
		{"AUTH_HEADER", "Bearer made-up-0123456789", "Bearer " + Mask},
		{"DATABASE_URL", "postgres://app:p%40ss-word@db:5432/shop", "postgres://app:" + Mask + "@db:5432/shop"},
		{"DATABASE_URL", "postgres://orders:orders@db/orders", "postgres://" + Mask + "@db/orders"},
		{"CONNECTION", "Server=dbhost;Password=made-up;Pooling=true", "Server=dbhost;Password=" + Mask + ";Pooling=true"},
		{"HEADERS", `{"Authorization":"Bearer made-up","Version":"2022-06-28"}`, `{"Authorization":"Bearer ` + Mask + `","Version":"2022-06-28"}`},
		{"SLACK_WEBHOOK_URL", "https://example.com/services/T01/aB3aB3aB3aB3aB3aB3aB3", "https://example.com/services/T01/" + Mask},
		{"MEMORY_FILE_PATH", "/data/memory.json"},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/no/such/key.json"},
		{"SSH_KEY", "~/.ssh/id_ed25519"},
		{"PORT", "808080"},
		{"AWS_REGION", "eu-west-1"},
		{"USE_AUTH", "disabled"},
		{"AUTH", "github"},
		{"AUTH_MODE", "oauth2-device"},
		{"TOKEN_URL", "https://example.com/oauth2/token"},
		{"MAX_TOKENS", "10000000"},
		{"JIRA_PROJECT_KEY", "PLATFORM"},
		{"POSTGRES_PASSWORD", "postgres"},
		{"CLOUDFLARE_ACCOUNT_ID", "0123abcd0123abcd0123abcd0123abcd"},
		{"DEPLOYMENT", "shop-production-20250131"},
	} {
		var s Set
		s.AddCommand(nil, map[string]string{c[0]: c[1]})
		if c[2] == "" {
			c[2] = c[1]
		}
		if got := s.Text(c[1]); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[2])
		}
	}
}

func TestArguments(t *testing.T) {
	var s Set
	args := []string{"-y", "some-server", "--token", "after-flag", "--api-key=attached", "--header", "Authorization: Bearer in-arg",
		"--port", "808080", "-e", "DB_PASSWORD=in-docker", "redis://:in-a-url@cache"}
	s.AddCommand(args, map[string]string{"REGION": "eu-west-1"})
	want := "-y some-server --token * --api-key=* --header Authorization: Bearer * --port 808080 -e DB_PASSWORD=* redis://:*@cache"
	if got := strings.ReplaceAll(s.Text(strings.Join(args, " ")), Mask, "*"); got != want {
		t.Errorf("got %s", got)
	}
	if got := s.Message("no eu-west-1"); got != "no "+Mask {
		t.Errorf("the message is %s", got)
	}
}

func TestEscapedForms(t *testing.T) {
	const value = "a/b+c\"d<é f\\g\n😀h"
	var s Set
	s.Add(value)
	inJSON := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted[1 : len(quoted)-1])
	}
	for _, form := range []string{
		value, inJSON(value), inJSON(inJSON(value)), url.QueryEscape(value), url.PathEscape(value), url.QueryEscape(url.PathEscape(value)),
		strings.ToLower(url.QueryEscape(value)), `a\/b+c\"d<\u00e9 f\\g\n\ud83d\ude00h`,
	} {
		if got := s.Text("<" + form + ">"); got != "<"+Mask+">" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestDigitsAreMaskedWhole(t *testing.T) {
	var s Set
	s.Add("135790")
	if got := s.Text("135790 91357901"); got != Mask+" 91357901" {
		t.Errorf("got %s", got)
	}
}

func TestErrorHasBareURLs(t *testing.T) {
	var s Set
	err := s.Error(errors.Join(errors.New(`Post "https://u:p@host:8/s/abcdef0123456789abcd/mcp?k=v#f": see http://h/docs?x.`), io.EOF))
	if want := "Post \"https://host:8/s/[redacted]/mcp\": see http://h/docs.\nEOF"; err.Error() != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", err)
	}
}

func TestRecordedArguments(t *testing.T) {
	for _, arguments := range []string{ // hush becomes ***, and all else stays
		`{"github_token":"hush","slackToken":"hush","X-Api-Key":["hush"],"credentials.key":"hush","db":{"pass":"hush"}}`,
		`{"credentials":{"key":"hush"},"key":"PROJ-1"}`,
		`{"body":"{\"user\":\"ann\",\"password\":\"hush\",\"inner\":\"{\\\"credentials\\\":{\\\"key\\\":\\\"hush\\\"}}\"}"}`,
		`{"text":"sent {\"password\": \"hush\", \"n\": 1} and {'secret': 'hush'}"}`,
		`{"env":[{"name":"DB_PASSWORD","value":"hush"},{"name":"PORT","value":"80"}]}`,
		`{"args":["login","--token","hush","--password=hush","--user","ann"],"command":"db --password hush -v"}`,
		`{"content":"PORT=80\nAPI_TOKEN=hush\nexport DB_PASS='hush'\ndb:\n  password: hush\n  auth: true\n"}`,
		`{"url":"https://ann:hush@example.com/?page_token=p2&access_token=hush&n=1","header":"Cookie: hush"}`,
		`{"sql":"ALTER USER ann PASSWORD 'hush'"}`,
		`{"max_tokens":10,"page_token":"p2","nextPageToken":"p3","NextToken":"p4","continuation_token":"p5","token_type":"a","secret_name":"b"}`,
		`{"bypass":"cache","author":"ann","auth":true,"text":"Invalid token: expired. if token == other {"}`,
	} {
		var r Record
		if got, want := string(r.Arguments([]byte(arguments))), strings.ReplaceAll(arguments, "hush", Hidden); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestRecordedError(t *testing.T) {
	var r Record
	arguments := r.Arguments([]byte(`{"password":"p@ss \"1\"","pwd":4711,"note":"use ghp_` + strings.Repeat("a", 36) + `"}`))
	if want := `{"password":"***","pwd":"***","note":"use ***"}`; string(arguments) != want {
		t.Errorf("got %s", arguments)
	}
	got := r.Text(`p@ss "1" is wrong in "p@ss \"1\"" or p%40ss+%221%22, as is 4711; the old password: hunter2`)
	if want := `*** is wrong in "***" or ***, as is ***; the old password: ***`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(`token: "a\`)
	f.Add(`password=\\"a\\\"b --token 'x' ://a:b@`)
	f.Fuzz(func(t *testing.T, text string) {
		var r Record
		arguments, _ := json.Marshal(map[string]string{"text": text, "token": text})
		if shown := r.Arguments(arguments); !json.Valid(shown) {
			t.Errorf("%s is not JSON", shown)
		}
		r.Text(text)
	})
}

func TestBase64FormsAreMasked(t *testing.T) {
	const value = "made~up?>>>???4f9a"
	var set Set
	set.Add(value)
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for _, before := range []string{"", "k", "k="} {
			got := set.Text(alphabet.EncodeToString([]byte(before + value + "\n")))
			if !strings.Contains(got, Mask) || len(got) > len(Mask)+8 {
				t.Errorf("after %q: %s", before, got)
			}
		}
	}
}
