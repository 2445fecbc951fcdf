package capabilities

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/shell/command"
)

// The exit statuses of a tool's command.
const (
	statusFailed   = 1
	statusUsage    = 2
	statusRefused  = 126
	statusNotFound = 127
)

const maxNameBytes = 512 // a longer word is no command

// failure returns a reply whose message starts with the command's name. Its first line is the note.
func failure(status int, name, format string, args ...any) *command.Reply {
	message := spelling.Clip(name+": "+strings.TrimSpace(fmt.Sprintf(format, args...)), 64<<10)
	note, _, _ := strings.Cut(message, "\n")
	if len(note) > 500 {
		note = strings.TrimSuffix(spelling.Clip(note, 500), "…")
	}
	return &command.Reply{Status: status, Stderr: message + "\n", Note: note}
}

type hostCommand func(context.Context, *Run, command.Request) command.Reply

// hostCommand returns the command of that name that is not a tool, or nil.
func (b *Broker) hostCommand(name string) hostCommand {
	switch name {
	case "tools":
		return runTools
	case "show":
		return runShow
	case "curl":
		return b.curl()
	case command.Beside:
		return b.job.beside
	case command.ToolKind:
		return runToolKind
	case command.ToolValue:
		return runToolValue
	}
	return nil
}

// Has implements [command.Tools]. It waits only for the server that name begins with.
func (r *Run) Has(ctx context.Context, name string) bool {
	if r.broker.hostCommand(name) != nil {
		return r.view().currentTerms().deniedBuiltins[name] == ""
	}
	serverName, toolName, dotted := strings.Cut(r.broker.toolName(name), ".")
	s := r.view().server(serverName)
	if s == nil || !dotted || len(name) > maxNameBytes {
		return s != nil && !dotted
	}
	c, err := s.catalog(ctx)
	if err != nil {
		return false
	}
	found := c.find(toolName)
	return len(found) == 1 && !found[0].denied()
}

// Denied implements [command.Tools].
func (r *Run) Denied() []string {
	return slices.Sorted(maps.Keys(r.view().currentTerms().deniedBuiltins))
}

// Run implements [command.Tools].
func (r *Run) Run(ctx context.Context, req command.Request) (reply command.Reply) {
	defer r.broker.survive(&reply)
	defer r.view().hold()()
	var wrote atomic.Bool
	ctx = context.WithValue(ctx, wroteKey{}, &wrote)
	reply = r.dispatch(context.WithValue(ctx, fedByKey{}, req.FedBy), req)
	reply.Wrote = wrote.Load()
	return reply
}

// survive keeps a fault of ours, which one script has run into, from ending the server.
func (b *Broker) survive(reply *command.Reply) {
	if p := recover(); p != nil {
		b.config.Log.Error("a tool command panicked", "panic", p, "stack", string(debug.Stack()))
		*reply = *failure(statusFailed, "toolpipe", "internal error in a tool command; the server's log has the details")
	}
}

func (r *Run) dispatch(ctx context.Context, req command.Request) command.Reply {
	if len(req.Args) == 0 || len(req.Args[0]) > maxNameBytes {
		return command.Reply{Status: statusNotFound}
	}
	name, words := req.Args[0], req.Args[1:]
	if run := r.broker.hostCommand(name); run != nil {
		if by := r.view().currentTerms().deniedBuiltins[name]; by != "" {
			return *failure(statusRefused, name, "denied by %s", by)
		}
		return run(ctx, r, req)
	}
	if _, isCLI := r.broker.clis[name]; isCLI {
		return *r.runCLI(ctx, req)
	}
	serverName, toolName, dotted := strings.Cut(name, ".")
	s := r.view().server(serverName)
	switch {
	case s == nil:
		return r.view().notFound(name)
	case !dotted && (len(words) == 0 || words[0] == "--help" || words[0] == "-h"):
		return r.serverHelp(ctx, s, len(words) > 0)
	case !dotted:
		toolName, words = words[0], words[1:]
	}
	t, reply := r.findTool(ctx, s, toolName)
	if reply != nil {
		return *reply
	}
	return *r.runTool(ctx, t, words, req, false)
}

func (r *Run) findTool(ctx context.Context, s *server, name string) (*tool, *command.Reply) {
	name = spelling.Clip(name, maxNameBytes)
	typed := s.name + "." + name
	c, reply := r.catalogOf(ctx, s, typed)
	if reply != nil {
		return nil, reply
	}
	found := c.find(name)
	if len(found) == 1 {
		return found[0], nil
	}
	found = slices.DeleteFunc(slices.Clone(found), (*tool).denied)
	if len(found) == 0 {
		found = nearestTools(name, c.visible())
	}
	if len(found) == 0 {
		return nil, failure(statusNotFound, typed, "no such tool; `tools %s` lists those of %[1]s", s.name)
	}
	return nil, failure(statusNotFound, typed, "no such tool; did you mean %s?", joinCommands(found))
}

