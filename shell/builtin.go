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
		"echo": runEcho, "printf": withFlags("v:", runPrintf), "test": runTest, "[": runBracket, "pwd": runPwd, "kill": runKill,
		"true": runTrue, "false": runFalse,
	}
	dot, mapfile := withFlags(noFlags, runDot), withFlags("td:n:O:s:u:C:c:", runMapfile)
	declare, export := withFlags("+aAfFgiIlnprtux", runDeclare), withFlags("aAfnp", runExport)
	builtins = map[string]builtinFunc{
		":": runTrue, ".": dot, "source": dot, "eval": withFlags(noFlags, runEval), "exec": withFlags("cla:", runExec), "let": runLet,
		"exit": runExit, "return": runReturn, "break": runBreak, "continue": runBreak, "shift": runShift,
		"declare": declare, "typeset": declare, "local": declare, "export": export, "readonly": export, "unset": withFlags("fvn", runUnset),
		"set": runSet, "shopt": withFlags("supqo", runShopt), "trap": withFlags("lp", runTrap), "times": runTimes,
		"umask": withFlags("Sp", runUmask), "ulimit": withFlags("HSabcdefiklmnpqrstuvxPRT", runUlimit),
		"read": withFlags("rsea:d:i:n:N:p:t:u:", runRead), "mapfile": mapfile, "readarray": mapfile, "getopts": runGetopts,
		"cd": runCd, "pushd": runPushd, "popd": runPopd, "dirs": runDirs,
		"alias": withFlags("p", runAlias), "unalias": runUnalias, "builtin": runBuiltinOnly,
		"type": withFlags("afptP", runType), "command": withFlags("pvV", runCommand), "hash": withFlags("rdltp:", runHash),
		"caller": runCaller, "compgen": runCompgen, "help": withFlags("dms", runHelp),
		"wait": runWait, "jobs": withFlags("lnprsx", runJobs), "disown": withFlags("ahr", runDisown),
		"fg": runJobControl, "bg": runJobControl, "suspend": runJobControl,
		"bind": runAtTerminal, "complete": runAtTerminal, "compopt": runAtTerminal, "fc": runAtTerminal,
		"history": withFlags("cd:anrwsp", runHistory), "logout": runAtTerminal, "enable": runEnable,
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
func runHistory(r *runner, f flags, args []string) int {
	if f.hasAny("dnrsp") {
		return runAtTerminal(r, args)
	} else if f.on != 0 {
		return 0
	}
	_, ok := r.numericOperand(args[:min(1, len(args))], 0)
	return statusOf(ok && len(args) <= 1)
}

func runEnable(r *runner, _ []string) int {
	return r.refuse("enable", "use command or builtin to choose what runs")
}
