package rulebook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
)

const (
	testTimeout = time.Second
	maxDigits   = 1000 // reading a longer number is slow, and the time-out cannot interrupt it
)

// A test is the compiled "when" of a rule. It sees no environment, input or module.
type test struct {
	source string
	code   *gojq.Code
	keys   map[string][]string // the keys that it may look up, by foldKey
}

// keyInQuery finds .key, ."key", ["key"], has("key") and {key: $v}.
var keyInQuery = lazy.Regexp(`\.([A-Za-z_]\w*)|[.\[(,{]\s*"([^"\\]+)"|[{,]\s*\$?([A-Za-z_]\w*)`)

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
	for _, match := range keyInQuery().FindAllStringSubmatch(source, -1) {
		key := match[1] + match[2] + match[3]
		t.keys[foldKey(key)] = append(t.keys[foldKey(key)], key)
	}
	return t, nil
}

func decodeArguments(arguments json.RawMessage) (any, error) {
	if !jsontext.Value(arguments).IsValid() {
		return nil, errors.New("the arguments are not JSON, or hold a key twice")
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return value, err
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
			if known := t.keys[foldKey(key)]; known != nil && !slices.Contains(known, key) {
				return fmt.Errorf("it looks at %q, which the arguments spell %q", known[0], key)
			}
			if err := t.checkInput(member); err != nil {
				return err
			}
		}
	}
	return nil
}

func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // the long s and the Kelvin sign too
	}, key)
}
