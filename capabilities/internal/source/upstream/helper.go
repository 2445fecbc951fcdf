package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
)

const helperWait = 20 * time.Second

// helpedHeaders are what a server's headers helper last printed. The mutex is held
// while it runs, so that requests which were refused together run it once.
type helpedHeaders struct {
	mu      sync.Mutex
	current *http.Header
}

// helperHeaders runs the helper at a session's first request, and again if the server
// has refused the headers that are still the current ones.
func (s *session) helperHeaders(refused *http.Header) (*http.Header, error) {
	s.helped.mu.Lock()
	defer s.helped.mu.Unlock()
	if s.helped.current == refused {
		headers, err := s.server.runHelper(s.ctx)
		if err != nil {
			return nil, fmt.Errorf("its headersHelper failed: %w", err)
		}
		s.helped.current = &headers
	}
	return s.helped.current, nil
}

func (s *Server) runHelper(ctx context.Context) (http.Header, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, helperWait, fmt.Errorf("it took more than %v", helperWait))
	defer cancel()
	// Helpers are written for Claude Code, and tell servers apart by its variables.
	env := map[string]string{"CLAUDE_CODE_MCP_SERVER_NAME": s.config.Name, "CLAUDE_CODE_MCP_SERVER_URL": s.config.URL}
	maps.Copy(env, s.config.Command.Env)
	output, err := process.ShellOutput(ctx, s.config.HeadersHelper, s.config.Command.Dir, env)
	if err != nil {
		return nil, err
	}
	var headers map[string]string
	if json.Unmarshal(output, &headers) != nil {
		return nil, errors.New(`it must print a JSON object of strings, such as {"Authorization": "Bearer …"}`)
	}
	s.secrets.AddHeaders(headers)
	return httpclient.Headers(headers, nil)
}

// sendHelped puts the helper's headers over all others. A 401 shows that the request
// was not acted on, so it is sent once more with fresh ones.
func (s *session) sendHelped(req *http.Request, body []byte) (*http.Response, error) {
	if s.server.config.HeadersHelper == "" {
		return s.server.transport.RoundTrip(req)
	}
	var refused *http.Header
	for {
		headers, err := s.helperHeaders(refused)
		if err != nil {
			return nil, source.Unsent.Mark(err)
		}
		req = req.Clone(req.Context())
		if len(body) > 0 {
			req.Body = io.NopCloser(bytes.NewReader(body))
		}
		httpclient.SetHeaders(req, *headers)
		resp, err := s.server.transport.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || refused != nil {
			return resp, err
		}
		_ = resp.Body.Close()
		refused = headers
	}
}
