package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var xargsCommand = command.Command{
	Name:    "xargs",
	Usage:   "[OPTION]... [COMMAND [ARG]...]",
	Summary: "Run a command, or echo, with more arguments read from stdin.",
	Help:    "The status is 123 if any run failed, 124 if one gave 255, 125 if one was killed,\nand 126 or 127 if the command cannot be run.",
	Differences: []string{
		"-P runs no more at once than the limit on jobs allows.",
		"With -I, a command line may have any length unless -s sets one.",
		"A command that exits with 141 counts as killed by SIGPIPE.",
	},
	Run: runXargs,
}

type xargsOptions struct {
	maxArgs, maxLines, maxBytes, parallel int
	replace, file, slotVar                string
	skipEmpty, trace, exact               bool
}

func runXargs(c *command.Call) error {
	opts := xargsOptions{maxBytes: files.CommandLineBytes, parallel: 1, file: "-"}
	var reader xargsReader
	base := opts.parse(c, &reader)
	if opts.replace == "" && xargsSize(base) > opts.maxBytes {
		return errors.New("cannot fit single argument within argument list size limit")
	}
	in, err := c.Open(opts.file)
	if err != nil {
		return fmt.Errorf("Cannot open input file ‘%s’: %s", opts.file, command.Reason(err))
	}
	defer in.Close()
	reader.start(in, opts.replace != "")
	runner := newXargsRunner(c, &opts)
	if opts.replace != "" {
		opts.runReplacing(base, &reader, runner)
	} else {
		opts.runAppending(base, &reader, runner)
	}
	return runner.finish(reader.err)
}

func (o *xargsOptions) parse(c *command.Call, reader *xargsReader) []string {
	count := func(flag string, set func(n int)) func(string) error {
		return func(text string) error {
			n, err := strconv.Atoi(cmp.Or(text, "1"))
			if err != nil || n < 1 {
				return fmt.Errorf("value %s for %s option should be a number >= 1", text, flag)
			}
			set(n)
			return nil
		}
	}
	setLines := count("-L", func(n int) { o.maxLines, o.maxArgs, o.replace = n, 0, "" })
	setReplace := func(text string) { o.replace, o.maxLines, o.maxArgs = cmp.Or(text, "{}"), 0, 0 }
	f := c.Flags()
	f.InOrder = true
	f.On("-0, --null", "items end in NUL, and quotes are plain characters", func() { reader.delimited, reader.delimiter = true, 0 })
	f.Func("-d, --delimiter=CHAR", "items end in CHAR, and quotes are plain characters", reader.setDelimiter)
	f.Func("-n, --max-args=NUM", "at most NUM items a run", count("-n", func(n int) {
		if n > 1 || o.replace == "" {
			o.maxArgs, o.maxLines, o.replace = n, 0, ""
		}
	}))
	f.Func("-L NUM", "at most NUM lines a run", setLines)
	f.Func("-l, --max-lines[=NUM]", "as -L, with 1 if left out", setLines)
	f.Each("-I TEXT", "a run for each line, which takes the place of TEXT", setReplace)
	f.Each("-i, --replace[=TEXT]", "as -I, with {} if left out", setReplace)
	f.Int(&o.parallel, "-P, --max-procs=NUM", "NUM runs at once; 0 for as many as allowed")
	f.Bool(&o.skipEmpty, "-r, --no-run-if-empty", "run nothing if there is no item")
	f.String(&o.file, "-a, --arg-file=FILE", "read the items from FILE")
	f.String(&reader.last, "-E WORD", "stop reading at WORD")
	f.String(&reader.last, "-e, --eof[=WORD]", "as -E")
	f.Func("-s, --max-chars=NUM", "at most NUM bytes a command line", count("-s", func(n int) { o.maxBytes = n }))
	f.Bool(&o.exact, "-x, --exit", "fail if the items of -n do not fit in -s")
	f.Bool(&o.trace, "-t, --verbose", "print each command on stderr")
	f.String(&o.slotVar, "--process-slot-var=NAME", "set NAME to a number that no other running command has")
	f.Refuse("-p, --interactive", "there is no terminal; try -t")
	f.Refuse("-o, --open-tty", "there is no terminal")
	return f.Operands("echo")
}

func xargsSize(args []string) int { return len(strings.Join(args, " ")) + 1 }

func (o *xargsOptions) runReplacing(base []string, reader *xargsReader, runner *xargsRunner) {
	for item, _, ok := reader.next(); ok; item, _, ok = reader.next() {
		args := slices.Clone(base)
		for i, arg := range args[1:] {
			args[i+1] = strings.ReplaceAll(arg, o.replace, item)
		}
		if o.maxBytes != files.CommandLineBytes && xargsSize(args) > o.maxBytes {
			reader.err = errors.New("argument list too long")
			return
		}
		if !runner.run(args) {
			return
		}
	}
}

