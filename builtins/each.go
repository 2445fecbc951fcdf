package builtins

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/jq"
	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/internal/text/jsonout"
	"github.com/toolpipe/toolpipe/shell/command"
)

var eachCommand = command.Command{
	Name:    "each",
	Usage:   "[OPTION]... TOOL [JQ] [FLAG]...",
	Summary: "Call a tool once for each JSON value on stdin.",
	Help: `TOOL is one word: SERVER.TOOL. A lone array on stdin is unpacked. JQ turns an item
into one object of arguments, and sees exported variables as $ENV.NAME; without JQ, the
item is the arguments. The FLAGs are added to every call.

Each item gives one line, in input order: {"in":ITEM,"out":RESULT} or
{"in":ITEM,"error":TEXT}. RESULT is JSON if the result is structured, an object, an array,
or exactly a number, true, false or null. All else is the exact text, as a string; to
copy text that may be JSON, use --raw. The status is 1 if any item failed.

Reads run several at a time. Writes go one at a time, in order, unless -P is given.

  github.list_pull_requests --state open | each github.get_checks '{prNumber: .number}'`,
	FailStatus: 2,
	Run:        runEach,
}

// eachBacklog is how many results may wait behind a slow call.
const eachBacklog = 1024

// An eachRun reads, evaluates and prints on the command's goroutine only, because
// neither its streams nor JSON values may be shared.
type eachRun struct {
	*command.Call
	eachPatience
	tool   string
	flags  []string
	filter *jq.Runner // nil without JQ
	raw    bool
	kind   string // what [command.ToolKind] says of the tool; "" for any other command

	queue    []*eachItem    // started and not yet printed
	finished chan *eachItem // from the calls in flight
	running  int
	begun    int // items that were called, or that had no arguments

	failed, cutOff []int // the numbers of items
	firstProblem   string
}

type eachItem struct {
	number         int // counts from 1
	json           string
	done           bool
	stdout, stderr bytes.Buffer
	status         int
}

func runEach(c *command.Call) error {
	var parallel int
	r := &eachRun{Call: c}
	f := c.Flags()
	f.InOrder = true
	f.Int(&parallel, "-P, --parallel=N", "calls at a time, writes too; the most is the limit parallelCalls")
	f.Bool(&r.raw, "--raw, --raw-output", "RESULT is always a string: the result's text, byte for byte")
	r.declare(f)
	args := f.Operands()
	if err := r.prepare(args); err != nil {
		return err
	}
	items, err := eachReadItems(c.Stdin)
	if err != nil {
		c.MarkFailure("stdin is not JSON")
		return fmt.Errorf("stdin is not JSON, so nothing was called: %w", err)
	}
	if _, asks := c.Shell.LookPath(command.ToolKind); asks {
		r.kind = r.askKind(r.tool)
	}
	if err := r.checkPatience(); err != nil {
		return err
	}
	if r.kind != command.KindRead {
		c.Shell.NeedsGrace()
	}
	defer r.noteLosses(len(items))
	jobs, calls := c.Shell.Parallelism()
	if err := r.callAll(items, max(1, min(cmp.Or(parallel, calls), calls, jobs)), parallel == 0); err != nil {
		return err
	}
	if len(r.failed) == 0 {
		return nil
	}
	c.Warnf("%d of %d failed", len(r.failed), len(items))
	return command.Exit(1)
}

func (r *eachRun) askKind(line ...string) string {
	var kind strings.Builder
	r.Shell.Spawn(r.Ctx, command.Process{Args: append([]string{command.ToolKind}, line...), Stdin: strings.NewReader(""), Stdout: &kind})
	return kind.String()
}

func (r *eachRun) prepare(args []string) error {
	if len(args) == 0 {
		return errors.New("missing TOOL; try 'each --help'")
	}
	r.tool, r.flags = args[0], args[1:]
	hasFilter := len(r.flags) > 0 && !strings.HasPrefix(r.flags[0], "-")
	if _, found := r.Shell.LookPath(r.tool); !found {
		if hasFilter {
			if _, found := r.Shell.LookPath(r.tool + "." + r.flags[0]); found {
				return command.Unsupported("a tool's name in two words", "write "+r.tool+"."+r.flags[0])
			}
		}
		// The shell knows best why not: no such tool, or one that policy denies.
		return command.Exit(max(1, r.Shell.Spawn(r.Ctx, command.Process{Args: args[:1], Stdin: strings.NewReader("")})))
	}
	if slices.Contains(r.flags, "--help") {
		return command.Exit(r.Shell.Spawn(r.Ctx, command.Process{Args: []string{r.tool, "--help"}}))
	}
	if !hasFilter {
		return nil
	}
	program, err := jq.Compile(r.flags[0], jq.Options{})
	if err != nil {
		r.MarkFailure("JQ: " + err.Error())
		return fmt.Errorf("JQ: %w", err)
	}
	r.flags = r.flags[1:]
	r.filter = program.Runner(r.Ctx, jq.Host{Environ: r.Shell.Environ, Stderr: r.Stderr})
	return nil
}

