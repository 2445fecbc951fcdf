// Package cli makes tools of the host's command-line programs that hold credentials,
// such as gh and psql. A result has two text blocks, stdout and stderr, and the status.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
	"github.com/toolpipe/toolpipe/internal/ledger"
)

const inputSchema = `{"type":"object","properties":{"args":{"type":"array","items":{"type":"string"},"default":[]},` +
	`"stdin":{"type":"string"}},"additionalProperties":false}`

const usage = "Run the person's own %[1]s as `%[1]s ARG...`. " +
	"It sees no files or variables of this shell, and gets stdin only from a pipe or redirection of its own."

// A Program is one CLI.
type Program struct {
	Command     string
	Args        []string
	Env         map[string]string
	Description string
	Err         error
}

func (p Program) command(args []string) (process.Command, error) {
	c := process.Command{Path: p.Command, Args: slices.Concat(p.Args, args), Env: p.Env}
	_, err := process.Find(c)
	return c, cmp.Or(p.Err, err)
}

// A Source has a tool for each program. It keeps no process between calls.
type Source struct {
	programs map[string]Program
	list     source.List
	secrets  secret.Set
	resultMB int
	ledger   *ledger.Ledger
}

// New returns the programs as tools of their names.
func New(programs map[string]Program, resultMB int, memory *ledger.Ledger) *Source {
	s := &Source{programs: programs, resultMB: resultMB, ledger: memory}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		p := programs[name]
		s.secrets.AddCommand(p.Args, p.Env)
		description := strings.TrimSpace(p.Description + "\n\n" + fmt.Sprintf(usage, name))
		s.list.Tools = append(s.list.Tools, source.Tool{Name: name, Description: description, InputSchema: json.RawMessage(inputSchema)})
		if _, err := p.command(nil); err != nil {
			s.list.Problems = append(s.list.Problems, name+": "+err.Error())
		}
	}
	return s
}

// Tools implements [source.Source].
func (s *Source) Tools(context.Context) (*source.List, error) { return &s.list, nil }

// Secrets implements [source.Guarded].
func (s *Source) Secrets() *secret.Set { return &s.secrets }

// Close implements [source.Source]. The contexts of the calls end their processes.
func (s *Source) Close() error { return nil }

type stdinKey struct{}

// WithBinaryStdin gives a call the exact bytes of a stdin that its JSON arguments cannot hold.
func WithBinaryStdin(ctx context.Context, stdin []byte) context.Context {
	return context.WithValue(ctx, stdinKey{}, stdin)
}

// Call implements [source.Source].
func (s *Source) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	var given struct {
		Args  []string `json:"args"`
		Stdin string   `json:"stdin"`
	}
	if err := json.Unmarshal(call.Arguments, &given); err != nil {
		return nil, err
	}
	stdin, binary := ctx.Value(stdinKey{}).([]byte)
	if !binary {
		stdin = []byte(given.Stdin)
	} else if given.Stdin != string(bytes.Runes(stdin)) {
		return nil, source.Unsent.Mark(errors.New("not run: a token cannot be swapped back in a stdin that is not UTF-8"))
	}
	c, err := s.programs[call.Tool].command(given.Args)
	if err == nil {
		c.Dir, err = os.MkdirTemp("", "toolpipe-cli-")
	}
	if err != nil {
		return &source.Result{Status: 127, Fate: source.Unsent, Blocks: []source.Block{{}, {Text: call.Tool + ": not run: " + err.Error() + "\n"}}}, nil
	}
	defer os.RemoveAll(c.Dir)
	return s.run(ctx, c, stdin)
}

func (s *Source) run(ctx context.Context, c process.Command, stdin []byte) (*source.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var size atomic.Int64
	count := func(bytes int) error {
		if size.Add(int64(bytes)) > int64(s.resultMB)<<20 {
			stop(source.TooLarge(s.resultMB))
		}
		return context.Cause(ctx)
	}
	claim := s.ledger.Claim()
	stdout := &output{admit: func(bytes int) error { return cmp.Or(count(bytes), claim.Grow(ctx, bytes)) }}
	stderr := &output{admit: count}
	status, err := process.Run(ctx, c, stdin, stdout, stderr)
	if err != nil {
		claim.Release()
		return nil, err
	}
	blocks := []source.Block{{Text: stdout.text.String()}, {Text: stderr.text.String()}}
	if left, _ := os.ReadDir(c.Dir); len(left) > 0 {
		blocks[1].Text += fmt.Sprintf("toolpipe: what it wrote to its folder, such as %q, is thrown away; have it print to stdout\n", left[0].Name())
	}
	return &source.Result{Status: status, Blocks: blocks, Claim: claim}, nil
}

type output struct {
	text  strings.Builder
	admit func(bytes int) error
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.admit(len(p)); err != nil {
		return 0, err
	}
	return o.text.Write(p)
}
