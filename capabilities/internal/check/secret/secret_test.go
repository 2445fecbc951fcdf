package secret

import (
	"errors"
	"io"
	"testing"
)

func TestOnlyCredentialsAreMasked(t *testing.T) {
	var s Set
	s.AddHeaders(map[string]string{
		"Authorization": "Basic YW5uOnNlc2FtZS0x", "X-Api-Key": `a/b+c"d<e`, "Cookie": "theme=darkness; session=cookie-1",
		"X-Custom": "0123456789abcdef", "X-GitHub-Api-Version": "2022-11-28", "X-Tenant": "acme-corp", "X-Token": "1",
	})
	s.AddURL("https://bob:url-password@example.com/?api_key=in-query&view=everything")
	s.AddCommand([]string{"--token", "after-flag", "--api-key=attached", "Authorization: Bearer in-arg", "--port", "808080"},
		map[string]string{"ANYTHING": "from-env", "DB": "postgres://u:db-password@db/x"})
	for _, text := range []string{
		"YW5uOnNlc2FtZS0x", "sesame-1", `a/b+c"d<e`, `a\/b+c\"d<e`, `a/b+c\"d\u003ce`, "a%2Fb%2Bc%22d%3Ce", "cookie-1",
		"0123456789abcdef", "url-password", "in-query", "after-flag", "attached", "in-arg", "from-env", "db-password",
	} {
		if got := s.Text(text); got != Mask || string(s.Bytes([]byte(text))) != Mask {
			t.Errorf("%s became %s", text, got)
		}
	}
	const data = "2022-11-28 acme-corp darkness everything 1 808080"
	if got := s.Text(data); got != data {
		t.Errorf("data became %s", got)
	}
}

func TestErrorHasBareURLs(t *testing.T) {
	var s Set
	err := s.Error(errors.Join(errors.New(`Post "https://u:p@host:8/s/abcdef0123456789abcd/mcp?k=v#f": see http://h/docs?x.`), io.EOF))
	if want := "Post \"https://host:8/s/[redacted]/mcp\": see http://h/docs.\nEOF"; err.Error() != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", err)
	}
}
