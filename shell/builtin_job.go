package shell

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// findJob reads a pid or a %job.
func (r *runner) findJob(spec string) *job {
	name, isJob := strings.CutPrefix(spec, "%")
	switch {
	case isJob && (name == "" || name == "%" || name == "+"):
		return r.currentJob(0)
	case isJob && name == "-":
		return r.currentJob(min(1, max(len(r.listedJobs())-1, 0)))
	}
	n, err := strconv.Atoi(name)
	for _, j := range r.jobs {
		switch {
		case !isJob && j.proc.pid == n,
			isJob && err == nil && j.id == n,
			isJob && err != nil && (strings.HasPrefix(j.text, name) || name[0] == '?' && strings.Contains(j.text, name[1:])):
			return j
		}
	}
	return nil
}

func (r *runner) isChild(j *job) bool { return j != nil && j.proc.parent == r.proc }

// dropJobs takes jobs from the table, and remembers the statuses of those that have ended.
func (r *runner) dropJobs(dropped func(*job) bool) {
	r.jobs = slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool {
		drops := dropped(j)
		if drops && j.isDone() {
			if r.reaped == nil {
				r.reaped = map[int]int{}
			}
			r.reaped[j.proc.pid] = j.status
		}
		return drops
	})
}

// await waits for the first of some jobs to end. It returns nil, and the status
// for wait, if a trapped signal comes first.
func (r *runner) await(jobs ...*job) (first *job, status int) {
	for {
		for _, j := range jobs {
			if j.isDone() && (first == nil || j.ended.Before(first.ended)) {
				first = j
			}
		}
		if pending := r.proc.pending.Load(); first != nil {
			return first, first.status
		} else if pending != 0 {
			return nil, statusSignalled + bits.TrailingZeros64(pending)
		}
		select {
		case <-r.proc.wake:
		case <-r.done:
			r.Poll()
		}
	}
}

func runWait(r *runner, args []string) (status int) {
	f, specs, ok := r.parseFlags(args, "fnp:")
	if v := r.lookup(f.values['p']); v != nil && !v.Is(vars.ReadOnly) {
		r.unsetVariable(f.values['p'])
	}
	switch {
	case !ok:
		return statusMisuse
	case f.has('n'):
		return r.waitNext(specs, f)
	case len(specs) == 0:
		return r.waitAll()
	}
	for _, spec := range specs {
		pid, isNumber := parseInteger(spec)
		reaped, wasChild := r.reaped[int(pid)]
		switch j := r.findJob(spec); {
		case r.isChild(j):
			if j, status = r.await(j); j == nil {
				return status
			}
			r.waited(j, f)
		case wasChild:
			status = reaped
		case isNumber:
			r.fail("pid %s is not a child of this shell", spec)
			status = statusNotFound
		case strings.HasPrefix(spec, "%"):
			r.fail("%s: no such job", spec)
			status = statusNotFound
		default:
			status = r.fail("`%s': not a pid or valid job spec", spec)
		}
	}
	return status
}

func (r *runner) waited(ended *job, f flags) {
	r.dropJobs(func(j *job) bool { return j == ended })
	if f.has('p') {
		r.succeeded(r.assignReference(f.values['p'], strconv.Itoa(ended.proc.pid)))
	}
}

func (r *runner) waitAll() int {
	for _, j := range r.jobs {
		if r.isChild(j) && (j.id != 0 || j.proc.pid == r.lastJob && j.consumes) {
			if ended, status := r.await(j); ended == nil {
				return status
			}
		}
	}
	r.dropJobs(func(j *job) bool { return r.isChild(j) && j.isDone() })
	r.reaped = nil
	return 0
}

func (r *runner) waitNext(specs []string, f flags) int {
	jobs := slices.Clone(r.listedJobs())
	if len(specs) > 0 {
		jobs, _ = r.findJobs(specs)
	}
	if jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !r.isChild(j) }); len(jobs) == 0 {
		return statusNotFound
	}
	ended, status := r.await(jobs...)
	if ended != nil {
		r.waited(ended, f)
	}
	return status
}

