package shell

import (
	"errors"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/arith"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// maxArithmeticDepth bounds variables whose values name further variables.
const maxArithmeticDepth = 1024

// arithmetic evaluates an expression in a word, where an error abandons the line.
func (r *runner) arithmetic(a *tree.Arith) int64 {
	n, err := r.evaluate(a)
	if err != nil {
		r.abandonExpansion(err)
	}
	return n
}

// arithmeticCommand evaluates an expression where an error is only a failure.
func (r *runner) arithmeticCommand(a *tree.Arith) (n int64, ok bool) {
	var err error
	if r.options[optXTrace] {
		text := r.expandString(a.Word)
		r.trace("(( " + text + " ))")
		n, err = r.evaluateText(text)
	} else {
		n, err = r.evaluate(a)
	}
	if err != nil {
		r.failToAssign("((", err)
	}
	return n, err == nil
}

func (r *runner) evaluate(a *tree.Arith) (int64, error) {
	if a.Expr == nil {
		return r.evaluateText(r.expandString(a.Word))
	}
	return r.evaluateExpr(a.Expr)
}

func (r *runner) evaluateText(text string) (int64, error) {
	if n, plain := arith.Decimal(text); plain || text == "" {
		return n, nil
	}
	if r.arithmeticDepth >= maxArithmeticDepth {
		return 0, &arith.Error{Expr: text, Problem: "expression recursion level exceeded", Token: text}
	}
	r.Poll()
	r.arithmeticDepth++
	defer func() { r.arithmeticDepth-- }()
	return r.evaluateExpr(tree.ParseExpr(text))
}

func (r *runner) evaluateExpr(expr *arith.Expr) (int64, error) { return expr.Eval((*operands)(r)) }

// operands is a runner as an [arith.Env].
type operands runner

// missingKey stands for a subscript that was bad, and has been reported.
var missingKey = vars.Key{Present: true, Index: -1}

func (o *operands) Key(name string, subscript any) (vars.Key, error) {
	r := (*runner)(o)
	key, err := r.key(r.resolve(name), subscript.(*tree.Subscript))
	if errors.Is(err, errBadSubscript) {
		r.warn(err.Error())
		return missingKey, nil
	}
	return key, err
}

func (o *operands) locate(name string, key vars.Key) (t target, _ vars.Key, err error) {
	r := (*runner)(o)
	t = r.resolve(name)
	if t.subscript != nil && !key.Present {
		key, err = r.key(t, t.subscript)
	}
	return t, key, err
}

func (o *operands) Counter(name string) *vars.Var {
	r := (*runner)(o)
	if v := r.vars.Get(name); v.IsNumber() && r.onlySets(v) {
		return v
	}
	return nil
}

func (o *operands) Load(name string, key vars.Key) (int64, error) {
	r := (*runner)(o)
	if v := r.vars.Get(name); v.IsNumber() && !key.Present {
		return v.Number(), nil
	}
	t, key, err := o.locate(name, key)
	if err != nil || key.Index < 0 {
		return 0, err
	}
	if r.options[optNoUnset] && !t.v.Is(vars.Assigned) {
		r.fatal(variableError(name, "unbound variable"))
	}
	text, _ := t.v.Get(key)
	r.feed(t.v.Failures(key))
	return r.evaluateText(text)
}

func (o *operands) Store(name string, key vars.Key, n int64) error {
	r := (*runner)(o)
	if v := r.vars.Get(name); !key.Present && r.onlySets(v) {
		v.SetNumber(n)
		return nil
	}
	t, key, err := o.locate(name, key)
	if err != nil || key.Index < 0 {
		return err
	}
	return r.store(t, key, strconv.FormatInt(n, 10), false)
}

// onlySets reports whether store would do no more to v than give it a value.
func (r *runner) onlySets(v *vars.Var) bool {
	return v.IsPlain() && r.vars.Owns(v) && r.fed == nil && !r.options[optAllExport]
}

// parseInteger reads a decimal number, which may have blanks around it.
func parseInteger(text string) (n int64, ok bool) {
	if text == "" {
		return 0, false
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n, err == nil
}

func runLet(r *runner, args []string) int {
	args = withoutDashes(args)
	if len(args) == 0 {
		return r.fail("expression expected")
	}
	var n int64
	for _, arg := range args {
		var err error
		n, err = r.evaluateText(arg)
		if err != nil {
			return r.failToAssign("let", err)
		}
	}
	return statusOf(n != 0)
}
