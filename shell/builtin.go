package shell

import (
	"maps"
	"strings"
)

// A builtinFunc gets the arguments after the name, and returns a status.
type builtinFunc func(r *runner, args []string) int

// programs are the builtins and shells that Spawn and /usr/bin also have.
var builtins, programs map[string]builtinFunc

var specialBuiltins = strings.Fields(": . source break continue eval exec exit export readonly return set shift times trap unset")

// The tables are filled here because builtins such as eval lead back to them.
func init() {
	programs = map[string]builtinFunc{
		"echo": runEcho, "printf": runPrintf, "test": runTest, "[": runBracket, "pwd": runPwd, "kill": runKill,
		"true": runTrue, "false": runFalse,
	}
	builtins = map[string]builtinFunc{
		":": runTrue, ".": runDot, "source": runDot, "eval": runEval, "exec": runExec, "let": runLet,
		"exit": runExit, "return": runReturn, "break": runBreak, "continue": runBreak, "shift": runShift,
		"declare": runDeclare, "typeset": runDeclare, "local": runDeclare, "export": runExport, "readonly": runExport, "unset": runUnset,
		"set": runSet, "shopt": runShopt, "trap": runTrap, "umask": runUmask, "ulimit": runUlimit, "times": runTimes,
		"read": runRead, "mapfile": runMapfile, "readarray": runMapfile, "getopts": runGetopts,
		"cd": runCd, "pushd": runPushd, "popd": runPopd, "dirs": runDirs,
		"alias": runAlias, "unalias": runUnalias, "type": runType, "command": runCommand, "builtin": runBuiltinOnly,
		"hash": runHash, "caller": runCaller, "compgen": runCompgen, "help": runHelp,
		"wait": runWait, "jobs": runJobs, "disown": runDisown,
		"fg": runJobControl, "bg": runJobControl, "suspend": runJobControl,
		"bind": runAtTerminal, "complete": runAtTerminal, "compopt": runAtTerminal, "fc": runAtTerminal,
		"history": runHistory, "logout": runAtTerminal, "enable": runEnable,
	}
	maps.Copy(builtins, programs)
	programs["bash"], programs["sh"] = runBash, runSh
}

func (r *runner) runBuiltin(args []string, run builtinFunc) int {
	if r.sh.denies(args[0]) {
		return r.denied(args[0])
	}
	r.builtin = args[0]
	return run(r, args[1:])
}

func runTrue(*runner, []string) int  { return 0 }
func runFalse(*runner, []string) int { return 1 }

func runJobControl(r *runner, _ []string) int {
	r.refuse("job control ("+r.builtin+")", "use &, wait and kill")
	return 1
}

func runAtTerminal(r *runner, _ []string) int {
	return r.refuse(r.builtin, "it concerns only a terminal, so leave it out")
}

// runHistory has nothing to list or change, as in any Bash that runs a script.
func runHistory(r *runner, args []string) int {
	f, args, ok := r.parseFlags(args, "cd:anrwsp")
	if !ok {
		return statusMisuse
	} else if f.hasAny("dnrsp") {
		return runAtTerminal(r, args)
	} else if f.on != 0 {
		return 0
	}
	_, ok = r.numericOperand(args[:min(1, len(args))], 0)
	return statusOf(ok && len(args) <= 1)
}

func runEnable(r *runner, _ []string) int {
	return r.refuse("enable", "use command or builtin to choose what runs")
}