func runJobs(r *runner, args []string) (status int) {
	f, specs, ok := r.parseFlags(args, "lnprsx")
	if !ok {
		return statusMisuse
	} else if f.hasAny("nx") {
		return r.refuse("jobs -n or -x", "use jobs -p or -r, and wait -n")
	}
	jobs := r.listedJobs()
	if len(specs) > 0 {
		jobs, status = r.findJobs(specs)
	}
	var reported []*job
	for _, j := range jobs {
		done := j.isDone()
		switch {
		case f.has('s') || done && (f.has('r') || !r.isChild(j)):
		case f.has('p'):
			r.print(fmt.Sprintln(j.proc.pid))
		default:
			if r.print(r.describeJob(j, done, f.has('l'))); done {
				reported = append(reported, j)
			}
		}
	}
	r.dropJobs(func(j *job) bool { return slices.Contains(reported, j) })
	return status
}

func (r *runner) findJobs(specs []string) (jobs []*job, status int) {
	for _, spec := range specs {
		if j := r.findJob(spec); j != nil {
			jobs = append(jobs, j)
		} else {
			status = r.fail("%s: no such job", spec)
		}
	}
	return jobs, status
}

func (r *runner) describeJob(j *job, done, long bool) string {
	mark, pid, state, text := " ", "", "Running", j.text+" &"
	if j == r.currentJob(0) {
		mark = "+"
	} else if j == r.currentJob(1) {
		mark = "-"
	}
	if long {
		pid = fmt.Sprintf("%5d", j.proc.pid)
	}
	if done {
		if state, text = "Done", j.text; j.status != 0 {
			state = "Exit " + strconv.Itoa(j.status)
		}
	}
	return fmt.Sprintf("[%d]%s %s %-24s%s\n", j.id, mark, pid, state, text)
}

func runDisown(r *runner, args []string) int {
	f, specs, ok := r.parseFlags(args, "ahr")
	if !ok {
		return statusMisuse
	}
	if len(specs) == 0 && !f.hasAny("ar") {
		specs = []string{"%+"}
	}
	jobs, status := r.findJobs(specs)
	if !f.has('h') {
		r.dropJobs(func(j *job) bool { return len(specs) == 0 && !(f.has('r') && j.isDone()) || slices.Contains(jobs, j) })
	}
	return status
}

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
	switch args = withoutDashes(args); {
	case !known || signal >= trapDebug:
		return r.fail("%s: invalid signal specification", name)
	case len(args) == 0:
		return r.usage("kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]")
	case signal >= sigSTOP && signal <= sigTTOU:
		return r.refuse("stopping a job", "let it run, or end it with kill")
	}
	for _, spec := range args {
		targets := r.findProcesses(spec)
		switch _, isNumber := parseInteger(spec); {
		case len(targets) > 0:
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

func runTimes(r *runner, _ []string) int { return r.print(strings.Repeat("0m0.000s 0m0.000s\n", 2)) }

// runUlimit answers for a process that has no limits of that kind: the real ones
// are in the config, and no script can change them.
func runUlimit(r *runner, args []string) int {
	f, operands, ok := r.parseFlags(args, "HSabcdefiklmnpqrstuvxPRT")
	switch {
	case !ok:
		return statusMisuse
	case len(operands) > 0 || f.has('a'):
		return r.refuse("setting or listing limits with ulimit", "use timeout, or the limits in toolpipe's config")
	case f.has('n'):
		return r.print(fmt.Sprintln(maxFD + 1))
	case f.has('u'):
		return r.print(fmt.Sprintln(cap(r.sh.slots)))
	case f.has('c'):
		return r.print("0\n")
	}
	return r.print("unlimited\n")
}