// eachReadItems returns the text of each item, so that its numbers keep their
// spelling. It reads all the input first, so that bad input makes no call.
func eachReadItems(in io.Reader) (items []json.RawMessage, err error) {
	for decoder := json.NewDecoder(in); err == nil; {
		var item json.RawMessage
		if err = decoder.Decode(&item); err == nil {
			items = append(items, item)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(items) != 1 || items[0][0] != '[' {
		return items, nil
	}
	var unpacked []json.RawMessage
	err = json.Unmarshal(items[0], &unpacked)
	return unpacked, err
}

// callAll makes the calls. With writesAlone, a write waits for all before it, and holds up all after it.
func (r *eachRun) callAll(items []json.RawMessage, parallel int, writesAlone bool) error {
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	r.finished = make(chan *eachItem, parallel)
	// A reader that has gone away unwinds the command. No call may outlive that: reads
	// are cancelled, and what may be a write is let finish.
	defer func() {
		if r.kind == command.KindRead {
			cancel()
		}
		for r.running > 0 {
			r.collect(ctx)
		}
	}()
	awaitAllBut := func(running int) {
		for r.running > running || r.running > 0 && len(r.queue) >= parallel+eachBacklog {
			r.collect(ctx)
			r.printReady()
		}
	}
	for i, text := range items {
		awaitAllBut(parallel - 1)
		var compact bytes.Buffer
		_ = json.Compact(&compact, text)
		item := &eachItem{number: i + 1, json: jsonval.ValidText(compact.String())}
		arguments, err := r.arguments(item.json)
		line := append([]string{r.tool, arguments}, r.flags...)
		if err == nil && r.kind != "" && r.refusesFailed(item.json) && r.mayWrite(line) {
			err = errors.New("not sent, as it was fed by a command that failed: this item is an error line; choose the items with jq 'select(…)' first")
		}
		alone := err == nil && writesAlone && r.mayWrite(line)
		if alone {
			awaitAllBut(0)
		}
		if ctx.Err() != nil {
			break
		}
		r.queue, r.begun = append(r.queue, item), item.number
		if err != nil {
			item.stderr.WriteString(err.Error())
			item.status = 1
			r.settle(item)
			r.printReady()
			continue
		}
		r.start(ctx, item, line)
		if alone {
			awaitAllBut(0)
		}
	}
	awaitAllBut(0)
	return ctx.Err()
}

func (r *eachRun) mayWrite(line []string) bool {
	if r.kind == command.KindDepends {
		return r.askKind(line...) != command.KindRead
	}
	return r.kind != command.KindRead
}

func (r *eachRun) start(ctx context.Context, item *eachItem, line []string) {
	line = r.commandFor(line)
	r.running++
	go func() {
		item.status = r.Shell.Spawn(ctx, command.Process{Args: line, Stdin: strings.NewReader(""), Stdout: &item.stdout, Stderr: &item.stderr})
		r.finished <- item
	}()
}

func (r *eachRun) arguments(text string) (string, error) {
	if r.filter == nil {
		return eachObject(text)
	}
	item, err := jsonval.Parse(text)
	if err != nil {
		return "", err
	}
	var results []jsonval.Value
	if err := r.filter.Run(item, func(v jsonval.Value) error {
		results = append(results, v)
		if len(results) > 1 {
			return errors.New("more than one result, where one object of arguments is needed")
		}
		return nil
	}); err != nil {
		return "", fmt.Errorf("JQ: %w", err)
	}
	if len(results) == 0 {
		return "", errors.New("JQ: no result; select the items before each")
	}
	return eachObject(jsonval.Text(results[0]))
}

func eachObject(arguments string) (string, error) {
	if arguments[0] != '{' {
		return "", fmt.Errorf("the arguments must be an object, not %.40s; give a JQ such as '{id: .}'", arguments)
	}
	return arguments, nil
}

// collect waits for one of the calls in flight.
func (r *eachRun) collect(ctx context.Context) {
	item := <-r.finished
	r.running--
	if item.status > 128 && ctx.Err() != nil {
		r.cutOff = append(r.cutOff, item.number)
	} else {
		r.settle(item)
	}
}

func (r *eachRun) settle(item *eachItem) {
	item.done = true
	if item.status == 0 {
		return
	}
	if len(r.failed) == 0 || item.number < r.failed[0] {
		r.failed, r.firstProblem = slices.Insert(r.failed, 0, item.number), item.problem()
	} else {
		r.failed = append(r.failed, item.number)
	}
}

func (item *eachItem) problem() string {
	return jsonval.ValidText(cmp.Or(strings.TrimSpace(item.stderr.String()), command.Exit(item.status).Error()))
}

func (r *eachRun) printReady() {
	for len(r.queue) > 0 && r.queue[0].done && r.Ctx.Err() == nil {
		r.print(r.queue[0])
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	r.Stdout.Flush()
}

func (r *eachRun) print(item *eachItem) {
	if item.status != 0 {
		r.Stdout.WriteString(`{"in":` + item.json + `,"error":` + jsonval.Text(item.problem()) + "}\n")
		return
	}
	if item.stderr.Len() > 0 {
		_, _ = item.stderr.WriteTo(r.Stderr)
	}
	out := bytes.TrimSpace(item.stdout.Bytes())
	if r.kind == "" || !json.Valid(out) {
		out = jsonout.Value(item.stdout.Bytes(), r.raw)
	}
	r.Stdout.WriteString(`{"in":` + item.json + `,"out":` + jsonval.ValidText(string(out)) + "}\n")
}
