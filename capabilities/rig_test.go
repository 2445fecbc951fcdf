package capabilities

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A recorder is a source that keeps what it receives, and by default echoes it.
type recorder struct {
	identity string
	starting chan struct{} // if set, the source starts when it is closed
	answer   func(context.Context, source.Call) (*source.Result, error)

	mu             sync.Mutex
	list           *source.List
	received       []string
	inFlight, peak int
}

const recorderSchema = `{"type":"object","properties":{"repo":{"type":"string"},"text":{"type":"string"},"prNumber":{"type":"integer"},
	"options":{"type":"object","properties":{"dryRun":{"type":"boolean"}}}}}`

// newRecorder has the given tools, of which those that begin with get only read.
func newRecorder(names ...string) *recorder {
	r := &recorder{}
	r.setTools(names...)
	return r
}

func (r *recorder) setTools(names ...string) {
	list := &source.List{}
	for _, name := range names {
		list.Tools = append(list.Tools, source.Tool{
			Name: name, Description: "Does " + name + " well. And more.", InputSchema: []byte(recorderSchema), ReadOnly: strings.HasPrefix(name, "get"),
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = list
}

func (r *recorder) Identity() string { return r.identity }
func (r *recorder) Close() error     { return nil }

func (r *recorder) Tools(ctx context.Context) (*source.List, error) {
	if r.starting != nil {
		select {
		case <-r.starting:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.list == nil {
		return nil, errors.New("no such program")
	}
	return r.list, nil
}

func (r *recorder) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	r.mu.Lock()
	r.received = append(r.received, call.Tool+" "+string(call.Arguments))
	r.inFlight++
	r.peak = max(r.peak, r.inFlight)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inFlight--
	}()
	if r.answer != nil {
		return r.answer(ctx, call)
	}
	return textResult(string(call.Arguments), false), nil
}

func (r *recorder) always(result *source.Result) {
	r.answer = func(context.Context, source.Call) (*source.Result, error) { return result, nil }
}

func (r *recorder) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.received)
}

func (r *recorder) expect(t *testing.T, calls ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.received, calls) {
		t.Errorf("the source received\n%q, want\n%q", r.received, calls)
	}
}

// newRig returns a broker with one server, s.
func newRig(t testing.TB, policyJSON string, config Config) (*Broker, *recorder) {
	t.Helper()
	if err := json.Unmarshal([]byte(policyJSON), &config.Policy); err != nil {
		t.Fatal(err)
	}
	b, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b, addRecorder(t, b, "s", newRecorder("get_checks", "merge", "post", "delete_repo"))
}

func addRecorder(t testing.TB, b *Broker, name string, r *recorder) *recorder {
	t.Helper()
	if err := b.add(name, r, entry{}); err != nil {
		t.Fatal(err)
	}
	return r
}

// runLine runs a command line that has no quoting.
func runLine(t testing.TB, r *Run, line string) command.Reply {
	t.Helper()
	reply := r.Run(t.Context(), command.Request{Args: strings.Fields(line)})
	if reply.Status != 0 && !strings.Contains(reply.Stderr, reply.Note) {
		t.Errorf("%s: the note %q is not in %q", line, reply.Note, reply.Stderr)
	}
	return reply
}

// expectLine checks a command's status, and that its output or message holds text.
func expectLine(t *testing.T, r *Run, line string, status int, text string) command.Reply {
	t.Helper()
	reply := runLine(t, r, line)
	if got := string(reply.Stdout) + reply.Stderr; reply.Status != status || !strings.Contains(got, text) {
		t.Errorf("%.200s: got %d %.400q, want %d %q", line, reply.Status, got, status, text)
	}
	return reply
}

// runTogether runs a line n times at once, and counts the statuses.
func runTogether(t *testing.T, r *Run, n int, line string) map[int]int {
	var mu sync.Mutex
	var calls sync.WaitGroup
	statuses := map[int]int{}
	for range n {
		calls.Go(func() {
			status := runLine(t, r, line).Status
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	calls.Wait()
	return statuses
}

func answering(answer policy.Answer) func(context.Context, policy.Question) (policy.Answer, error) {
	return func(context.Context, policy.Question) (policy.Answer, error) { return answer, nil }
}
