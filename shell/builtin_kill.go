package shell

import (
	"fmt"
	"strconv"
	"strings"
)

func runKill(r *runner, args []string) (status int) {
	name := "TERM"
	switch {
	case len(args) == 0:
	case args[0] == "-l" || args[0] == "-L":
		return r.translateSignals(args[1:])
	case (args[0] == "-s" || args[0] == "-n") && len(args) > 1:
		name, args = args[1], args[2:]
	case args[0] != "--" && strings.HasPrefix(args[0], "-"):
		name, args = args[0][1:], args[1:]
	}
	signal, known := parseSignal(name)
	args = withoutDashes(args)
	switch {
	case !known || signal >= trapDebug:
		return r.fail("%s: invalid signal specification", name)
	case len(args) == 0:
		return r.usage("kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]")
	case signal >= sigSTOP && signal <= sigTTOU:
		return r.refuse("stopping a job", "let it run, or end it with kill")
	}
	for _, spec := range args {
		targets := r.findProcesses(spec)
		switch pid, isNumber := parseInteger(spec); {
		case len(targets) > 0:
		case isNumber && r.sh.signalReal(int(pid), signal):
		case isNumber && r.sh.isOtherRun(int(pid)):
			if signal != 0 {
				status = r.fail("(%s) - Operation not permitted: it belongs to another run", spec)
			}
		case isNumber:
			status = r.fail("(%s) - No such process", spec)
		case strings.HasPrefix(spec, "%"):
			status = r.fail("%s: no such job", spec)
		default:
			status = r.fail("%s: arguments must be process or job IDs", spec)
		}
		for _, p := range targets {
			p.signal(signal)
		}
	}
	return status
}

func (s *Shell) isOtherRun(pid int) bool {
	ours := s.config.PID <= pid && pid <= int(s.lastPID.Load())
	return !ours && s.config.Running != nil && s.config.Running(pid)
}

// findProcesses reads a %job, a pid, or a process group, which is all that a script runs.
func (r *runner) findProcesses(spec string) (found []*process) {
	if j := r.findJob(spec); j != nil && !j.isDone() {
		return []*process{j.proc}
	}
	pid, err := strconv.Atoi(spec)
	if err != nil {
		return nil
	}
	if pid == 0 || pid == -r.shellPID {
		for _, p := range r.sh.processes.Range {
			found = append(found, p.(*process))
		}
		return found
	}
	for p := r.proc; p != nil; p = p.parent {
		if p.pid == pid {
			return []*process{p}
		}
	}
	if p, ok := r.sh.processes.Load(max(pid, -pid)); ok {
		return []*process{p.(*process)}
	}
	return nil
}

func (r *runner) translateSignals(names []string) (status int) {
	if len(names) == 0 {
		return r.listSignals()
	}
	for _, name := range names {
		n, err := strconv.Atoi(name)
		if n > statusSignalled {
			name = strconv.Itoa(n - statusSignalled)
		}
		switch signal, known := parseSignal(name); {
		case !known:
			status = r.fail("%s: invalid signal specification", name)
		case err == nil:
			r.print(signalNames[signal] + "\n")
		default:
			r.print(fmt.Sprintln(signal))
		}
	}
	return status
}

func (r *runner) listSignals() int {
	const columns = 5
	var text strings.Builder
	for signal := 1; signal < trapDebug; signal++ {
		separator := "\t"
		if signal%columns == 0 || signal == trapDebug-1 {
			separator = "\n"
		}
		fmt.Fprintf(&text, "%2d) SIG%s%s", signal, signalNames[signal], separator)
	}
	return r.print(text.String())
}
