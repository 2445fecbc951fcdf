package capabilities

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/cli"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/internal/text/jsonout"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

const cliServer = "cli"

// A CLI is a program of the host's that holds credentials, such as gh. It runs as the
// person and outside any sandbox, so only the policy bounds what it does.
type CLI struct {
	Command     string
	Args        []string          // these go before a script's own
	Env         map[string]string // added to a minimal base, such as PATH and HOME
	Description string            // for search and --help

	// Err, if set, is why it cannot be run.
	Err error
}

// AddCLIs makes each program a command of its name, which calls the tool cli.NAME with the
// arguments {"args", "stdin"}. Call it once, before the first run.
func (b *Broker) AddCLIs(clis map[string]CLI) error {
	if len(clis) == 0 {
		return nil
	}
	programs := map[string]cli.Program{}
	for name, c := range clis {
		if name == "" || spelling.Safe(name) != name || b.hostCommand(name) != nil {
			return fmt.Errorf("cli: %q cannot be its name; use letters, digits, - and _, and not a builtin's name", name)
		} else if c.Command == "" && c.Err == nil {
			return fmt.Errorf("cli.%s needs a command", name)
		}
		programs[name] = cli.Program(c)
	}
	b.clis = programs
	return b.add(cliServer, cli.New(programs, b.config.Limits.ResultMB, b.ledger), entry{})
}

// CLIs implements [command.CLIs].
func (r *Run) CLIs() []string { return slices.Collect(maps.Keys(r.broker.clis)) }

// toolName returns the tool behind a CLI's command, and any other name as it is.
func (b *Broker) toolName(name string) string {
	if _, isCLI := b.clis[name]; isCLI {
		return cliServer + "." + name
	}
	return name
}

func (t *tool) isCLI() bool {
	_, is := t.server.source.(*cli.Source)
	return is
}

func (r *Run) runCLI(ctx context.Context, req command.Request) *command.Reply {
	name := req.Args[0]
	given := struct {
		Args  []string `json:"args"`
		Stdin *string  `json:"stdin,omitzero"`
	}{Args: req.Args[1:]}
	if !utf8.ValidString(strings.Join(given.Args, " ")) {
		return failure(statusUsage, name, "an argument is not UTF-8; pass such bytes on stdin")
	}
	if req.Stdin {
		stdin, err := req.ReadFile("-")
		if err != nil {
			return failure(statusFailed, name, "stdin: %s", command.Reason(err))
		}
		given.Stdin = new(string(stdin))
		if !utf8.Valid(stdin) {
			ctx = cli.WithBinaryStdin(ctx, stdin)
		}
	}
	arguments, _ := json.Marshal(given, jsontext.AllowInvalidUTF8(true))
	if help := r.cliHelp(ctx, req.Args, arguments); help != "" {
		return &command.Reply{Stdout: []byte(help)}
	}
	memory := ledger.Account{Budget: r.memory}
	defer memory.Close(ctx)
	c, reply := r.callWithObject(ctx, cliServer, name, arguments, &memory)
	if reply != nil {
		return reply
	}
	return c.cliReply()
}

// cliHelp answers a lone --help where the program's own would need approval.
func (r *Run) cliHelp(ctx context.Context, line []string, arguments []byte) string {
	if !slices.Equal(line[1:], []string{"--help"}) {
		return ""
	}
	t, _ := r.findTool(ctx, r.view().server(cliServer), line[0])
	if t == nil || t.denied() {
		return ""
	}
	if decision, _, _ := t.rules().ForCall(ctx, arguments).Decide(ctx, arguments); decision == policy.Allow {
		return ""
	}
	return t.help()
}

// cliReply passes on the program's own output and status, and ends the call.
func (c *call) cliReply() *command.Reply {
	reply := &command.Reply{Verbatim: true, Status: c.result.Status}
	if c.record.Decision != decisionDryRun {
		reply.Stdout, reply.Stderr = []byte(c.result.Blocks[0].Text), c.result.Blocks[1].Text
	}
	c.keep(reply.Stdout)
	if reply.Status != 0 {
		reply.Note, _, _ = strings.Cut(strings.TrimSpace(reply.Stderr[:min(len(reply.Stderr), 500)]), "\n")
	} else if c.asValue {
		reply.Stdout = jsonout.Value(reply.Stdout, c.raw)
	}
	return c.end(reply)
}
