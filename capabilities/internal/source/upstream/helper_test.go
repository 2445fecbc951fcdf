package upstream

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
)

func TestHeadersHelperRunsAgainWhenItsHeadersAreRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is for sh")
	}
	dir, server := t.TempDir(), sdkServer([]string{lastLegacyVersion})
	var valid atomic.Value
	rotate := func(token string) {
		valid.Store("Bearer up-" + token)
		if err := os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid.Load() {
			http.Error(w, "stale: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	rotate("first-0123456789")
	f := launch(t, Config{URL: site.URL, Headers: map[string]string{"Authorization": "overridden"}, Command: process.Command{Dir: dir},
		HeadersHelper: `printf '{"Authorization": "Bearer %s-%s"}' "$CLAUDE_CODE_MCP_SERVER_NAME" "$(cat token)"`})
	f.wantEcho()
	rotate("second-0123456789")
	f.wantEcho()

	valid.Store("revoked")
	_, err := f.try("echo", "{}")
	wantError(t, err, "headersHelper", "[redacted]")

	for helper, cause := range map[string]string{"echo locked >&2; false": "locked", "echo plain": "JSON object"} {
		broken := launch(t, Config{URL: site.URL, HeadersHelper: helper})
		_, err := broken.Tools(broken.ctx)
		wantError(t, err, "headersHelper failed", cause)
	}
}
