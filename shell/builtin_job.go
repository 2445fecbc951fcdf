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
			j, status = r.await(j)
			if j == nil {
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
	r.arisen = append(r.arisen, ended.arisen...)
	r.dropJobs(func(j *job) bool { return j == ended })
	if f.has('p') {
		r.succeeded(r.assignReference(f.values['p'], strconv.Itoa(ended.proc.pid)))
	}
}

func (r *runner) waitAll() int {
	for _, j := range r.jobs {
		if r.isChild(j) && (!j.isSubstitution() || j.proc.pid == r.lastJob && j.consumes) {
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
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !r.isChild(j) })
	if len(jobs) == 0 {
		return statusNotFound
	}
	ended, status := r.await(jobs...)
	if ended != nil {
		r.waited(ended, f)
	}
	return status
}

func runJobs(r *runner, f flags, specs []string) (status int) {
	if f.hasAny("nx") {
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
			r.print(r.describeJob(j, done, f.has('l')))
			if done {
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
		state, text = "Done", j.text
		if j.status != 0 {
			state = "Exit " + strconv.Itoa(j.status)
		}
	}
	return fmt.Sprintf("[%d]%s %s %-24s%s\n", j.id, mark, pid, state, text)
}

func runDisown(r *runner, f flags, specs []string) int {
	if len(specs) == 0 && !f.hasAny("ar") {
		specs = []string{"%+"}
	}
	jobs, status := r.findJobs(specs)
	if !f.has('h') {
		r.dropJobs(func(j *job) bool { return len(specs) == 0 && !(f.has('r') && j.isDone()) || slices.Contains(jobs, j) })
	}
	return status
}