func (r *Run) catalogOf(ctx context.Context, s *server, typed string) (*catalog, *command.Reply) {
	c, err := s.catalog(ctx)
	if err == nil {
		return c, nil
	} else if isWithheld(err) {
		return nil, failure(statusRefused, typed, "refused: %v", err)
	}
	redactor, keyErr := r.broker.redactor(r.options.Caller)
	if keyErr != nil {
		err = keyErr
	}
	return nil, failure(statusFailed, typed, "the server is not available: %s", redactor.Redact(err.Error()))
}

// runTool serves a tool's command. With asValue it prints the result as one JSON value.
func (r *Run) runTool(ctx context.Context, t *tool, words []string, req command.Request, asValue bool) *command.Reply {
	memory := ledger.Account{Budget: r.memory}
	defer memory.Close(ctx)
	line, err := r.parse(t, words, req, &memory)
	if errors.Is(err, schema.ErrHelp) && !t.denied() {
		return &command.Reply{Stdout: []byte(t.help())}
	}
	c, reply := r.call(ctx, t, line, err, &memory)
	if reply != nil {
		return reply
	}
	c.raw, c.asValue = line.Raw, asValue
	return c.reply(req.WriteFile)
}

// parse reads a command line, and counts it and the files that it names against memory.
func (r *Run) parse(t *tool, words []string, req command.Request, memory *ledger.Account) (schema.Line, error) {
	for _, word := range words {
		if !memory.Add(argumentCost([]byte(word))) {
			return schema.Line{}, r.outOfMemory().Ends
		}
	}
	return t.line().Parse(words, func(name string) ([]byte, error) {
		if req.ReadFile == nil || t.denied() {
			return nil, errors.New("files cannot be read here")
		}
		content, err := req.ReadFile(name)
		if !memory.Add(argumentCost(content)) {
			return nil, r.outOfMemory().Ends
		}
		return content, err
	})
}

// argumentCost is about the memory that text takes, parsed and copied on its way to a tool.
func argumentCost(text []byte) int {
	values := 1
	if trimmed := bytes.TrimSpace(text); len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') {
		values += min(jsontree.MaxValues, bytes.Count(text, []byte(","))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")))
	}
	return 4*len(text) + 128*values
}

// Call calls the tool SERVER.TOOL with one JSON object, as its command would.
// Images in the result go to [Run.Images].
func (r *Run) Call(ctx context.Context, name string, arguments json.RawMessage) (reply command.Reply) {
	defer r.broker.survive(&reply)
	defer r.view().hold()()
	serverName, toolName, _ := strings.Cut(name, ".")
	memory := ledger.Account{Budget: r.memory}
	defer memory.Close(ctx)
	c, failed := r.callWithObject(ctx, serverName, toolName, arguments, &memory)
	if failed != nil {
		return *failed
	}
	c.showImages = true
	return *c.reply(nil)
}

// callTool sends one call through the broker for a command such as curl. It returns the
// redacted result, which may be an error result, or else the reply that says why none came.
func (r *Run) callTool(ctx context.Context, server, tool string, arguments json.RawMessage, memory *ledger.Account) (*source.Result, *command.Reply) {
	c, reply := r.callWithObject(ctx, server, tool, arguments, memory)
	if reply != nil {
		return nil, reply
	}
	if c.result.IsError {
		c.end(c.failed(nil))
	} else {
		kept := joinLines(c.texts())
		if len(kept) == 0 {
			kept, _ = c.structured()
		}
		c.keep(kept)
		c.end(&command.Reply{})
	}
	return c.result, nil
}

func (r *Run) callWithObject(ctx context.Context, serverName, toolName string, arguments []byte, memory *ledger.Account) (*call, *command.Reply) {
	s := r.view().server(serverName)
	if s == nil {
		return nil, failure(statusNotFound, spelling.Clip(serverName+"."+toolName, maxNameBytes), "no such tool")
	}
	t, reply := r.findTool(ctx, s, toolName)
	if reply != nil {
		return nil, reply
	}
	if !memory.Add(argumentCost(arguments)) {
		return nil, r.outOfMemory()
	}
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	}
	object, err := t.line().Object(arguments)
	return r.call(ctx, t, schema.Line{Arguments: object}, err, memory)
}
