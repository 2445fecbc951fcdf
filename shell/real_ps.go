package shell

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/toolpipe/toolpipe/shell/command"
)

// processCommands are there when real programs are. They know the script's jobs and the sandbox's processes.
func processCommands() []command.Command {
	return []command.Command{
		{Name: "ps", Usage: "[aux | -ef] [-p PID,...] [-o COLUMN,...]", Summary: "List this run's processes.", Run: runPs,
			Help: "Columns: pid ppid user stat rss time comm args."},
		{Name: "pgrep", Usage: "[OPTION]... PATTERN", Summary: "Find this run's processes by name.", FailStatus: 2, Run: runPgrep},
		{Name: "pkill", Usage: "[-SIGNAL] [OPTION]... PATTERN", Summary: "Signal this run's processes by name.", FailStatus: 2, Run: runPkill},
	}
}

func runnerOf(c *command.Call) *runner { return c.Shell.(*invocation).r }

// signalReal is kill for an id that is not the shell's own.
func (s *Shell) signalReal(pid, signal int) bool {
	return s.config.Programs != nil && s.config.Programs.Signal(pid, signal)
}

// listProcesses returns the shell, its jobs and the sandbox's processes. A program that is a job has that job's id.
func (r *runner) listProcesses() []command.ProcessInfo {
	listed := []command.ProcessInfo{{PID: r.shellPID, Parent: 1, Name: "bash", State: "S", Args: []string{"bash"}}}
	shown := map[int]int{1: r.shellPID}
	for _, j := range r.listedJobs() {
		if program := j.proc.program.Load(); program != nil {
			shown[program.PID()] = j.proc.pid
		} else if words := strings.Fields(j.text); !j.isDone() && len(words) > 0 {
			listed = append(listed, command.ProcessInfo{PID: j.proc.pid, Parent: r.shellPID, Name: path.Base(words[0]), State: "S", Args: words})
		}
	}
	for _, p := range r.sh.config.Programs.Processes() {
		for _, id := range []*int{&p.PID, &p.Parent} {
			if alias, ok := shown[*id]; ok {
				*id = alias
			}
		}
		listed = append(listed, p)
	}
	return listed
}

// psColumn returns a column's heading, and what it says of a process.
func psColumn(name string, p command.ProcessInfo) (heading string, value any) {
	switch seconds := int(p.CPU.Seconds()); name {
	case "pid":
		return "PID", p.PID
	case "ppid":
		return "PPID", p.Parent
	case "user":
		return "USER", user
	case "stat", "state", "s":
		return "STAT", p.State
	case "rss":
		return "RSS", p.Memory >> 10
	case "time":
		return "TIME", fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	case "comm":
		return "COMMAND", p.Name
	case "args", "cmd", "command":
		return "COMMAND", strings.Join(strings.Fields(strings.Join(p.Args, " ")), " ")
	}
	return "", nil
}

func runPs(c *command.Call) error {
	var full, bare bool
	var columns, pids []string
	if len(c.Args) > 0 && strings.Trim(c.Args[0], "auxwe") == "" {
		c.Args, full = c.Args[1:], true
	}
	appendTo := func(list *[]string) func(string) {
		return func(text string) { *list = append(*list, strings.Fields(strings.ReplaceAll(text, ",", " "))...) }
	}
	f := c.Flags()
	f.Bool(&full, "-f, -u", "show more columns")
	f.Bool(&bare, "--no-headers", "leave out the headings")
	f.Each("-o, --format=COLUMNS", "show these columns; NAME= has no heading", appendTo(&columns))
	f.Each("-p, --pid=PIDS", "show only these", appendTo(&pids))
	f.Accept("-e, -A, -a, -x, -w", "all are listed, in full")
	operands := f.Operands()
	pids = append(pids, operands...)
	if i := slices.IndexFunc(pids, func(pid string) bool { return strings.Trim(pid, "0123456789") != "" }); i >= 0 {
		return command.Unsupported(pids[i], "use ps aux, or -o and -p")
	}
	if columns == nil && full {
		columns = []string{"user", "pid", "ppid", "stat", "rss", "time", "args"}
	} else if columns == nil {
		columns = []string{"pid", "stat", "time", "comm"}
	}
	processes := slices.DeleteFunc(runnerOf(c).listProcesses(), func(p command.ProcessInfo) bool {
		return len(pids) > 0 && !slices.Contains(pids, strconv.Itoa(p.PID))
	})
	return printProcesses(c, processes, columns, bare)
}

