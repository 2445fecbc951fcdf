// Package jq runs programs in the language of jq 1.8.
//
// gojq parses them. Its evaluator is not used, because it sorts the keys of
// objects and copies a whole value for each update; the syntax tree is compiled to
// closures over the values of package jsonval instead.
package jq

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

type (
	value  = jsonval.Value
	array  = jsonval.Array
	object = jsonval.Object
)

// Options are the surroundings in which a program is compiled.
type Options struct {
	// Variables names, without the $, the values of [Host.Variables].
	Variables []string

	// ReadModule returns the text of the file, such as "util.jq", that an import
	// names. search is the folder that the import asks for, if any.
	ReadModule func(file, search string) (string, error)
}

// A Host is what a running program can see. Its functions may be nil.
type Host struct {
	Variables []jsonval.Value
	Environ   func() []string
	Stderr    io.Writer

	// Input returns the next value for input and inputs, or io.EOF.
	Input func() (jsonval.Value, error)

	// Position returns the name, or null, of the file being read, and the line.
	Position func() (file jsonval.Value, line int)
}

// An Error is a failure that a program can catch.
type Error struct{ Value jsonval.Value }

func (e *Error) Error() string { return toText(e.Value) }

// Halt is the error with which halt and halt_error end a program.
type Halt struct {
	Status  int
	Message string // for stderr, as it is
}

func (h *Halt) Error() string { return "halted: " + h.Message }

// A Program is compiled jq. It is safe for concurrent use.
type Program struct{ root *node }

var cache struct {
	sync.Mutex
	programs map[string]*Program
}

// Compile compiles a program. It remembers recent ones, so it is cheap in a loop.
func Compile(source string, opts Options) (*Program, error) {
	const mostPrograms, longestSource = 256, 16 << 10
	key := fmt.Sprintf("%q%s", opts.Variables, source)
	cache.Lock()
	program := cache.programs[key]
	cache.Unlock()
	if program != nil {
		return program, nil
	}
	c := &compiler{Options: opts, source: jsonval.ValidText(source)}
	program = &Program{c.program()}
	if c.err != nil {
		return nil, c.err
	}
	if c.imports == 0 && len(source) <= longestSource {
		cache.Lock()
		defer cache.Unlock()
		if cache.programs == nil || len(cache.programs) >= mostPrograms {
			cache.programs = map[string]*Program{}
		}
		cache.programs[key] = program
	}
	return program, nil
}

func (c *compiler) program() *node {
	query := c.parse(c.source)
	if query.Term == nil && query.Op == 0 {
		return c.fail(errors.New(`Top-level program not given (try ".")`))
	}
	return c.query(query, c.importAll(query.Imports, &scope{}))
}

func (c *compiler) parse(source string) *gojq.Query {
	query, err := gojq.Parse(source)
	if bad, ok := errors.AsType[*gojq.ParseError](err); ok {
		what := strings.Replace(bad.Error(), "EOF", "end of file", 1)
		err = pointAt("syntax error, "+what, source, bad.Offset-max(1, len(bad.Token)), len(bad.Token))
	}
	if err != nil {
		c.fail(err)
		return &gojq.Query{}
	}
	return query
}

// pointAt returns an error that shows a line of source, and marks a part of it.
func pointAt(problem, source string, offset, width int) error {
	offset = max(0, min(offset, len(source)))
	start := strings.LastIndexByte(source[:offset], '\n') + 1
	line, _, _ := strings.Cut(source[start:], "\n")
	return fmt.Errorf("%s at <top-level>, line %d, column %d:\n    %s\n    %s%s",
		problem, 1+strings.Count(source[:start], "\n"), 1+offset-start,
		line, strings.Repeat(" ", offset-start), strings.Repeat("^", max(1, min(width, len(line)))))
}

// A Runner runs a program on one input after another, on one goroutine.
type Runner struct {
	root *node
	env  env
}

// Runner returns a Runner that stops when ctx ends.
func (p *Program) Runner(ctx context.Context, host Host) *Runner {
	return &Runner{p.root, env{machine: &machine{Host: host, ctx: ctx}}}
}

// Run hands each output for input to yield. It returns an [*Error], a [*Halt], or
// the error of yield, of the context or of [Host.Input].
func (r *Runner) Run(input jsonval.Value, yield func(jsonval.Value) error) error {
	return r.root.each(&r.env, input, yield)
}
