package shell

import (
	"errors"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

func runBracket(r *runner, args []string) int {
	if len(args) == 0 || args[len(args)-1] != "]" {
		return r.misuse("missing `]'")
	}
	return runTest(r, args[:len(args)-1])
}

func runTest(r *runner, args []string) int {
	t := tester{r: r, args: args}
	result := t.byCount()
	if len(t.args) > 0 {
		t.fail("too many arguments")
	}
	if t.err != nil {
		return r.misuse("%s", t.err)
	}
	return statusOf(result)
}

// A tester evaluates the arguments of test as it reads them.
type tester struct {
	r    *runner
	args []string
	err  error
}

func (t *tester) fail(problem string) bool {
	t.args = nil
	if t.err == nil {
		t.err = errors.New(problem)
	}
	return false
}

func (t *tester) take() (arg string) {
	arg, t.args = t.args[0], t.args[1:]
	return arg
}

func (t *tester) accept(arg string) bool {
	if len(t.args) == 0 || t.args[0] != arg {
		return false
	}
	t.take()
	return true
}

// byCount follows POSIX, where the number of arguments decides what they are.
func (t *tester) byCount() bool {
	switch args, count := t.args, len(t.args); {
	case count <= 1:
		return count == 1 && t.take() != ""
	case count == 3 && tree.IsBinaryTest(args[1]):
		return t.binary()
	case count == 3 && args[1] == "-a":
		t.args = nil
		return args[0] != "" && args[2] != ""
	case count == 3 && args[1] == "-o":
		t.args = nil
		return args[0] != "" || args[2] != ""
	case count <= 4 && t.accept("!"):
		return !t.byCount()
	case count == 2 && tree.IsUnaryTest(args[0]):
		return t.r.unaryTest(t.take(), t.take())
	case count == 2:
		return t.fail(args[0] + ": unary operator expected")
	case count <= 4 && args[0] == "(" && args[count-1] == ")":
		t.args = args[1 : count-1]
		return t.byCount()
	case count == 3:
		return t.fail(args[1] + ": binary operator expected")
	}
	return t.or()
}

func (t *tester) or() bool {
	result := t.and()
	for t.accept("-o") {
		result = t.and() || result
	}
	return result
}

func (t *tester) and() bool {
	result := t.term()
	for t.accept("-a") {
		result = t.term() && result
	}
	return result
}

func (t *tester) term() bool {
	switch {
	case len(t.args) == 0:
		return t.fail("argument expected")
	case t.accept("!"):
		return !t.term()
	case t.accept("("):
		if result := t.or(); t.accept(")") {
			return result
		}
		return t.fail("`)' expected")
	case len(t.args) >= 3 && tree.IsBinaryTest(t.args[1]):
		return t.binary()
	case len(t.args) >= 2 && tree.IsUnaryTest(t.args[0]):
		return t.r.unaryTest(t.take(), t.take())
	}
	return t.take() != ""
}

func (t *tester) binary() bool {
	x, op, y := t.take(), t.take(), t.take()
	if !comparesIntegers(op) {
		return t.r.binaryTest(op, x, y)
	}
	a, ok := parseInteger(x)
	if !ok {
		return t.fail(x + ": integer expression expected")
	}
	b, ok := parseInteger(y)
	if !ok {
		return t.fail(y + ": integer expression expected")
	}
	return compareIntegers(op, a, b)
}
