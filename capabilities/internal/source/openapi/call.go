package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const maxRetries = 5

// A response has been read whole.
type response struct {
	*http.Response
	body []byte
}

func (r response) failed() bool { return r.StatusCode >= http.StatusMultipleChoices }

// Call sends one operation's request.
func (a *API) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, source.Unsent.Mark(err)
	}
	o := c.operations[call.Tool]
	if o == nil {
		return nil, source.Unsent.Mark(fmt.Errorf("the API has no operation %q", call.Tool))
	}
	r, err := o.request(call.Arguments)
	if err != nil {
		return nil, source.Unsent.Mark(err)
	}
	r.claim = a.config.Ledger.Claim()
	resp, err := a.exchange(ctx, o, r)
	if err == nil && call.Paginate && o.method == http.MethodGet {
		resp, err = a.paginate(ctx, o, r, resp)
		if err != nil {
			err = source.Unanswered.Mark(err) // the first page was asked for, whatever became of this one
		}
	}
	if err != nil {
		r.claim.Release()
		return nil, a.secrets.Error(err)
	}
	result := a.result(o, resp)
	result.Claim, result.Fate = r.claim, httpclient.FateOfStatus(resp.StatusCode)
	return result, nil
}

// exchange sends a request, and a read again for as long as it is told to wait.
func (a *API) exchange(ctx context.Context, o *operation, r request) (response, error) {
	for retries := 0; ; retries++ {
		resp, err := a.follow(ctx, r, o.target)
		if err != nil {
			return response{}, err
		}
		body, err := httpclient.ReadAll(r.claim.Reader(ctx, resp.Body), a.config.Limits.ResultMB)
		_ = resp.Body.Close()
		if err != nil {
			return response{}, err
		}
		wait, told := retryAfter(resp)
		if !told || !o.reads || retries == maxRetries || wait >= a.timeLeft(ctx) {
			return response{resp, body}, nil
		}
		if !source.Sleep(ctx, wait) {
			return response{}, ctx.Err()
		}
	}
}

func (a *API) timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return a.config.Limits.Timeout()
}

func retryAfter(resp *http.Response) (wait time.Duration, told bool) {
	wait, told = httpclient.RetryAfter(resp.Header)
	return wait, told && slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusForbidden}, resp.StatusCode)
}

// follow sends a request and follows its redirects. A write is never turned into
// a read without the server saying so, nor sent to another origin.
func (a *API) follow(ctx context.Context, r request, t *target) (*http.Response, error) {
	for hop := range httpclient.MaxRedirects {
		resp, err := a.send(ctx, r, t)
		if err != nil && hop == 0 {
			return nil, httpclient.FateOfError(err).Mark(err)
		} else if err != nil {
			return nil, err
		}
		next, err := resp.Location()
		if err != nil || !httpclient.IsRedirect(resp.StatusCode) {
			return resp, nil
		}
		elsewhere := httpclient.Origin(next) != httpclient.Origin(r.url)
		reads := r.method == http.MethodGet || r.method == http.MethodHead
		switch {
		case r.stays:
			return resp, nil
		case reads:
		case resp.StatusCode == http.StatusSeeOther:
			r.method, r.body, r.header = http.MethodGet, nil, http.Header{"Accept": r.header["Accept"]}
		case elsewhere || resp.StatusCode < http.StatusTemporaryRedirect:
			return resp, nil
		}
		_ = resp.Body.Close()
		r.url = next
		if elsewhere {
			r.body, r.header, t = nil, http.Header{}, nil
		}
	}
	return nil, fmt.Errorf("more than %d redirects", httpclient.MaxRedirects)
}

func (a *API) send(ctx context.Context, r request, t *target) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header = r.header.Clone()
	if user := r.url.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	t.authorize(req)
	return a.transport.RoundTrip(req)
}

func (a *API) result(o *operation, resp response) *source.Result {
	contentType := resp.Header.Get("Content-Type")
	switch {
	case resp.failed():
		text := httpclient.Failure(resp.StatusCode, resp.body, &a.secrets)
		if wait, told := retryAfter(resp.Response); told {
			text += fmt.Sprintf(" (retry after %v)", wait.Round(time.Second))
		} else if next, err := resp.Location(); err == nil {
			text += a.secrets.Error(fmt.Errorf(" (the redirect to %s was not followed)", next)).Error()
		}
		return &source.Result{IsError: true, Blocks: []source.Block{{Text: text}}}
	case o.method == http.MethodHead:
		return &source.Result{Structured: json.RawMessage(headersAsJSON(resp.Header))}
	case len(resp.body) == 0:
		return &source.Result{}
	case httpclient.IsJSON(contentType) && json.Valid(resp.body):
		return &source.Result{Structured: resp.body}
	case utf8.Valid(resp.body) && bytes.IndexByte(resp.body, 0) < 0:
		return &source.Result{Blocks: []source.Block{{Text: string(resp.body)}}}
	}
	return &source.Result{Blocks: []source.Block{{Data: resp.body, MIMEType: httpclient.MediaType(contentType)}}}
}

func headersAsJSON(header http.Header) value {
	var out object
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if name != "Set-Cookie" {
			out.add(strings.ToLower(name), quote(strings.Join(header[name], ", ")))
		}
	}
	return out.value()
}
