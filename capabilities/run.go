package capabilities

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// RunOptions sets up one [Run]. Its functions may be nil, and are called concurrently.
type RunOptions struct {
	ID     string // names the run in the audit log; random if empty
	Caller string // each caller has redaction tokens of its own
	DryRun bool   // writes are not sent, and are answered with {}; changes to files are thrown away

	// Ask puts a question to the person; an error refuses the call. Its context ends
	// when the answer is no longer needed, as when another call of the same tool was
	// answered with AllowForRun. Without Ask, such calls are refused.
	Ask func(context.Context, policy.Question) (policy.Answer, error)

	// Elicit passes on an upstream server's own question.
	Elicit func(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error)

	// Keep stores each result, after redaction, where the script can read it. Images
	// and blobs that it does not take are written to the script's /tmp.
	Keep func(name string, content []byte) (path string, err error)

	// Installed says whether telemetry may show the name of a program.
	Installed func(program string) bool

	// OnSend is told of each call just before it is sent, and OnCall of each that has
	// ended, refused ones too.
	OnSend, OnCall func(Call)
}

// A Call is the record of one tool call.
type Call struct {
	Number     int // counts from 1 in each run
	Tool       string
	Arguments  json.RawMessage // redacted, without credentials, and shortened if huge
	Decision   string          // "allow", "approved", "dry-run", "deny" or "refused"
	Write      bool
	Sent       bool // it may have reached the upstream
	Unanswered bool // it was sent, and the script got no answer: it may have taken effect
	Masked     bool // a credential in its result was replaced
	Status     int  // the command's exit status
	Error      string

	Start       time.Time
	Duration    time.Duration
	ResultBytes int
	ResultPath  string // from [RunOptions].Keep
}

// An Image is one that a script showed.
type Image struct {
	Name     string
	MIMEType string
	Data     []byte
}

// A Run is the tools as one run of a script sees them. It implements [command.Tools],
// and is safe for concurrent use. It needs no closing: the contexts of its calls end them.
type Run struct {
	broker  *Broker
	options RunOptions
	quota   *rulebook.Quota
	memory  *ledger.Budget

	programCalls atomic.Int64 // starts of programs, and their connections

	mu            sync.Mutex
	calls         []Call
	recordedBytes int // of the arguments in calls
	images        []Image
	notes         []string
	limit         *policy.LimitError
	waits         waits
	noted         sync.Map          // the commands whose second part has been pointed out
	grants        map[string]*grant // by command
}

var (
	_ command.Tools    = (*Run)(nil)
	_ command.Attended = (*Run)(nil)
)

// Begin starts a run.
func (b *Broker) Begin(options RunOptions) *Run {
	if options.ID == "" {
		options.ID = rand.Text()[:10]
	}
	memory := &ledger.Budget{Limit: int64(b.config.Limits.MemoryMB) << 20}
	quota := rulebook.NewQuota(b.config.Limits.ParallelCalls)
	if b.config.Shared != nil {
		quota.TakeTurn = b.config.Shared.TakeTurn
	}
	return &Run{broker: b, options: options, quota: quota, memory: memory}
}

// Calls returns the calls so far, in the order in which they began. One that is still
// under way has status 1.
func (r *Run) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Images returns what the script showed, and the images that [Run.Call] received.
func (r *Run) Images() []Image {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.images)
}

// Notes returns what the person must be told of the calls, whatever the script printed.
func (r *Run) Notes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.notes)
}

func (r *Run) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

// passedLimit returns the limit that the run has gone past, or nil. From then on every
// call is answered with status 137.
func (r *Run) passedLimit() *policy.LimitError {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.limit
}

// exceed records the first limit passed, and returns the reply that ends the run.
func (r *Run) exceed(limit *policy.LimitError) *command.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limit == nil {
		r.limit = limit
	}
	return &command.Reply{Status: r.limit.Status(), Stderr: r.limit.Error(), Ends: r.limit}
}

func (r *Run) outOfMemory() *command.Reply {
	return r.exceed(&policy.LimitError{
		Key: "memoryMB", Value: float64(r.broker.config.Limits.MemoryMB),
		What: "the arguments of the tool calls under way take too much memory",
	})
}
