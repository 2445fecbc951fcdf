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
	"sync"

	"github.com/toolpipe/toolpipe/builtins/internal/jq"
	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/shell/command"
)

var eachCommand = command.Command{
	Name:    "each",
	Usage:   "[-P N] TOOL [JQ] [FLAG]...",
	Summary: "Call a tool once for each JSON value on stdin, several at a time.",
	Help: `TOOL is one word: SERVER.TOOL. A lone array on stdin is unpacked. JQ turns an item
into one object of arguments, and sees exported variables as $ENV.NAME; without JQ, the
item is the arguments. The FLAGs are added to every call.

Each item gives one line, in input order: {"in":ITEM,"out":RESULT} or
{"in":ITEM,"error":TEXT}. RESULT is JSON if it parses, else a string. The status is 1
if any item failed.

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
	tool   string
	flags  []string
	filter *jq.Runner // nil without JQ

	queue    []*eachItem    // started and not yet printed
	finished chan *eachItem // from the calls in flight
	running  int

	total, failures int
	firstProblem    string
}

type eachItem struct {
	json           string
	done           bool
	stdout, stderr bytes.Buffer
	status         int
}

func runEach(c *command.Call) error {
	var parallel int
	f := c.Flags()
	f.InOrder = true
	f.Int(&parallel, "-P, --parallel=N", "calls at a time; the default and the most is the limit parallelCalls")
	args, err := f.Parse()
	if err != nil {
		return err
	}
	r := &eachRun{Call: c}
	if err := r.prepare(args); err != nil {
		return err
	}
	items, err := eachReadItems(c.Stdin)
	if err != nil {
		return fmt.Errorf("stdin is not JSON, so nothing was called: %w", err)
	}
	jobs, calls := c.Shell.Parallelism()
	if err := r.callAll(items, max(1, min(cmp.Or(parallel, calls), calls, jobs))); err != nil {
		return err
	}
	if r.failures == 0 {
		return nil
	}
	first, _, _ := strings.Cut(r.firstProblem, "\n")
	summary := fmt.Sprintf("%d of %d failed", r.failures, r.total)
	c.Warnf("%s", summary)
	c.Shell.Note(fmt.Sprintf("each %s: %s; the first: %.300s", r.tool, summary, first))
	return command.Exit(1)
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

// eachAsJSON returns text on one line if it is JSON, and otherwise as a string.
func eachAsJSON(text []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		return jsonval.ValidText(compact.String())
	}
	return jsonval.Text(jsonval.ValidText(strings.TrimSuffix(string(text), "\n")))
}

func (r *eachRun) callAll(items []json.RawMessage, parallel int) error {
	// A reader that has gone away unwinds the command; no call may outlive that.
	var calls sync.WaitGroup
	ctx, cancel := context.WithCancel(r.Ctx)
	defer calls.Wait()
	defer cancel()
	r.finished = make(chan *eachItem, parallel)
	for _, text := range items {
		for r.running == parallel || r.running > 0 && len(r.queue) >= parallel+eachBacklog {
			r.await()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		item := &eachItem{json: eachAsJSON(text)}
		r.queue = append(r.queue, item)
		arguments, err := r.arguments(item.json)
		if err != nil {
			item.stderr.WriteString(err.Error())
			item.status, item.done = 1, true
			r.printReady()
			continue
		}
		r.running++
		calls.Go(func() {
			item.status = r.Shell.Spawn(ctx, command.Process{
				Args:  append([]string{r.tool, arguments}, r.flags...),
				Stdin: strings.NewReader(""), Stdout: &item.stdout, Stderr: &item.stderr,
			})
			r.finished <- item
		})
	}
	for r.running > 0 {
		r.await()
	}
	return ctx.Err()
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
		if results = append(results, v); len(results) > 1 {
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

func (r *eachRun) await() {
	(<-r.finished).done = true
	r.running--
	r.printReady()
}

func (r *eachRun) printReady() {
	for len(r.queue) > 0 && r.queue[0].done && r.Ctx.Err() == nil {
		r.print(r.queue[0])
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	r.Stdout.Flush()
}

func (r *eachRun) print(item *eachItem) {
	r.total++
	if item.status == 0 {
		if item.stderr.Len() > 0 {
			_, _ = item.stderr.WriteTo(r.Stderr)
		}
		r.Stdout.WriteString(`{"in":` + item.json + `,"out":` + eachAsJSON(item.stdout.Bytes()) + "}\n")
		return
	}
	problem := jsonval.ValidText(cmp.Or(strings.TrimSpace(item.stderr.String()), command.Exit(item.status).Error()))
	r.failures++
	r.firstProblem = cmp.Or(r.firstProblem, problem)
	r.Stdout.WriteString(`{"in":` + item.json + `,"error":` + jsonval.Text(problem) + "}\n")
}
