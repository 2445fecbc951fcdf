package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

const (
	sessionHeader = "Mcp-Session-Id"
	eventStream   = "text/event-stream"
	maxErrorBody  = 64 << 10
	checkWait     = 5 * time.Second
	farewellWait  = 500 * time.Millisecond
)

var (
	errLoginNeeded = errors.New("the server asks for a login")
	errExpired     = errors.New("the server has ended the session")

	// The protocol says 404 for a lost session, but many servers say 400.
	sessionLost = lazy.Regexp(`(?i)session.?id|session not|(invalid|unknown) session|not initialized`)
)

type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return e.text }

func (s *session) httpTransport() mcp.Transport {
	client := &http.Client{Transport: s, CheckRedirect: httpclient.StayOnOrigin}
	if s.style == olderSSE {
		return &mcp.SSEClientTransport{Endpoint: s.server.endpoint.String(), HTTPClient: client}
	}
	return &mcp.StreamableClientTransport{Endpoint: s.server.endpoint.String(), HTTPClient: client}
}

// RoundTrip is the tap over HTTP.
func (s *session) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
		_ = req.Body.Close()
	}
	if origin := httpclient.Origin(req.URL); origin != httpclient.Origin(s.server.endpoint) {
		return nil, fmt.Errorf("the server wants its messages sent to another origin, %s", origin)
	}
	ex := exchangeIn(req.Context())
	switch {
	case req.Method == http.MethodDelete:
		return s.farewell(req)
	case req.Method == http.MethodGet && ex == nil && s.style != olderSSE && req.Header.Get("Last-Event-ID") == "":
		return s.listen(req), nil
	case req.Method == http.MethodPost:
		return s.post(req, body, ex)
	}
	resp, err := s.send(req, nil)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusBadRequest {
		return nil, s.refused(resp, errorBody(resp))
	}
	return s.tapBody(resp, ex, "")
}

func (s *session) post(req *http.Request, body []byte, ex *exchange) (*http.Response, error) {
	var m message
	_ = decode(body, &m)
	if id, numbered := m.number(); ex != nil && numbered && m.Method != "" {
		s.sending(ex, id)
		if task, named := ex.params["taskId"].(string); named && !s.legacy() {
			req.Header.Set("Mcp-Name", task) // routes it to the node that has the task
		}
	} else {
		ex = nil
	}
	resp, err := s.send(req, body)
	if err != nil {
		if source.FateOf(err) == source.Unsent { // for want of credentials
			s.settle(ex, source.Unsent)
		} else if httpclient.FateOfError(err) == source.Unsent && req.Context().Err() == nil {
			s.settle(ex, source.Unsent)
			s.retire(err)
		}
		return nil, err
	}
	if resp.StatusCode >= http.StatusBadRequest {
		return s.refusedPost(resp, m.Method, ex)
	}
	if !present(m.ID) || m.Method == "" || s.style == olderSSE {
		return resp, nil // no message comes back this way
	}
	return s.tapBody(resp, ex, m.Method)
}

// refusedPost makes an error of most statuses, since the SDK would end the
// session for them and drop the body's words.
func (s *session) refusedPost(resp *http.Response, method string, ex *exchange) (*http.Response, error) {
	body := errorBody(resp)
	inSession := resp.Request.Header.Get(sessionHeader) != "" || s.style == olderSSE
	s.settle(ex, fateOf(resp.StatusCode, body))
	switch {
	case method == methodDiscover:
		resp.Body = io.NopCloser(bytes.NewReader(body)) // it may list the versions to try
		return resp, nil
	case inSession && resp.StatusCode == http.StatusNotFound:
		s.settle(ex, source.Unsent)
		s.retire(errExpired)
	case inSession && resp.StatusCode == http.StatusBadRequest && sessionLost().Match(body):
		s.retire(errExpired)
	}
	return nil, s.refused(resp, body)
}

func errorBody(resp *http.Response) []byte {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	return body
}

func (s *session) refused(resp *http.Response, body []byte) error {
	text := httpclient.Failure(resp.StatusCode, body, &s.server.secrets)
	switch {
	case resp.StatusCode != http.StatusUnauthorized:
		return &statusError{resp.StatusCode, fmt.Sprintf("%s answered %s", s.server.endpoint, text)}
	case s.server.config.HeadersHelper != "":
		return &statusError{resp.StatusCode, "the server refused the headers that its headersHelper printed: " + text}
	case s.server.headers.Get("Authorization") != "":
		return &statusError{resp.StatusCode, "the server refused the configured Authorization header: " + text}
	}
	return fmt.Errorf("%w; run `toolpipe login %s` (%s)", errLoginNeeded, s.server.config.Name, text)
}

