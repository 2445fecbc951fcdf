package capabilities

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/policy"
)

func reload(t *testing.T, b *Broker, policyJSON string, servers map[string]Server) bool {
	t.Helper()
	var p policy.Policy
	if err := json.Unmarshal([]byte(policyJSON), &p); err != nil {
		t.Fatal(err)
	}
	changed, err := b.Reload(p, nil, servers, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func TestANewDenialHoldsForARunUnderWay(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	r := b.Begin(RunOptions{Ask: func(_ context.Context, q policy.Question) (policy.Answer, error) {
		reload(t, b, `{"deny": ["s.merge", "s.get_checks"], "allow": ["s.`+q.ID+`"]}`, nil)
		return policy.AllowOnce, nil
	}})
	expectLine(t, r, "s.get_checks", 0, "{}")
	expectLine(t, r, "s.merge", 126, `denied by policy.deny[0]`) // while it waited for the person
	expectLine(t, r, "s.get_checks", 126, `denied by policy.deny[1]`)
	expectLine(t, r, "s.post", 0, "{}") // an edit that does not bear on it
	s.expect(t, "get_checks {}", "post {}")
}

func TestRatesSurviveAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newRig(t, `{"rates": [{"tool": "s.get*", "perMinute": 1, "perRun": 2}]}`, Config{})
		r, began := b.Begin(RunOptions{}), time.Now()
		expectLine(t, r, "s.get_checks", 0, "{}")
		reload(t, b, `{"rates": [{"tool": "s.post", "perRun": 9}, {"tool": "s.get*", "perMinute": 1, "perRun": 2}]}`, nil)
		if expectLine(t, r, "s.get_checks", 0, "{}"); time.Since(began) != time.Minute {
			t.Errorf("the second call went after %v", time.Since(began))
		}
		expectLine(t, r, "s.get_checks", 126, "perRun is 2")
	})
}

func TestTokensSurviveAReload(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	r := b.Begin(RunOptions{})
	reload(t, b, `{"redact": ["email"]}`, nil)
	redacted := runLine(t, r, "s.get_checks --text office@shop.example").Stdout
	token := strings.Split(string(redacted), `"`)[3]
	reload(t, b, `{}`, nil)
	if expectLine(t, r, "s.get_checks --text "+token, 0, "office@shop.example"); !strings.HasPrefix(token, "EMAIL_") || s.count() != 2 {
		t.Errorf("got %s", redacted)
	}
}

func TestOnlyAChangedServerIsRestartedAndItsCallsEndFirst(t *testing.T) {
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{})
	var starts atomic.Int32
	var during func()
	server := mcp.NewServer(&mcp.Implementation{Name: "up"}, nil)
	server.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(recorderSchema)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		during()
		return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
	})
	ended := make(chan struct{}, 2)
	up := func(key string) map[string]Server {
		return map[string]Server{"up": {Env: map[string]string{"API_KEY": key}, Connect: func() (io.ReadWriteCloser, error) {
			starts.Add(1)
			ours, theirs := net.Pipe()
			session, err := server.Connect(context.Background(), &mcp.IOTransport{Reader: theirs, Writer: theirs}, nil)
			go func() { _ = session.Wait(); ended <- struct{}{} }()
			return ours, err
		}}}
	}
	r := b.Begin(RunOptions{})
	reload(t, b, `{"allow": ["*"]}`, up("first-4f9a1c"))
	during = func() {
		if reload(t, b, `{"allow": ["*"]}`, up("first-4f9a1c")) || !reload(t, b, `{"allow": ["up.*"]}`, up("first-4f9a1c")) || starts.Load() != 1 {
			t.Errorf("an unchanged entry made %d starts", starts.Load())
		}
		reload(t, b, `{"allow": ["*"]}`, up("second-77e2b0"))
	}
	expectLine(t, r, "up.echo --text whole", 0, "whole")
	<-ended
	during = func() {}
	if expectLine(t, r, "up.echo --text first-4f9a1c", 0, "[redacted]"); starts.Load() != 2 {
		t.Errorf("%d starts", starts.Load())
	}
}
