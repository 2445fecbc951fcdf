package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestHTTPNeedsATokenAndItsOwnSite(t *testing.T) {
	t.Parallel()
	s := newMachine(t, nil).serveHTTP(false)
	initialize := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", strings.TrimSuffix(s.url, "/mcp"), 200},
		{"Authorization", "", 401},
		{"Authorization", "Bearer wrong", 401},
		{"Origin", "https://other.example", 403},
		{"Origin", "null", 403},
		{"Host", "other.example", 403},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url, strings.NewReader(initialize))
		req.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if req.Header.Set(c.header, c.value); c.header == "Host" {
			req.Host = c.value
		}
		if got := statusOf(t, req); got != c.status {
			t.Errorf("%s: %s gave %d, want %d", c.header, c.value, got, c.status)
		}
	}
	health, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(s.url, "mcp")+"healthz", nil)
	if got := statusOf(t, health); got != 200 {
		t.Errorf("/healthz gave %d", got)
	}
}

func statusOf(t *testing.T, req *http.Request) int {
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if challenge := response.Header.Get("WWW-Authenticate"); strings.HasPrefix(challenge, "Bearer ") != (response.StatusCode == http.StatusUnauthorized) {
		t.Errorf("status %d came with the challenge %q", response.StatusCode, challenge)
	}
	return response.StatusCode
}

func TestEachTokenIsKeptApart(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"http": object{"tokens": object{"a": "token-a", "b": "token-b"}}, "policy": object{"redact": []string{"email"}}})
	s := m.serveHTTP(true)
	a, b := m.connect(s.transport("token-a"), clientOptions{version: "2025-06-18"}), m.connect(s.transport("token-b"), clientOptions{})
	a.want("echo mine > f", "(no output)")
	b.want("ls . /calls | grep -c '^f'; true", "0\n")
	m.connect(s.transport("token-a"), clientOptions{}).want("cat f", "mine\n")

	id := pausedID(t, a.execute("up.merge_item"))
	if got := b.call("execute", object{"resume": id}); !got.IsError {
		t.Errorf("another token resumed the run: %q", got.text)
	}
	pausedID(t, a.call("execute", object{"resume": id}))

	token := strings.TrimSpace(a.execute("up.contact | jq -r .email").text)
	b.execute("up.get_item --text " + token)
	if received := m.read("received"); strings.Contains(received, "shop.example") || !strings.HasPrefix(token, "EMAIL_") {
		t.Errorf("with the token %q, the upstream received:\n%s", token, received)
	}
}
