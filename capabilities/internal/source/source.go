// Package source says what the broker needs from a place that has tools: an MCP
// server, an HTTP API or a set of Go functions.
package source

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/internal/ledger"
)

// A Source starts in the background, at its first use if not before. It is safe for concurrent use.
type Source interface {
	// Tools returns the current list. It waits, for as long as ctx allows, while
	// the source is first starting, and returns the cause if it cannot start.
	Tools(ctx context.Context) (*List, error)

	// Call sends one call. An error means that no result came, and says why; [FateOf]
	// reads it. A call that may have reached the upstream is never sent again.
	Call(ctx context.Context, call Call) (*Result, error)

	// Close stops the source and all that it started.
	Close() error
}

// A List never changes: when the tools do, Tools returns another pointer.
type List struct {
	Tools        []Tool
	Prompts      []*mcp.Prompt
	Instructions string
	Problems     []string // what was left out or mended, for a person to read
}

// A Kind says how a tool is called.
type Kind int

// The kinds of tools.
const (
	Plain   Kind = iota
	Task         // it runs only as a task
	StandIn      // it is ours, and reads the server's resources or prompts
)

// The stand-ins for a server's prompts.
const PromptsList, PromptsGet = "prompts_list", "prompts_get"

// A Tool is described in the upstream's own names and bytes.
type Tool struct {
	Name         string
	Title        string
	Description  string
	InputSchema  json.RawMessage `json:",omitempty"`
	OutputSchema json.RawMessage `json:",omitempty"` // may be nil
	ReadOnly     bool
	Kind         Kind

	// Schemas, if set, stands for both schemas, where making them all at the start
	// would cost too much. InputSchema then need only name and describe the
	// top-level parameters, for search.
	Schemas func() (input, output json.RawMessage) `json:"-"`

	// Paginates says that the tool takes --paginate.
	Paginates bool

	// Check and Permit, if set, see the arguments before the policy does. An error
	// from Check makes them bad arguments, and one from Permit denies the call.
	Check, Permit func(arguments []byte) error `json:"-"`
}

// A Call has passed validation and policy.
type Call struct {
	Tool      string          // the upstream's name for it
	Arguments json.RawMessage // an object, to be sent byte for byte
	Kind      Kind            // as it was when the policy decided
	Paginate  bool

	// Elicit passes on the upstream's own question to the person. It is nil if
	// nobody can be asked.
	Elicit func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)

	// Run names the run that makes the call. A question that does not say which call
	// it belongs to is passed on only if all the calls in flight are of one run.
	Run string
}

// A Result is what a tool answered, in the upstream's own bytes.
type Result struct {
	Structured json.RawMessage // may be nil
	Blocks     []Block
	IsError    bool
	Fate       Fate // where the result is not the upstream's own answer
	Status     int  // a CLI's exit status

	// Claim is the room that the result takes. Its receiver releases it.
	Claim *ledger.Claim
}

// A Block is text, or an image or other blob if Data is not nil.
type Block struct {
	Text     string
	Data     []byte
	MIMEType string
}

// A Guarded source has credentials. It keeps them out of its own errors, and the broker
// keeps them out of the results of every source.
type Guarded interface {
	Secrets() *secret.Set
}

// An Identified source can have its list cached from one start to the next.
type Identified interface {
	// Identity tells this upstream from others that have had the same name, by its
	// command line or address. Only a hash of it is stored.
	Identity() string
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
