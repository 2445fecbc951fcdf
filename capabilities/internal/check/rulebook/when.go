package rulebook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

const (
	testTimeout = time.Second
	maxDigits   = 1000 // reading a longer number is slow, and the time-out cannot interrupt it
)

// A test is the compiled "when" of a rule. It sees no environment, input or module.
type test struct {
	source string
	code   *gojq.Code
	keys   map[string][]string // the keys that it may look up, by their folded form
}

func compileTest(source string) (*test, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	if query.Term == nil && query.Left == nil {
		return nil, errors.New("the test is empty")
	}
	t := &test{source: source, keys: map[string][]string{}}
	if t.code, err = gojq.Compile(query); err != nil {
		return nil, err
	}
	return t, t.inspect(reflect.ValueOf(query))
}

// regexFlagsAt says which argument holds the flags, for each function that takes a regex first.
var regexFlagsAt = map[string]int{"test": 1, "match": 1, "capture": 1, "scan": 1, "splits": 1, "split": 1, "sub": 2, "gsub": 2}

// inspect walks a parsed query, notes its keys and compiles its regexes. Any text may be
// a key, as in has("a"), unless it is plainly compared with a value.
func (t *test) inspect(node reflect.Value) (err error) {
	switch n := node.Interface().(type) {
	case gojq.Index:
		t.noteKey(n.Name)
	case gojq.String:
		t.noteKey(n.Str)
	case gojq.ObjectKeyVal:
		t.noteKey(strings.TrimPrefix(n.Key, "$"))
	case gojq.PatternObject:
		t.noteKey(strings.TrimPrefix(n.Key, "$"))
	case gojq.Query:
		if (n.Op == gojq.OpEq || n.Op == gojq.OpNe) && isText(n.Right) {
			node = reflect.ValueOf(gojq.Query{FuncDefs: n.FuncDefs, Left: n.Left})
		} else if (n.Op == gojq.OpEq || n.Op == gojq.OpNe) && isText(n.Left) {
			node = reflect.ValueOf(gojq.Query{FuncDefs: n.FuncDefs, Right: n.Right})
		}
	case gojq.Func:
		if (regexFlagsAt[n.Name] > 0 || n.Name == "startswith" || n.Name == "endswith") && len(n.Args) > 0 && isText(n.Args[0]) {
			err = checkRegex(n)
			node = reflect.ValueOf(n.Args[1:])
		}
	}
	switch node.Kind() {
	case reflect.Pointer:
		if !node.IsNil() {
			return t.inspect(node.Elem())
		}
	case reflect.Struct:
		for _, field := range node.Fields() {
			err = cmp.Or(err, t.inspect(field))
		}
	case reflect.Slice:
		for _, item := range node.Seq2() {
			err = cmp.Or(err, t.inspect(item))
		}
	}
	return err
}

func (t *test) noteKey(key string) {
	if folded := spelling.Fold(key); folded != "" {
		t.keys[folded] = append(t.keys[folded], key)
	}
}

func isText(q *gojq.Query) bool {
	return q.Term != nil && q.Term.Type == gojq.TermTypeString && q.Term.Str.Queries == nil && q.Term.SuffixList == nil
}

// checkRegex has gojq compile a call's regex, if it has one, which would otherwise wait for the first call.
func checkRegex(call gojq.Func) error {
	at, flags := regexFlagsAt[call.Name], "null"
	if at == 0 || call.Name == "split" && len(call.Args) == 1 {
		return nil
	}
	if at < len(call.Args) && isText(call.Args[at]) {
		flags = call.Args[at].String()
	}
	trial, err := gojq.Parse(fmt.Sprintf("test(%s; %s)", call.Args[0], flags))
	if err != nil {
		return err
	}
	output, _ := trial.Run("").Next()
	if err, failed := output.(error); failed {
		return fmt.Errorf("%w (a rule's regexes are RE2, with no lookaround or backreference)", err)
	}
	return nil
}

func decodeArguments(arguments json.RawMessage) (any, error) {
	if !jsontext.Value(arguments).IsValid() {
		return nil, errors.New("the arguments are not JSON, or hold a key twice")
	}
	return jsontree.Unmarshal[any](arguments)
}

// run reports whether the test holds. Of several outputs one true is enough, unless
// all is set: either way, doubt counts against the call.
func (t *test) run(ctx context.Context, input func() (any, error), all bool) (holds bool, err error) {
	defer func() {
		if p := recover(); p != nil {
			holds, err = false, fmt.Errorf("%v", p)
		}
	}()
	value, err := input()
	if err != nil {
		return false, err
	}
	if err := t.checkInput(value); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	var sawTrue, sawFalse bool
	for outputs := t.code.RunWithContext(ctx, value); ; {
		output, more := outputs.Next()
		switch err, failed := output.(error); {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return false, fmt.Errorf("it did not end within %v", testTimeout)
		case failed:
			return false, err
		case !more:
			return sawTrue && !(all && sawFalse), ctx.Err()
		case output == nil || output == false:
			sawFalse = true
		default:
			sawTrue = true
		}
	}
}

// checkInput fails on a key that the test would miss, but that a lenient upstream
// would take for the one that the test looks at, and on a number that is too long.
func (t *test) checkInput(value any) error {
	switch value := value.(type) {
	case json.Number:
		if len(value) > maxDigits {
			return fmt.Errorf("a number has more than %d digits", maxDigits)
		}
	case []any:
		for _, item := range value {
			if err := t.checkInput(item); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, member := range value {
			if known := t.keys[spelling.Fold(key)]; known != nil && !slices.Contains(known, key) {
				return fmt.Errorf("it looks at %q, which the arguments spell %q", known[0], key)
			}
			if err := t.checkInput(member); err != nil {
				return err
			}
		}
	}
	return nil
}