func printProcesses(c *command.Call, processes []command.ProcessInfo, columns []string, bare bool) error {
	rows := make([][]string, 1+len(processes))
	for _, column := range columns {
		name, title, titled := strings.Cut(column, "=")
		heading, _ := psColumn(name, command.ProcessInfo{})
		if heading == "" {
			return command.Unsupported("the column "+name, "use pid, ppid, user, stat, rss, time, comm or args")
		} else if titled {
			heading = title
		}
		rows[0] = append(rows[0], heading)
		for i, p := range processes {
			_, value := psColumn(name, p)
			rows[i+1] = append(rows[i+1], fmt.Sprint(value))
		}
	}
	if bare || strings.Join(rows[0], "") == "" {
		rows = rows[1:]
	}
	table := tabwriter.NewWriter(c.Stdout, 0, 0, 1, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	if err := table.Flush(); err != nil || len(processes) > 0 {
		return err
	}
	return command.Exit(1)
}

// matchProcesses parses the flags that pgrep and pkill share, after their own.
func matchProcesses(c *command.Call, f *command.Flags) ([]command.ProcessInfo, error) {
	var full, exact, anyCase bool
	parent := ""
	f.Bool(&full, "-f, --full", "match the whole command line")
	f.Bool(&exact, "-x, --exact", "the pattern must match all of it")
	f.Bool(&anyCase, "-i, --ignore-case", "match in any letter case")
	f.String(&parent, "-P, --parent=PID", "match only the children of this process")
	operands := f.Operands()
	if len(operands) > 1 || len(operands) == 0 && parent == "" {
		return nil, errors.New("give one pattern")
	}
	source := strings.Join(operands, "")
	if exact {
		source = "^(" + source + ")$"
	}
	if anyCase {
		source = "(?i)" + source
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(runnerOf(c).listProcesses()[1:], func(p command.ProcessInfo) bool {
		text := p.Name
		if full {
			text = strings.Join(p.Args, " ")
		}
		return !pattern.MatchString(text) || parent != "" && parent != strconv.Itoa(p.Parent)
	}), nil
}

func runPgrep(c *command.Call) error {
	var names, lines, count bool
	f := c.Flags()
	f.Bool(&names, "-l, --list-name", "show each name")
	f.Bool(&lines, "-a, --list-full", "show each command line")
	f.Bool(&count, "-c, --count", "show only how many match")
	found, err := matchProcesses(c, f)
	if err != nil {
		return err
	}
	if count {
		c.Stdout.Printf("%d\n", len(found))
	}
	for _, p := range found {
		switch {
		case count:
		case lines:
			c.Stdout.Printf("%d %s\n", p.PID, strings.Join(p.Args, " "))
		case names:
			c.Stdout.Printf("%d %s\n", p.PID, p.Name)
		default:
			c.Stdout.Printf("%d\n", p.PID)
		}
	}
	return command.ExitIf(len(found) == 0)
}

func runPkill(c *command.Call) error {
	name := "TERM"
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		if _, isSignal := parseSignal(strings.TrimPrefix(arg, "-")); isSignal && arg[0] == '-' {
			c.Args[i] = "--signal=" + arg[1:]
		}
	}
	f := c.Flags()
	f.String(&name, "--signal=SIGNAL", "the signal to send in place of TERM")
	found, err := matchProcesses(c, f)
	if err != nil {
		return err
	}
	signal, known := parseSignal(name)
	if !known || signal >= trapDebug || signal >= sigSTOP && signal <= sigTTOU {
		return command.Unsupported("the signal "+name, "use TERM, INT, HUP or KILL")
	}
	r := runnerOf(c)
	for _, p := range found {
		if jobs := r.findProcesses(strconv.Itoa(p.PID)); len(jobs) > 0 {
			jobs[0].signal(signal)
		} else {
			r.sh.signalReal(p.PID, signal)
		}
	}
	return command.ExitIf(len(found) == 0)
}
