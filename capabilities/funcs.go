package capabilities

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A Func describes a Go function as a tool.
type Func struct {
	Name        string // SERVER.TOOL
	Description string
	ReadOnly    bool
}

// AddFunc makes fn a command. In is a struct, whose fields become flags: a json tag names
// one, omitempty makes it optional, and a jsonschema tag describes it. A result that is
// a string is printed as it is, any other as JSON. An error or a panic fails the call.
// fn may be called concurrently.
func AddFunc[In, Out any](b *Broker, f Func, fn func(context.Context, In) (Out, error)) error {
	serverName, toolName, _ := strings.Cut(f.Name, ".")
	if serverName == "" || toolName == "" {
		return fmt.Errorf("the name %q is not SERVER.TOOL", f.Name)
	}
	input, err := jsonschema.For[In](nil)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if input.Type != "object" && !slices.Contains(input.Types, "object") {
		return fmt.Errorf("%s: its input must be a struct or a map, not %v", f.Name, reflect.TypeFor[In]())
	}
	t := source.Tool{Name: toolName, Description: f.Description, ReadOnly: f.ReadOnly}
	if t.InputSchema, err = json.Marshal(input); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	// Where none can be inferred, as for a recursive type, the shape is learnt from results.
	if output, err := jsonschema.For[Out](nil); err == nil {
		t.OutputSchema, _ = json.Marshal(output)
	}
	return b.addFunc(serverName, t, func(ctx context.Context, arguments []byte) (any, error) {
		in, err := jsontree.Unmarshal[In](arguments)
		if err != nil {
			value, _ := jsontree.Parse(arguments)
			if !respellIntegers(value) {
				return nil, err
			}
			in, err = jsontree.Unmarshal[In](value.JSON())
		}
		if err != nil {
			return nil, err
		}
		return fn(ctx, in)
	})
}

// respellIntegers turns 2.0 and 2e0, which are integers to a schema and not to Go, into 2.
func respellIntegers(value *jsontree.Value) (changed bool) {
	if value == nil {
		return false
	}
	if value.Kind == jsontree.Number {
		if rough, _ := strconv.ParseFloat(value.Text, 64); math.Abs(rough) > math.MaxUint64 || rough == 0 && strings.ContainsAny(value.Text, "eE") {
			return false // a huge exponent is costly to work out
		}
		if exact, ok := new(big.Rat).SetString(value.Text); ok && exact.IsInt() {
			value.Text, changed = exact.RatString(), true
		}
	}
	for _, item := range value.Items {
		changed = respellIntegers(item) || changed
	}
	return changed
}

type function func(ctx context.Context, arguments []byte) (any, error)

func (b *Broker) addFunc(serverName string, t source.Tool, fn function) error {
	b.changing.Lock()
	defer b.changing.Unlock()
	serverName = spelling.Safe(serverName)
	if s := b.server(serverName); s == nil || s.name != serverName {
		if err := b.add(serverName, &funcSource{list: &source.List{}, funcs: map[string]function{}}, entry{}); err != nil {
			return err
		}
	}
	s := b.server(serverName)
	if s == nil {
		return errClosed
	}
	funcs, ok := s.source.(*funcSource)
	if !ok {
		return fmt.Errorf("two servers are named %q", serverName)
	}
	if !funcs.add(t, fn) {
		return fmt.Errorf("two functions are named %s.%s", serverName, t.Name)
	}
	_, err := s.catalog(b.ctx)
	return err
}

// A funcSource is the Go functions under one server's name.
type funcSource struct {
	mu    sync.Mutex
	list  *source.List
	funcs map[string]function
}

func (s *funcSource) add(t source.Tool, fn function) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.funcs[t.Name] != nil {
		return false
	}
	s.funcs[t.Name] = fn
	s.list = &source.List{Tools: append(slices.Clip(s.list.Tools), t)}
	return true
}

func (s *funcSource) Tools(context.Context) (*source.List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list, nil
}

// Call returns when ctx ends, even if the function does not.
func (s *funcSource) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	s.mu.Lock()
	fn := s.funcs[call.Tool]
	s.mu.Unlock()
	done := make(chan *source.Result, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				done <- textResult(fmt.Sprintf("panic: %v", p), true)
			}
		}()
		done <- funcResult(fn(ctx, call.Arguments))
	}()
	select {
	case result := <-done:
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *funcSource) Close() error { return nil }

func funcResult(out any, err error) *source.Result {
	if text, ok := out.(string); ok && err == nil {
		return textResult(text, false)
	}
	var data []byte
	if err == nil {
		data, err = jsontree.Marshal(out)
	}
	if err != nil {
		return textResult(err.Error(), true)
	}
	return &source.Result{Structured: data}
}

func textResult(text string, isError bool) *source.Result {
	return &source.Result{Blocks: []source.Block{{Text: text}}, IsError: isError}
}