// fateOf takes a failure of the server's for an answer only if it is in the protocol's form.
func fateOf(status int, body []byte) source.Fate {
	var m message
	if status >= http.StatusInternalServerError && (decode(body, &m) != nil || m.Error.Kind() != '{') {
		return source.Unanswered
	}
	return httpclient.FateOfStatus(status)
}

// lostAfter reports whether a call was refused because the server has lost the session. Servers
// word that in many ways, so the test is whether a request that always works is refused too.
func (s *session) lostAfter(ctx context.Context, failure error) bool {
	if s.stream != nil || s.client.ID() == "" && s.style != olderSSE || !isRefusal(failure) {
		return false
	}
	s.checks.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, checkWait)
		defer cancel()
		method := methodList
		if s.offers().Tools == nil {
			method = "ping"
		}
		answer, err := s.request(ctx, nil, method, nil)
		answer.claim.Release()
		if isRefusal(err) {
			s.retire(errExpired)
		}
	})
	return errors.Is(context.Cause(s.retired), errExpired)
}

func isRefusal(err error) bool {
	_, own := errors.AsType[*rpcError](err)
	status, _ := errors.AsType[*statusError](err)
	return own || status != nil && status.code != http.StatusTooManyRequests
}

// send adds the credentials. A 401, or a 403 for want of a scope, shows that a request
// was not acted on, so it is sent once more if there is a fresher token.
func (s *session) send(req *http.Request, body []byte) (*http.Response, error) {
	token, err := s.token(req.Context(), "")
	if err != nil {
		return nil, source.Unsent.Mark(err)
	}
	resp, err := s.sendWith(token, req, body)
	if err != nil || token == "" {
		return resp, err
	}
	fresh, renew := "", resp.StatusCode == http.StatusUnauthorized
	if resp.StatusCode == http.StatusForbidden {
		renew, err = s.server.config.Tokens.Widen(req.Context(), resp.Header)
	}
	if renew {
		fresh, err = s.token(req.Context(), token)
	}
	if err == nil && (fresh == "" || fresh == token) {
		return resp, nil
	}
	_ = resp.Body.Close()
	if err != nil {
		return nil, source.Unsent.Mark(err)
	}
	return s.sendWith(fresh, req, body)
}

func (s *session) token(ctx context.Context, rejected string) (string, error) {
	server := s.server
	if server.config.Tokens == nil || server.headers.Get("Authorization") != "" {
		return "", nil
	}
	token, err := server.config.Tokens.Token(ctx, rejected)
	if token != "" {
		server.secrets.Add(token)
	}
	return token, err
}

func (s *session) sendWith(token string, req *http.Request, body []byte) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Body = nil
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	telemetry.SetHeaders(req)
	httpclient.SetHeaders(req, s.server.headers)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for _, cookie := range s.cookies.Cookies(req.URL) {
		req.AddCookie(cookie)
	}
	resp, err := s.sendHelped(req, body)
	if err == nil {
		s.cookies.SetCookies(req.URL, resp.Cookies())
		s.reached.Store(true)
	}
	return resp, err
}

// farewell ends the session on the server's side, without holding up a shutdown.
func (s *session) farewell(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), farewellWait)
	defer cancel()
	return s.send(req.WithContext(ctx), nil)
}

// tapBody replaces a response's body with what the SDK is to see of it.
func (s *session) tapBody(resp *http.Response, ex *exchange, method string) (*http.Response, error) {
	body, mediaType := resp.Body, httpclient.MediaType(resp.Header.Get("Content-Type"))
	if resp.StatusCode >= http.StatusMultipleChoices && resp.Header.Get("Location") != "" {
		return resp, nil
	}
	if mediaType == eventStream {
		resp.Body = s.relayed(body, ex, method)
		return resp, nil
	}
	defer body.Close()
	claim := s.server.config.Ledger.Claim()
	data, err := httpclient.ReadAll(claim.Reader(resp.Request.Context(), body), s.server.config.ResultMB)
	if err != nil {
		claim.Release()
		return nil, err
	}
	answer, ok := s.receive(frame{data, claim}, ex).(*jsonrpc.Response)
	if !ok {
		return nil, fmt.Errorf("%s answered HTTP %d with %s, which is not an MCP message",
			s.server.endpoint, resp.StatusCode, cmp.Or(mediaType, "no content"))
	}
	if data, err = jsonrpc.EncodeMessage(answer); err != nil {
		return nil, err
	}
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(data))
	return resp, nil
}
