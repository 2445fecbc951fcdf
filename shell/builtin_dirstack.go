package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// directories returns the stack of pushd, with the current folder on top.
func (r *runner) directories() []string { return append([]string{r.pwd}, r.dirStack...) }

func isStackOperand(arg string) bool {
	return len(arg) > 1 && (arg[0] == '+' || arg[0] == '-') && strings.Trim(arg[1:], "0123456789") == ""
}

// stackPosition reads N, +N or -N.
func (r *runner) stackPosition(arg string) (at int, ok bool) {
	at, err := strconv.Atoi(arg)
	if strings.HasPrefix(arg, "-") {
		at += len(r.dirStack)
	}
	return at, err == nil && at >= 0 && at <= len(r.dirStack)
}

func (r *runner) abbreviate(dir string) string {
	if home := r.value("HOME"); len(home) > 1 && (dir == home || strings.HasPrefix(dir, home+"/")) {
		return "~" + dir[len(home):]
	}
	return dir
}

// stackArguments reads the flags of pushd, popd or dirs, and a position if there is one.
func (r *runner) stackArguments(args []string, spec string) (f flags, operands []string, at, status int) {
	at = -1
	if i := slices.IndexFunc(args, isStackOperand); i >= 0 {
		var ok bool
		at, ok = r.stackPosition(args[i])
		if !ok {
			return f, nil, 0, r.fail("%s: directory stack index out of range", args[i])
		}
		args = slices.Delete(slices.Clone(args), i, i+1)
	}
	f, operands, ok := r.parseFlags(args, spec)
	if !ok {
		status = statusMisuse
	} else if len(operands) > 0 && r.builtin != "pushd" {
		status = r.misuse("%s: invalid argument", operands[0])
	}
	return f, operands, at, status
}

// setStack makes a list the stack, and goes to its top.
func (r *runner) setStack(stack []string, stay bool) int {
	if !stay && r.changeDirOrFail(stack[0], r.options[optPhysical]) != 0 {
		return 1
	}
	r.dirStack = stack[1:]
	return runDirs(r, nil)
}

func runPushd(r *runner, args []string) int {
	f, operands, at, status := r.stackArguments(args, "n")
	switch stack := r.directories(); {
	case status != 0:
		return status
	case len(operands) > 1:
		return r.fail("too many arguments")
	case at >= 0:
		return r.setStack(slices.Concat(stack[at:], stack[:at]), f.has('n'))
	case len(operands) == 0 && len(stack) == 1:
		return r.fail("no other directory")
	case len(operands) == 0:
		stack[0], stack[1] = stack[1], stack[0]
		return r.setStack(stack, f.has('n'))
	case f.has('n'):
		return r.setStack(slices.Insert(stack, 1, operands[0]), true)
	case operands[0] == "-":
		return r.setStack(slices.Insert(stack, 0, r.value("OLDPWD")), false)
	default:
		return r.setStack(slices.Insert(stack, 0, operands[0]), false)
	}
}

func runPopd(r *runner, args []string) int {
	f, _, at, status := r.stackArguments(args, "n")
	if status != 0 {
		return status
	} else if len(r.dirStack) == 0 {
		return r.fail("directory stack empty")
	}
	at = max(at, 0)
	if f.has('n') {
		at = max(at, 1)
	}
	return r.setStack(slices.Delete(r.directories(), at, at+1), at > 0)
}

func runDirs(r *runner, args []string) int {
	f, _, at, status := r.stackArguments(args, "clpv")
	if status != 0 {
		return status
	} else if f.has('c') {
		r.dirStack = nil
		return 0
	}
	stack := r.directories()
	for i := range stack {
		if !f.has('l') {
			stack[i] = r.abbreviate(stack[i])
		}
		if f.has('v') {
			stack[i] = fmt.Sprintf("%2d  %s", i, stack[i])
		}
	}
	if at >= 0 {
		stack = stack[at : at+1]
	} else if !f.hasAny("pv") {
		stack = []string{strings.Join(stack, " ")}
	}
	return r.printLines(stack)
}
