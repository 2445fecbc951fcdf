// Package toolpipe runs Bash scripts in a virtual shell whose commands include your Go
// functions and the tools of MCP servers, with the confinement, limits and policy of
// `toolpipe serve`.
//
// Call [Main] first in main, make a [Shell] with [New], and give scripts to [Shell.Exec].
package toolpipe

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

// Main must be the first thing that a program does, and that a TestMain does. Scripts run
// in confined copies of the program, in which Main never returns. Anywhere else it returns
// at once. The commands given join the standard ones, and reach only what a script can.
func Main(commands ...command.Command) {
	sandbox.Main()
	worker.Main(slices.Concat(builtins.All(), commands))
}

// Config is all that a [Shell] can reach. Its zero value grants nothing, and keeps nothing on disk.
type Config struct {
	Mounts  []Mount
	Funcs   []Func
	Servers map[string]Server // each one's tools become the commands NAME.TOOL
	APIs    map[string]API
	CLIs    map[string]CLI // each runs as the user, with no sandbox
	Sites   []Site         // what curl may reach

	Programs Programs // the host's own, which run in a sandbox

	// By default a read is sent, and a write only if [Ask] approves it.
	Policy Policy
	Limits Limits

	AuditPath string       // the audit log; none if empty
	StateDir  string       // for logins and the redaction key; none are kept if empty
	Log       *slog.Logger // for the servers' troubles; may be nil
}

// These are the types of the packages below, so that one import is enough.
type (
	// Programs says which of the host's programs may run, and what they may see.
	Programs = sandbox.Config

	// A Mount shows a host folder to scripts.
	Mount = vfs.Mount
	// A Server is an upstream MCP server.
	Server = capabilities.Server
	// An API is an HTTP API with an OpenAPI description.
	API = capabilities.API
	// A CLI is a program of the host's that holds credentials.
	CLI = capabilities.CLI
	// A Site is a part of the web.
	Site = capabilities.Site
	// A Policy says which calls are sent, asked about and denied.
	Policy = policy.Policy
	// A Rule names the calls that a part of a Policy applies to.
	Rule = policy.Rule
	// Limits bounds what one run may use.
	Limits = policy.Limits
	// A Call is the record of one tool call.
	Call = capabilities.Call
	// A Question asks a person about one call.
	Question = policy.Question
	// An Answer is the reply to a Question.
	Answer = policy.Answer
)

// The modes of a [Mount].
const (
	ReadOnly  = vfs.ReadOnly
	Overlay   = vfs.Overlay   // changes stay in the workspace
	ReadWrite = vfs.ReadWrite // changes are made on the host
)

// The values of an [Answer].
const (
	Refuse       = policy.Refuse
	AllowOnce    = policy.AllowOnce
	AllowForRun  = policy.AllowForRun
	RefuseAndEnd = policy.RefuseAndEnd
)

// A Func is a Go function as a command. It runs in your process, behind the policy.
type Func struct{ tool engine.Func }

// ReadFunc makes fn, which changes nothing, the command name, such as "shop.price". In is
// a struct whose fields become flags, as [capabilities.AddFunc] describes.
func ReadFunc[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Func {
	return Func{engine.NewFunc(capabilities.Func{Name: name, Description: description, ReadOnly: true}, fn)}
}

// WriteFunc is [ReadFunc] for a function that changes something. By default a call needs
// approval, and a dry run does not make it.
func WriteFunc[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Func {
	return Func{engine.NewFunc(capabilities.Func{Name: name, Description: description}, fn)}
}

// A Shell runs scripts. Files last from one to the next; variables and the current folder
// do not. It is safe for concurrent use.
type Shell struct{ engine *engine.Engine }

// New starts the config's servers in the background, and returns at once.
func New(c Config) (*Shell, error) {
	plain := engine.Config{
		Mounts: c.Mounts, Servers: c.Servers, APIs: c.APIs, CLIs: c.CLIs, Sites: c.Sites, Programs: c.Programs,
		Policy: c.Policy, Limits: c.Limits, Audit: c.AuditPath, StateDir: c.StateDir, Log: c.Log,
	}
	for _, f := range c.Funcs {
		plain.Funcs = append(plain.Funcs, f.tool)
	}
	e, err := engine.Open(plain)
	if err != nil {
		return nil, err
	}
	return &Shell{e}, nil
}

// Close ends the runs under way, and stops every worker and server.
func (s *Shell) Close() error { return s.engine.Close() }

// A Result is what a script did.
type Result struct {
	Stdout string

	// Stderr ends with what the script could not say or has hidden: the limit that ended
	// it, calls that failed, writes that got no answer, and what a dry run held back.
	Stderr string

	Status int
	Calls  []Call // refused ones too
}

// Exec runs a script to its end. One that fails or passes a limit is a Result. An error
// means that ctx ended, or that the run could not start or finish; the Result then holds
// what it had done. Each of its streams may take up to Limits.ResultMB.
func (s *Shell) Exec(ctx context.Context, script string, options ...Option) (Result, error) {
	limit := s.engine.Config().Limits.ResultMB
	full := &policy.LimitError{Key: "resultMB", Value: float64(limit), What: "the output is too large to keep; filter it, or stream it with toolpipe.Output"}
	stdout, stderr := &engine.BoundedText{LimitMB: limit, Full: full}, &engine.BoundedText{LimitMB: limit, Full: full}
	var req engine.Request
	var afterword strings.Builder
	req.Source, req.Stdout, req.Stderr, req.Afterword = script, stdout, stderr, &afterword
	for _, option := range options {
		option.apply(&req)
	}
	if req.Ask == nil {
		req.Ask = askNobody
	}
	outcome := s.engine.Stream(ctx, req)
	return Result{
		Stdout: stdout.Text.String(),
		Stderr: stderr.Text.String() + afterword.String(),
		Status: outcome.Status,
		Calls:  outcome.Calls,
	}, outcome.Err
}

func askNobody(context.Context, Question) (Answer, error) {
	return Refuse, errors.New("it needs approval, and nobody can be asked; give Exec the option Ask, or allow it in Config.Policy")
}
