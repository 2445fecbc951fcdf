package shell

import (
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// setTrap sets the action for a signal or condition; nil is the default one.
func (r *runner) setTrap(signal int, action *string) {
	if _, set := r.traps[signal]; !set && action == nil {
		return
	}
	r.traps = cloneMap(r.traps)
	if action == nil {
		delete(r.traps, signal)
	} else {
		r.traps[signal] = *action
		if signal < trapDebug && *action != "" && r.sh.config.OnTrap != nil {
			r.run.trapped.Do(r.sh.config.OnTrap)
		}
	}
	r.proc.adopt(r.traps)
}

// resetTraps leaves a new subshell the traps that it inherits.
func (r *runner) resetTraps() {
	if len(r.traps) == 0 {
		return
	}
	r.outerTraps, r.traps = r.traps, map[int]string{}
	for signal, action := range r.outerTraps {
		if action == "" || signal >= trapDebug && r.inherits(signal) {
			r.traps[signal] = action
		}
	}
	r.proc.adopt(r.traps)
}

// inherits reports whether functions and subshells get the DEBUG, ERR or RETURN trap.
func (r *runner) inherits(condition int) bool {
	if condition == trapErr {
		return r.options[optErrTrace]
	}
	return r.options[optFuncTrace]
}

// runTrap runs an action, and leaves $? as it was.
func (r *runner) runTrap(signal int) {
	action := r.traps[signal]
	if action == "" || r.inTrap[signal] {
		return
	}
	r.runAction(signal, action)
}

func (r *runner) runAction(signal int, action string) {
	if r.inTrap == nil {
		r.inTrap = map[int]bool{}
	}
	r.inTrap[signal] = true
	defer delete(r.inTrap, signal)
	before := *r
	line := 1
	if signal >= trapDebug {
		line = r.line
	}
	r.flow, r.tested = flowNone, 0
	r.outcomeFrom = len(r.arisen) // a trap that prints $? has not dealt with the failure
	r.runProgram(tree.Parse(action, line))
	r.tested, r.line, r.current, r.failed = before.tested, before.line, before.current, before.failed
	r.pipeStatus, r.loneStatus, r.lastArg = before.pipeStatus, before.loneStatus, before.lastArg
	r.fed, r.fields, r.outcomeFrom = before.fed, before.fields, before.outcomeFrom
	if r.flow == flowNone {
		r.status, r.flow, r.flowLevels = before.status, before.flow, before.flowLevels
	}
}

func (r *runner) runExitTrap() {
	if action, set := r.traps[trapExit]; set {
		r.Poll() // if it has been killed, die comes back here
		if r == r.sh.main && !r.dying && !r.interactive {
			r.makeKillable(r.run.lasting) // so that the run's end does not cut the trap short
		}
		r.setTrap(trapExit, nil)
		defer r.setTrap(trapExit, nil) // one that the action sets never runs
		r.exitStatus = r.status
		r.runAction(trapExit, action)
	}
}

// hideTraps takes away the traps that a function does not inherit, and returns
// what brings back those that it has not set itself.
func (r *runner) hideTraps(traced bool, conditions ...int) (restore func()) {
	outer := r.traps
	var hidden []int
	for _, condition := range conditions {
		if _, set := outer[condition]; set && !r.inherits(condition) && (!traced || condition == trapErr) {
			hidden = append(hidden, condition)
			r.setTrap(condition, nil)
		}
	}
	return func() {
		for _, condition := range hidden {
			if _, set := r.traps[condition]; !set {
				r.setTrap(condition, new(outer[condition]))
			}
		}
	}
}

func runTrap(r *runner, f flags, args []string) (status int) {
	switch {
	case f.has('l'):
		return r.listSignals()
	case f.has('p') || len(args) == 0:
		return r.listTraps(args)
	}
	var action *string
	if _, isSignal := parseSignal(args[0]); len(args) == 1 && !isSignal {
		return r.usage("trap [-lp] [[arg] signal_spec ...]")
	} else if isNumber := strings.Trim(args[0], "0123456789") == ""; !isSignal || len(args) > 1 && !isNumber {
		if args[0] != "-" {
			action = &args[0]
		}
		args = args[1:]
	}
	r.outerTraps = nil
	for _, name := range args {
		if signal, known := parseSignal(name); signal == sigCHLD && action != nil && *action != "" {
			status = r.refuse("a trap on CHLD", "use wait -n to learn when a job ends")
		} else if known {
			r.setTrap(signal, action)
		} else {
			status = r.fail("%s: invalid signal specification", name)
		}
	}
	return status
}

func (r *runner) listTraps(names []string) (status int) {
	traps := r.traps
	if r.outerTraps != nil {
		traps = r.outerTraps
	}
	if len(names) == 0 {
		names = signalNames
	}
	for _, name := range names {
		signal, known := parseSignal(name)
		if action, set := traps[signal]; !known {
			status = r.fail("%s: invalid signal specification", name)
		} else if set {
			name = signalNames[signal]
			if signal != trapExit && signal < trapDebug {
				name = "SIG" + name
			}
			r.print("trap -- " + escape.Single(action) + " " + name + "\n")
		}
	}
	return status
}
