package shell

import "errors"

// numericOperand reads the only operand of exit, return, break, continue or shift.
func (r *runner) numericOperand(args []string, fallback int64) (n int64, ok bool) {
	args = withoutDashes(args)
	if len(args) == 0 {
		return fallback, true
	}
	n, ok = parseInteger(args[0])
	if !ok {
		r.fail("%s: numeric argument required", args[0])
	} else if len(args) > 1 {
		if r.fromFile || r.interactive {
			r.abandon(errors.New(r.builtin + ": too many arguments"))
		}
		r.exit(r.fail("too many arguments"))
	}
	return n, ok
}

func (r *runner) statusOperand(args []string, fallback int) int {
	n, ok := r.numericOperand(args, int64(fallback))
	if !ok {
		return statusMisuse
	}
	return int(n & 0xff)
}

func runExit(r *runner, args []string) int {
	fallback := r.status
	if r.inTrap[trapExit] {
		fallback = r.exitStatus
	}
	status := r.statusOperand(args, fallback)
	if status != 0 && (len(args) > 0 || r.failed == nil) {
		r.failed = r.current
	}
	r.exit(status)
	return status
}

func runReturn(r *runner, args []string) int {
	status := r.statusOperand(args, r.status)
	if r.calls == nil || !r.calls.returnable {
		return r.misuse("can only `return' from a function or sourced script")
	}
	r.flow = flowReturn
	return status
}

func runBreak(r *runner, args []string) int {
	if r.loops == 0 {
		r.fail("only meaningful in a `for', `while', or `until' loop")
		return 0
	}
	levels, ok := r.numericOperand(args, 1)
	if !ok {
		r.exit(statusSignalled | r.status)
	}
	r.flow, r.flowLevels = flowBreak, r.loops
	if levels < 1 {
		return r.fail("%d: loop count out of range", levels)
	}
	r.flowLevels = int(min(levels, int64(r.loops)))
	if r.builtin == "continue" {
		r.flow = flowContinue
	}
	return 0
}

func runShift(r *runner, args []string) int {
	count, ok := r.numericOperand(args, 1)
	switch {
	case !ok:
		return 1
	case count < 0 || count > int64(len(r.args)) && r.options[optShiftVerbose]:
		return r.fail("%d: shift count out of range", count)
	case count > int64(len(r.args)):
		return 1
	}
	r.args = r.args[count:]
	return 0
}
