package jq

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A native is a builtin written in Go. It builds the node for one call.
type native func(args []*node) *node

var natives = sync.OnceValue(func() map[string]native {
	all := mathNatives()
	for _, group := range []map[string]native{
		controlNatives, pathNatives, collectionNatives, sortNatives, textNatives, regexNatives, timeNatives, hostNatives,
	} {
		maps.Copy(all, group)
	}
	all["builtins/0"] = plain(func(value) (value, error) {
		names := slices.AppendSeq(slices.Collect(maps.Keys(all)), maps.Keys(prelude()))
		slices.Sort(names)
		return jsonval.Strings(slices.DeleteFunc(names, func(name string) bool { return name[0] == '_' })), nil
	})
	return all
})

//go:embed prelude.jq
var preludeSource string

// prelude holds the builtins that are written in jq.
var prelude = sync.OnceValue(func() map[string]*gojq.FuncDef {
	query, err := gojq.Parse(preludeSource)
	if err != nil {
		panic(err)
	}
	defs := map[string]*gojq.FuncDef{}
	for _, def := range query.FuncDefs {
		defs[fmt.Sprintf("%s/%d", def.Name, len(def.Args))] = def
	}
	return defs
})

func pure(f func(v value) (value, error)) *node {
	return &node{one: func(_ *env, v value) (value, error) { return f(v) }}
}

func fixed(n *node) native { return func([]*node) *node { return n } }

// plain, with1 and with2 make natives of functions of the input and the values of
// no, one or two arguments. The last argument varies slowest.
func plain(f func(v value) (value, error)) native { return fixed(pure(f)) }

func with1(f func(v, a value) (value, error)) native {
	return withEnv(func(_ *env, v, a value) (value, error) { return f(v, a) })
}

// withEnv is with1 for a function that needs the machine.
func withEnv(f operation) native {
	return func(args []*node) *node { return binary(identity, args[0], f) }
}

func with2(f func(v, a, b value) (value, error)) native {
	return func(args []*node) *node {
		return apply([]*node{args[1], args[0]}, func(_ *env, v value, args []value) (value, error) {
			return f(v, args[1], args[0])
		})
	}
}

// withFilter makes a native of a function that runs its argument itself.
func withFilter(f func(e *env, v value, filter *node) (value, error)) native {
	return func(args []*node) *node {
		return &node{one: func(e *env, v value) (value, error) { return f(e, v, args[0]) }}
	}
}

var hostNatives = map[string]native{
	"env/0": fixed(&node{one: environment}),
	"input/0": fixed(&node{one: func(e *env, _ value) (value, error) {
		v, err := e.nextInput()
		if isEmpty(err) {
			return nil, errorf("break") // jq 1.8's word for it, which scripts may test
		}
		return v, err
	}}),
	"inputs/0": fixed(&node{many: func(e *env, _ value, t *trail, k emit) error {
		for {
			v, err := e.nextInput()
			if err == nil {
				err = k(v, t)
			}
			if err != nil {
				return skipEmpty(err)
			}
		}
	}}),
	"input_filename/0": fixed(&node{one: func(e *env, _ value) (value, error) {
		file, _ := e.position()
		return file, nil
	}}),
	"input_line_number/0": fixed(&node{one: func(e *env, _ value) (value, error) {
		_, line := e.position()
		return jsonval.Int(line), nil
	}}),
	"debug/0":      logger(func(v value) string { return `["DEBUG:",` + jsonval.Text(v) + "]\n" }),
	"stderr/0":     logger(toText),
	"halt/0":       plain(func(value) (value, error) { return nil, &Halt{} }),
	"halt_error/1": with1(haltError),
}

func environment(e *env, _ value) (value, error) {
	if e.environment == nil {
		e.environment = jsonval.NewObject(0)
		if e.Environ != nil {
			for _, entry := range e.Environ() {
				name, text, _ := strings.Cut(jsonval.ValidText(entry), "=")
				e.environment.Set(name, text)
			}
		}
	}
	return e.environment, nil
}

func (m *machine) nextInput() (value, error) {
	if m.Input == nil {
		return nil, errEmpty
	}
	v, err := m.Input()
	if errors.Is(err, io.EOF) {
		return nil, errEmpty
	} else if bad, ok := errors.AsType[jsonval.SyntaxError](err); ok {
		return nil, &Error{bad.Error()}
	}
	return v, err
}

func (m *machine) position() (file value, line int) {
	if m.Position == nil {
		return nil, 0
	}
	return m.Position()
}

func logger(show func(value) string) native {
	return fixed(&node{one: func(e *env, v value) (value, error) {
		if e.Stderr != nil {
			_, _ = io.WriteString(e.Stderr, show(v))
		}
		return v, nil
	}})
}

func haltError(v, status value) (value, error) {
	code, ok := jsonval.Float(status)
	if !ok {
		return nil, typeError(v, "halt_error/1: number required")
	}
	halt := &Halt{Status: int(saturate(code) & 0xFF)}
	if text, ok := v.(string); ok {
		halt.Message = text
	} else if v != nil {
		halt.Message = jsonval.Text(v) + "\n"
	}
	return nil, halt
}
