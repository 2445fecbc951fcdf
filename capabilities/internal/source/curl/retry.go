package curl

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
)

var transientStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// sendWithRetries makes each try a call of its own, so that rules and rates see it.
func (t *transfer) sendWithRetries() error {
	for earlier := t.heads; ; t.retried++ {
		t.heads = earlier
		err := t.send()
		failure, failed := errors.AsType[*network.Failure](err)
		transient := failed && failure.Status == network.StatusTimeout ||
			err == nil && slices.Contains(transientStatuses, t.response.Status)
		if !transient || t.retried >= t.retries {
			return err
		}
		if !source.Sleep(t.call.Ctx, t.pause()) {
			return t.call.Ctx.Err()
		}
	}
}

func (t *transfer) pause() time.Duration {
	seconds := cmp.Or(t.retryDelay, min(1<<min(t.retried, 10), 600))
	told, _ := httpclient.RetryAfter(t.response.Header)
	return max(time.Duration(min(seconds, maxSeconds))*time.Second, told)
}
