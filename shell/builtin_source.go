package shell

import (
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

func runEval(r *runner, _ flags, args []string) int {
	r.replaceable = false
	r.traceDepth++
	inherited := r.inherited
	r.inherited = r.fed
	defer func() {
		r.traceDepth--
		r.inherited = inherited
	}()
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

func runDot(r *runner, _ flags, args []string) int {
	if len(args) == 0 {
		return r.misuse("filename argument required")
	}
	file := r.findSource(args[0])
	source, err := r.readSource(file)
	if err != nil {
		r.warn(args[0] + ": " + command.Reason(err))
		if r.options[optPOSIX] && !r.interactive {
			r.exit(1)
		}
		return 1
	}
	return r.source(file, source, args[1:])
}

// source runs a file's text in this shell, with args as its parameters if there are any.
func (r *runner) source(file, text string, args []string) int {
	outerArgs, outerParams, calls := r.args, r.params, r.calls
	r.replaceable = false
	r.traceDepth++
	defer func() {
		r.traceDepth--
		r.calls = calls
		// Parameters that the file has set itself are kept.
		if len(args) > 0 && (len(r.args) == 0 || &r.args[len(r.args)-1] == &args[len(args)-1]) {
			r.args, r.params = outerArgs, outerParams
		}
	}()
	r.pushFrame("source", file)
	if len(args) > 0 {
		r.args, r.params = args, r.fields
	}
	defer r.hideTraps(false, trapDebug)()
	r.runSource(text)
	r.endFrame()
	return r.status
}

func runExec(r *runner, f flags, args []string) int {
	switch {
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
