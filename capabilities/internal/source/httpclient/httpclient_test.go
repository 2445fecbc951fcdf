package httpclient

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	const day = 24 * time.Hour
	for header, want := range map[string]time.Duration{ // -1 where nothing is told
		"172800": 2 * day, "0": 0, time.Now().Add(3 * day).UTC().Format(http.TimeFormat): 3 * day, "Fri, 31 Dec 1999 23:59:59 GMT": 0,
		"": -1, "-5": -1, "soon": -1,
	} {
		wait, told := RetryAfter(http.Header{"Retry-After": {header}})
		if told != (want >= 0) || wait.Round(day) != max(want, 0) {
			t.Errorf("%q: got %v, %v", header, wait, told)
		}
	}
}