func (o *xargsOptions) runAppending(base []string, reader *xargsReader, runner *xargsRunner) {
	base = slices.Clip(base)
	baseBytes := xargsSize(base)
	args, used, lineCount, ran := base, baseBytes, 0, false
	flush := func() bool {
		full := args
		args, used, lineCount, ran = base, baseBytes, 0, true
		return runner.run(full)
	}
	for item, endsLine, ok := reader.next(); ok; item, endsLine, ok = reader.next() {
		if used+len(item)+1 > o.maxBytes {
			if o.maxLines > 0 || o.exact && o.maxArgs > 0 {
				reader.err = errors.New("argument list too long")
				return
			}
			if len(args) > len(base) && !flush() {
				return
			}
			if used+len(item)+1 > o.maxBytes {
				reader.err = errors.New("argument line too long")
				return
			}
		}
		args, used = append(args, item), used+len(item)+1
		if endsLine {
			lineCount++
		}
		if (len(args)-len(base) == o.maxArgs || o.maxLines > 0 && lineCount == o.maxLines) && !flush() {
			return
		}
	}
	if len(args) > len(base) || !ran && !o.skipEmpty && reader.err == nil {
		flush()
	}
}

// xargsRunner runs command lines, some at once. Only Spawn is called off the command's goroutine.
type xargsRunner struct {
	c       *command.Call
	opts    *xargsOptions
	stdin   io.ReadCloser
	free    []int // the slots that are not running, the lowest last
	running int
	done    chan xargsOutcome
	status  int
	stopped bool
}

type xargsOutcome struct {
	name         string
	slot, status int
}

func newXargsRunner(c *command.Call, opts *xargsOptions) *xargsRunner {
	slots := 1
	if opts.parallel != 1 {
		jobs, _ := c.Shell.Parallelism()
		slots = max(min(cmp.Or(opts.parallel, jobs/4), jobs), 1) // -P 0 leaves room for the commands' own jobs
	}
	r := &xargsRunner{c: c, opts: opts, done: make(chan xargsOutcome, slots)}
	for slot := range slots {
		r.free = append(r.free, slots-1-slot)
	}
	if opts.file == "-" {
		r.stdin = io.NopCloser(strings.NewReader(""))
		if null, err := c.FS.Open("/dev/null"); err == nil {
			r.stdin = null
		}
	}
	return r
}

// run starts a command line, and reports whether more may follow.
func (r *xargsRunner) run(args []string) bool {
	for len(r.free) == 0 || len(r.done) > 0 {
		r.collect()
	}
	if r.stopped {
		return false
	}
	slot := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	p := command.Process{Args: args, Stdin: r.stdin}
	if name := r.opts.slotVar; name != "" {
		p.Env = append(slices.DeleteFunc(slices.Clone(r.c.Shell.Environ()), envEntryOf(name)), name+"="+strconv.Itoa(slot))
	}
	if r.opts.trace {
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = files.QuoteIfNeeded(arg)
		}
		_, _ = fmt.Fprintln(r.c.Stderr, strings.Join(words, " "))
	}
	spawn := func() { r.done <- xargsOutcome{args[0], slot, r.c.Shell.Spawn(r.c.Ctx, p)} }
	r.running++
	if cap(r.done) > 1 {
		go spawn()
		return true
	}
	spawn()
	r.collect()
	return !r.stopped
}

func (r *xargsRunner) collect() {
	const (
		someFailed, asked255, killed = 123, 124, 125
		cannotRun, notFound          = 126, 127
		brokenPipe                   = 141
	)
	outcome := <-r.done
	r.running--
	r.free = append(r.free, outcome.slot)
	stop := func(status int) { r.status, r.stopped = status, true }
	switch status := outcome.status; {
	case r.stopped:
	case r.c.Ctx.Err() != nil:
		stop(killed)
	case status == 255:
		r.c.Warnf("%s: exited with status 255; aborting", outcome.name)
		stop(asked255)
	case status == brokenPipe:
		r.c.Warnf("%s: terminated by signal 13", outcome.name)
		stop(killed)
	case (status == cannotRun || status == notFound) && !xargsCanRun(r.c, outcome.name):
		stop(status)
	case status != 0:
		r.status = someFailed
	}
}

func xargsCanRun(c *command.Call, name string) bool {
	_, found := c.Shell.LookPath(name)
	return found
}

func (r *xargsRunner) finish(readErr error) error {
	for r.running > 0 {
		r.collect()
	}
	if r.stdin != nil {
		_ = r.stdin.Close()
	}
	if err := cmp.Or(r.c.Ctx.Err(), readErr); err != nil {
		return err
	}
	return command.Exit(r.status)
}
