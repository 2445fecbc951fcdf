package shell

import (
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// numericOperand reads the only operand of exit, return, break, continue or shift.
func (r *runner) numericOperand(args []string, fallback int64) (n int64, ok bool) {
	if args = withoutDashes(args); len(args) == 0 {
		return fallback, true
	}
	if n, ok = parseInteger(args[0]); !ok {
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
	if r.flow, r.flowLevels = flowBreak, r.loops; levels < 1 {
		return r.fail("%d: loop count out of range", levels)
	}
	if r.flowLevels = int(min(levels, int64(r.loops))); r.builtin == "continue" {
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

func runEval(r *runner, args []string) int {
	_, args, ok := r.parseFlags(args, noFlags)
	if !ok {
		return statusMisuse
	}
	r.replaceable = false
	r.traceDepth++
	defer func() { r.traceDepth-- }()
	r.runProgram(tree.Parse(strings.Join(args, " "), r.line))
	return r.status
}

// findSource returns the file that source or bash means by a name.
func (r *runner) findSource(name string) string {
	if !strings.Contains(name, "/") && r.options[optSourcePath] && r.searchPath() != defaultPath {
		if file := r.findUnusable(name); file != "" && standardName(file) == "" {
			return file
		}
	}
	return name
}

func runDot(r *runner, args []string) int {
	_, args, ok := r.parseFlags(args, noFlags)
	if !ok {
		return statusMisuse
	} else if len(args) == 0 {
		return r.misuse("filename argument required")
	}
	file := r.findSource(args[0])
	source, err := r.readFile(file)
	if err != nil {
		if r.warn(args[0] + ": " + command.Reason(err)); r.options[optPOSIX] && !r.interactive {
			r.exit(1)
		}
		return 1
	}
	return r.source(file, source, args[1:])
}

// source runs a file's text in this shell, with args as its parameters if there are any.
func (r *runner) source(file, text string, args []string) int {
	outerArgs, calls := r.args, r.calls
	r.replaceable = false
	r.traceDepth++
	defer func() {
		r.traceDepth--
		// Parameters that the file has set itself are kept.
		if r.calls = calls; len(args) > 0 && (len(r.args) == 0 || &r.args[len(r.args)-1] == &args[len(args)-1]) {
			r.args = outerArgs
		}
	}()
	if r.pushFrame("source", file); len(args) > 0 {
		r.args = args
	}
	defer r.hideTraps(false, trapDebug)()
	r.runSource(text)
	r.endFrame()
	return r.status
}

func runExec(r *runner, args []string) int {
	f, args, ok := r.parseFlags(args, "cla:")
	switch {
	case !ok:
		return statusMisuse
	case len(args) == 0:
		return 0
	case f.hasAny("la"):
		return r.refuse("exec with another name for the command", "use bash -c SCRIPT NAME to set $0")
	case f.has('c'):
		args = append([]string{"env", "-i"}, args...)
	}
	if len(r.locate(args[0], false)) > 0 {
		r.setTrap(trapExit, nil)
	} else if r.options[optExecFail] && r.isTop {
		return r.execute(args)
	}
	r.replaceable = true
	status := r.execute(args)
	r.failed = r.current
	r.exit(status)
	return status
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

func runTrap(r *runner, args []string) (status int) {
	f, args, ok := r.parseFlags(args, "lp")
	switch {
	case !ok:
		return statusMisuse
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
		} else if name = signalNames[signal]; set {
			if signal != trapExit && signal < trapDebug {
				name = "SIG" + name
			}
			r.print("trap -- " + escape.Single(action) + " " + name + "\n")
		}
	}
	return status
}

func runGetopts(r *runner, args []string) int {
	if args = withoutDashes(args); len(args) < 2 {
		return r.usage("getopts optstring name [arg ...]")
	}
	words := r.args
	if len(args) > 2 {
		words = args[2:]
	}
	index, _ := parseInteger(r.value("OPTIND"))
	scan := optionScan{words: words, index: int(min(max(index, 1), int64(len(words)+1))), within: r.getopts}
	letter, argument, found := r.nextOption(&scan, args[0])
	r.succeeded(r.assign("OPTIND", nil, fmt.Sprint(scan.index), false))
	if r.getopts = scan.within; argument != nil {
		r.succeeded(r.assign("OPTARG", nil, *argument, false))
	} else if !r.lookup("OPTARG").Is(vars.ReadOnly) {
		r.unsetVariable("OPTARG")
	}
	return statusOf(r.succeeded(r.assignReference(args[1], letter)) && found)
}

// An optionScan is the place of getopts: a word counted from 1, and a byte within it.
type optionScan struct {
	words         []string
	index, within int
}

func (s *optionScan) nextLetter() (letter string, found bool) {
	if s.index > len(s.words) {
		return "", false
	}
	word := s.words[s.index-1]
	if s.within == 0 || s.within >= len(word) {
		if s.within = 0; word == "--" {
			s.index++
		}
		if len(word) < 2 || word[0] != '-' || word == "--" {
			return "", false
		}
		s.within = 1
	}
	letter = word[s.within : s.within+1]
	if s.within++; s.within == len(word) {
		s.index, s.within = s.index+1, 0
	}
	return letter, true
}

func (r *runner) nextOption(s *optionScan, spec string) (result string, argument *string, found bool) {
	letter, found := s.nextLetter()
	if !found {
		return "?", nil, false
	}
	_, after, known := strings.Cut(spec, letter)
	result, problem := "?", "illegal option"
	switch {
	case !known || letter == ":":
	case !strings.HasPrefix(after, ":"):
		return letter, nil, true
	case s.index <= len(s.words):
		argument = new(s.words[s.index-1][s.within:])
		s.index, s.within = s.index+1, 0
		return letter, argument, true
	default:
		result, problem = ":", "option requires an argument"
	}
	if strings.HasPrefix(spec, ":") {
		return result, &letter, true
	}
	if r.value("OPTERR") != "0" {
		r.printError(r.name + ": " + problem + " -- " + letter + "\n")
	}
	return "?", nil, true
}
