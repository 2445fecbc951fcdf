package builtins

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/jq"
	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/shell/command"
)

var jqCommand = command.Command{
	Name:    "jq",
	Usage:   "[OPTION]... FILTER [FILE]...",
	Summary: "Filter and reshape JSON, as jq 1.8 does.",
	Differences: []string{
		"Syntax errors and errors in regular expressions are worded differently, and only the first is shown.",
		"Under --stream, some errors in the input are worded as they are without it. Objects may nest twice as deep.",
		"A function may call itself at most 200,000 deep, even in tail position; reduce, foreach, until and while have no such limit.",
		"reduce and destructuring do not yield paths, so they cannot stand left of an assignment.",
		"Trigonometric and special functions may differ from the C library's in the last digit.",
		"An empty regular expression match steps on by a character, not a byte.",
		"strptime does not know %C, %U or %W.",
		"modulemeta, get_search_list, get_jq_origin, get_prog_origin and $JQ_BUILD_CONFIGURATION are not defined.",
		"A unary + and a?//b without a space are accepted; an object key with a format, as in {@base64 \"a\": 1}, needs parentheses.",
		"$JQ_COLORS and ~/.jq are not read.",
	},
	FailStatus: jqStatusUsage,
	Run:        runJq,
}

const (
	jqStatusFalse    = 1
	jqStatusUsage    = 2
	jqStatusCompile  = 3
	jqStatusNoOutput = 4
	jqStatusError    = 5
)

type jqRun struct {
	*command.Call
	*jqOptions
	input *jqInput
	line  []byte

	failedLast bool // the last input ended in an error
	printed    bool
	truthy     bool // of the last output
}

func runJq(c *command.Call) error {
	opts, err := jqParseArgs(c)
	if err != nil {
		if !errors.Is(err, command.Exit(0)) {
			c.MarkFailure(command.Describe(err))
		}
		return err
	}
	program, err := jq.Compile(opts.filter, jq.Options{Variables: opts.names, ReadModule: opts.readModule})
	if err != nil {
		c.MarkFailure(err.Error())
		c.Warnf("error: %s\njq: 1 compile error", err)
		return command.Exit(jqStatusCompile)
	}
	r := &jqRun{Call: c, jqOptions: opts, input: newJqInput(c, opts)}
	defer r.input.close()
	err = r.all(program.Runner(c.Ctx, jq.Host{
		Variables: opts.values, Environ: c.Shell.Environ, Stderr: c.Stderr, Input: r.input.next, Position: r.input.position,
	}))
	return r.exit(err)
}

func (r *jqRun) all(runner *jq.Runner) error {
	if r.nullInput {
		return r.one(runner, nil)
	}
	for {
		v, err := r.input.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = r.one(runner, v)
		}
		if err != nil {
			return err
		}
	}
}

// one runs the program on one input. Its error does not stop the next input.
func (r *jqRun) one(runner *jq.Runner, v jsonval.Value) error {
	err := runner.Run(v, r.print)
	failure, failed := errors.AsType[*jq.Error](err)
	r.failedLast = failed
	if !failed {
		return err
	}
	place, remark := "<unknown>", ""
	if file, line := r.input.position(); file != nil {
		place = fmt.Sprintf("%s:%d", file, line)
	}
	if jsonval.KindOf(failure.Value) != jsonval.KindString {
		remark = " (not a string)"
	}
	r.MarkFailure(failure.Error())
	r.Warnf("error (at %s)%s: %s", place, remark, failure)
	return nil
}

func (r *jqRun) print(v jsonval.Value) error {
	if text, ok := v.(string); ok && r.raw && !r.style.ASCII {
		if r.end == "\x00" && strings.Contains(text, r.end) {
			return &jq.Error{Value: "Cannot dump a string containing NUL with --raw-output0 option"}
		}
		r.Stdout.WriteString(text)
	} else {
		r.line = r.line[:0]
		if r.seq {
			r.line = append(r.line, '\x1e')
		}
		r.line = r.style.Append(r.line, v)
		r.Stdout.Write(r.line)
	}
	r.Stdout.WriteString(r.end)
	if r.unbuffered {
		r.Stdout.Flush()
	}
	r.printed, r.truthy = true, jsonval.Truthy(v)
	return nil
}

func (r *jqRun) exit(err error) error {
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		if halt.Status != 0 {
			r.MarkFailure(halt.Message)
		}
		_, _ = io.WriteString(r.Stderr, halt.Message)
		return command.Exit(halt.Status)
	}
	if err != nil && r.Ctx.Err() == nil {
		r.MarkFailure(command.Describe(err))
	} else if r.Failed() {
		r.MarkFailure("a file could not be read")
	}
	if _, ok := errors.AsType[jsonval.SyntaxError](err); ok {
		r.Warnf("parse error: %s", err)
	} else if r.Ctx.Err() != nil {
		return r.Ctx.Err()
	} else if err != nil {
		r.Warnf("error: %s", command.Describe(err))
	}
	switch {
	case r.Failed():
		return nil
	case err != nil || r.failedLast:
		return command.Exit(jqStatusError)
	case r.exitStatus && !r.printed:
		return command.Exit(jqStatusNoOutput)
	case r.exitStatus && !r.truthy:
		return command.Exit(jqStatusFalse)
	}
	return nil
}
