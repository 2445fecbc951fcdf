package shell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A function is never changed once it is in the table.
type function struct {
	*tree.Function
	source string // the file that defined it
	line   int
	attrs  vars.Attr
}

// inlineSource is Bash's name for where a function comes from if not from a file.
const inlineSource = "environment"

// A frame is a function call, a file being sourced, or a script's file.
type frame struct {
	name, source string
	line         int // where it was called
	functions    int // how many function calls are open, with this one
	returnable   bool
	caller       *frame
}

func (r *runner) define(definition *tree.Function) int {
	f := &function{Function: definition, source: inlineSource, line: r.line}
	if strings.ContainsAny(f.Name, "$`'\"\\") {
		r.warn("`" + f.Name + "': not a valid identifier")
		return 1
	}
	if r.options[optPOSIX] && slices.Contains(specialBuiltins, f.Name) {
		r.warn("`" + f.Name + "': is a special builtin")
		r.exit(statusMisuse)
	}
	if old := r.functions[f.Name]; old != nil {
		f.attrs = old.attrs
		if f.attrs&vars.ReadOnly != 0 {
			r.warn(f.Name + ": readonly function")
			return 1
		}
	}
	if r.options[optAllExport] {
		f.attrs |= vars.Exported
	}
	if r.calls != nil {
		f.source = r.calls.source
	}
	r.ownTables()
	r.functions[f.Name] = f
	return 0
}

func (r *runner) pushFrame(name, source string) *frame {
	top := &frame{name: name, source: source, line: r.line, returnable: true, caller: r.calls}
	if r.calls != nil {
		top.functions = r.calls.functions
	}
	r.calls = top
	return top
}

func (r *runner) call(f *function, args []string) int {
	r.Poll() // in endless recursion no statement ends, so no checkpoint comes
	outerArgs, loops, calls, localOptions := r.args, r.loops, r.calls, r.localOptions
	outerParams := r.params
	r.replaceable, r.localOptions = false, nil
	r.vars.Push(true)
	defer func() {
		r.vars.Pop()
		if r.localOptions != nil {
			for _, entry := range setOptions {
				r.options[entry.option] = r.localOptions[entry.option]
			}
		}
		r.args, r.loops, r.calls, r.localOptions = outerArgs, loops, calls, localOptions
		r.params = outerParams
	}()
	r.args, r.params, r.loops = args, r.fields, 0
	r.pushFrame(f.Name, f.source).functions++
	if limit, _ := parseInteger(r.value("FUNCNEST")); limit > 0 && int64(r.calls.functions) > limit {
		r.abandon(fmt.Errorf("%s: maximum function nesting level exceeded (%d)", f.Name, limit))
	}
	if len(r.traps) > 0 {
		defer r.hideTraps(f.attrs&vars.Trace != 0, trapDebug, trapErr, trapReturn)()
		r.line = f.Body.Line
		r.runTrap(trapDebug)
	}
	r.stmt(f.Body)
	r.endFrame()
	return r.status
}

// endFrame takes a return, and runs its trap.
func (r *runner) endFrame() {
	if r.flow == flowReturn {
		r.flow = flowNone
	}
	if len(r.traps) > 0 {
		r.runTrap(trapReturn)
	}
}

// How a function travels in the environment.
const (
	exportedFunctionPrefix = "BASH_FUNC_"
	exportedFunctionSuffix = "%%"
)

func (f *function) environmentEntry() string {
	body := strings.TrimPrefix(f.String(), f.Name+" () \n")
	return exportedFunctionPrefix + f.Name + exportedFunctionSuffix + "=() " + body
}

// importFunction defines the function in an environment's entry, if there is one.
func (r *runner) importFunction(key, body string) bool {
	name, prefixed := strings.CutPrefix(key, exportedFunctionPrefix)
	name, suffixed := strings.CutSuffix(name, exportedFunctionSuffix)
	if !prefixed || !suffixed {
		return false
	}
	for _, line := range tree.Parse(name+" "+body, 1).Lines {
		if definition, ok := line.Stmts[0].Cmd.(*tree.Function); ok && definition.Name == name {
			r.ownTables()
			r.functions[name] = &function{Function: definition, source: inlineSource, attrs: vars.Exported}
		}
	}
	return true
}

func runCaller(r *runner, args []string) int {
	depth, ok := r.numericOperand(args, 0)
	if !ok {
		return statusMisuse
	}
	f := r.calls
	for ; f != nil && depth > 0; depth-- {
		f = f.caller
	}
	switch {
	case f == nil || f.caller == nil && len(args) > 0:
		return 1
	case f.caller == nil:
		return r.print(fmt.Sprintln(f.line, "NULL"))
	case len(args) == 0:
		return r.print(fmt.Sprintln(f.line, f.caller.source))
	}
	return r.print(fmt.Sprintln(f.line, f.caller.name, f.caller.source))
}
