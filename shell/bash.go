package shell

import (
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// runSh is Bash with the echo of Debian's sh, which decodes escapes.
func runSh(r *runner, args []string) int {
	return runBash(r, append([]string{"-O", "xpg_echo"}, args...))
}

// runBash turns a subshell into a new Bash.
func runBash(r *runner, args []string) int {
	r.restart()
	mode, args, status := r.bashOptions(args)
	switch {
	case mode == 0:
		return status
	case mode == 'c' && len(args) == 0:
		return r.misuse("-c: option requires an argument")
	}
	r.runStartupFile()
	switch {
	case mode == 'c':
		if len(args) > 1 {
			r.name, r.args = args[1], args[2:]
		}
		return r.runSource(args[0])
	case mode == 's' || len(args) == 0:
		r.args, r.fromFile = args, true
		return r.runStdin()
	}
	source, err := r.readFile(r.findSource(args[0]))
	if err != nil {
		r.printError("bash: " + args[0] + ": " + command.Reason(err) + "\n")
		return statusOfUnreadable(err)
	}
	if isBinary(source) {
		r.printError("bash: " + args[0] + ": cannot execute binary file\n")
		return statusCannotExecute
	}
	r.name, r.args, r.fromFile = args[0], args[1:], true
	r.calls = &frame{name: "main", source: args[0]}
	return r.runSource(source)
}

// runStartupFile sources the file that BASH_ENV names, if there is one.
func (r *runner) runStartupFile() {
	if r.name == "sh" || r.options[optPOSIX] {
		return
	}
	if file := r.expandString(tree.ParseDocument(r.value("BASH_ENV"))); file != "" {
		if source, err := r.readFile(file); err == nil {
			r.source(file, source, nil)
		}
	}
}

func (r *runner) runSource(source string) int {
	r.runProgram(tree.Parse(cleanSource(source), 1))
	return r.status
}

// restart drops all that a program does not inherit.
func (r *runner) restart() {
	environ, name, ignored := r.environ(), "bash", map[int]string{}
	if r.builtin == "sh" {
		name = "sh"
	}
	for signal, action := range r.traps {
		if action == "" && signal != trapExit && signal < trapDebug {
			ignored[signal] = ""
		}
	}
	parentPID, outer := r.shellPID, r.vars
	*r = runner{
		sh: r.sh, run: r.run, proc: r.proc, ctx: r.ctx, done: r.done, group: r.group,
		vars: shellVariables().Copy(), options: defaultOptions, traps: ignored,
		fds: r.fds, dir: r.dir, pwd: r.pwd, umask: r.umask,
		name: name, builtin: name, shellPID: r.proc.pid, started: time.Now(), isTop: true,
		lineage: lineage{inherited: r.fed, testedOut: r.testedOut},
	}
	for _, entry := range environ {
		r.importEntry(entry)
	}
	r.inheritFailures(outer)
	level, _ := parseInteger(r.value("SHLVL"))
	export(r.vars, "SHLVL", strconv.FormatInt(level+1, 10))
	if r.value("PWD") != r.pwd {
		r.pwd = r.dir
	}
	export(r.vars, "PWD", r.pwd)
	r.vars.Edit("PPID").Set(vars.Key{}, strconv.Itoa(parentPID))
}

func (r *runner) importEntry(entry string) {
	name, value, _ := strings.Cut(entry, "=")
	switch {
	case name == "SHELLOPTS":
		for option := range strings.SplitSeq(value, ":") {
			if option, known := setOptions.find(option); known {
				r.options[option] = true
			}
		}
	case r.importFunction(name, value), name == "IFS", r.vars.Get(name).Is(vars.Dynamic | vars.Watched | vars.ReadOnly):
	default:
		export(r.vars, name, value)
	}
}

// bashOptions applies the options, and says where the script is: 'c' in an
// operand, 's' on stdin, 'f' in a file, or 0 if there is nothing to run.
func (r *runner) bashOptions(args []string) (mode byte, operands []string, status int) {
	mode = 'f'
	for len(args) > 0 && args[0] != "" && (args[0][0] == '-' || args[0][0] == '+') {
		arg := args[0]
		args = args[1:]
		switch arg {
		case "-", "--":
			return mode, args, 0
		case "--version":
			return 0, nil, r.print("GNU bash, version " + version + " (" + machine + ")\n")
		case "--help":
			return 0, nil, r.print("Usage: bash [OPTION]... [-c SCRIPT | FILE] [ARGUMENT]...\nTakes the options of set, and -O for those of shopt.\n")
		case "--norc", "--noprofile", "--login", "--noediting":
			continue
		case "--posix", "--verbose":
			r.setNamed(setOptions, arg[2:], true)
			continue
		}
		for _, letter := range []byte(arg[1:]) {
			switch {
			case letter == 'c' || letter == 's' && mode != 'c':
				mode = letter
			case letter == 'l' || letter == 's':
			case letter == 'i' || letter == 'D' || letter == '-':
				return 0, nil, r.refuse("bash "+arg, "run the script without it")
			case letter == 'O' && len(args) > 0:
				status, args = r.setNamed(shoptOptions, args[0], arg[0] == '-'), args[1:]
			case letter == 'o' && len(args) > 0:
				status, args = r.setNamed(setOptions, args[0], arg[0] == '-'), args[1:]
			default:
				status = r.setLetter(letter, arg[0] == '-')
			}
			if status != 0 {
				return 0, nil, statusMisuse
			}
		}
	}
	return mode, args, 0
}

func isBinary(source string) bool {
	first, _, _ := strings.Cut(source, "\n")
	return strings.Contains(first, "\x00")
}

// runStdin reads and runs a line at a time, so that a command which reads stdin
// gets the lines after it.
func (r *runner) runStdin() int {
	var source []byte
	for line := 1; ; {
		err := r.fd(0).Scan(r.ctx, func(available []byte) (int, bool) { return scanUntil(&source, '\n', available) })
		text := cleanSource(string(source) + "\n")
		source = append(source, '\n')
		if err == nil && Incomplete(text) {
			continue
		}
		program := tree.Parse(text, line)
		if len(program.Lines) > 0 || program.Err != nil {
			r.runProgram(program)
		}
		r.Poll()
		if err != nil || program.Err != nil {
			return r.status
		}
		line, source = line+strings.Count(text, "\n"), source[:0]
	}
}
