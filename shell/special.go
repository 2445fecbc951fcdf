package shell

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

const (
	user        = "agent"
	home        = "/home/agent"
	hostname    = "toolpipe"
	defaultPath = "/usr/local/bin:/usr/bin:/bin:" + SavedDir
	version     = "5.2.15(1)-release"
	machine     = "x86_64-pc-linux-gnu"
)

// SavedDir holds the scripts that are commands. It comes last in PATH, and after the tools.
const SavedDir = home + "/bin"

// shellVariables holds what every new Bash sets for itself.
var shellVariables = sync.OnceValue(func() *vars.Store {
	store := new(vars.Store)
	define := func(attrs vars.Attr, entries ...string) {
		for _, entry := range entries {
			name, value, _ := strings.Cut(entry, "=")
			store.Edit(name).CopyFrom(vars.Scalar(value, attrs))
		}
	}
	define(0, "BASH=/usr/bin/bash", "BASH_VERSION="+version, "HOSTNAME="+hostname, "HOSTTYPE=x86_64", "MACHTYPE="+machine,
		"OSTYPE=linux-gnu", "IFS="+defaultIFS, "PS4=+ ", "OPTERR=1", "PATH="+defaultPath, "SHELL=/bin/bash", "TERM=dumb")
	define(vars.Integer|vars.ReadOnly, "UID=1000", "EUID=1000", "PPID=1")
	define(vars.Integer|vars.Watched, "OPTIND=1")
	define(vars.Dynamic, "_", "LINENO", "BASH_SUBSHELL", "BASH_COMMAND", "EPOCHSECONDS", "EPOCHREALTIME",
		"PIPESTATUS", "FUNCNAME", "BASH_SOURCE", "BASH_LINENO")
	define(vars.Dynamic|vars.Watched, "DIRSTACK", "BASH_ALIASES", "BASH_CMDS")
	define(vars.Dynamic|vars.Integer, "BASHPID", "SRANDOM")
	define(vars.Dynamic|vars.Watched, "BASH_ARGV0")
	define(vars.Dynamic|vars.Watched|vars.Integer, "RANDOM", "SECONDS")
	define(vars.Dynamic|vars.ReadOnly, "SHELLOPTS", "BASHOPTS")
	store.Edit("BASH_VERSINFO").CopyFrom(vars.List([]string{"5", "2", "15", "1", "release", machine}, vars.ReadOnly))
	store.Edit("GROUPS").CopyFrom(vars.List([]string{"1000"}, 0))
	store.Edit("OLDPWD").Attrs = vars.Exported
	store.Edit("BASH_COMPAT").Attrs = vars.Watched
	store.Edit("EXECIGNORE").Attrs = vars.Watched
	return store
})

// loginVariables adds the environment that a script starts with.
var loginVariables = sync.OnceValue(func() *vars.Store {
	store := shellVariables().Copy()
	exportAll(store, "HOME="+home, "PWD="+home, "USER="+user, "LOGNAME="+user, "PATH="+defaultPath,
		"LANG=C.UTF-8", "SHELL=/bin/bash", "SHLVL=1")
	return store
})

func export(store *vars.Store, name, value string) {
	store.Edit(name).CopyFrom(vars.Scalar(value, vars.Exported))
}

// exportAll takes entries of the form NAME=VALUE.
func exportAll(store *vars.Store, entries ...string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		export(store, name, value)
	}
}

// dynamic computes a variable whose value is the shell's own state.
func (r *runner) dynamic(name string, attrs vars.Attr) *vars.Var {
	switch name {
	case "BASH_ALIASES":
		return vars.Table(r.aliases, attrs)
	case "BASH_CMDS":
		return vars.Table(r.hashed, attrs)
	}
	if list, isList := r.dynamicList(name); !isList {
		return vars.Scalar(r.dynamicText(name), attrs)
	} else if list != nil || name != "FUNCNAME" {
		return vars.List(list, attrs)
	}
	return &vars.Var{Attrs: attrs}
}

func (r *runner) dynamicText(name string) string {
	switch name {
	case "_":
		return r.lastArg
	case "LINENO":
		return strconv.Itoa(r.line)
	case "BASH_SUBSHELL":
		return strconv.Itoa(r.subshells)
	case "BASH_COMMAND":
		return commandText(r.current)
	case "BASH_ARGV0":
		return r.name
	case "BASHPID":
		return strconv.Itoa(r.proc.pid)
	case "RANDOM":
		return strconv.Itoa(r.nextRandom())
	case "SRANDOM":
		return fmt.Sprint(rand.Uint32())
	case "SECONDS":
		return fmt.Sprint(r.seconds + int64(time.Since(r.started).Seconds()))
	case "EPOCHSECONDS":
		return fmt.Sprint(time.Now().Unix())
	case "EPOCHREALTIME":
		now := time.Now()
		return fmt.Sprintf("%d.%06d", now.Unix(), now.Nanosecond()/1000)
	case "SHELLOPTS":
		return strings.Join(r.enabled(setOptions), ":")
	}
	return strings.Join(r.enabled(shoptOptions), ":")
}

func commandText(s *tree.Stmt) string {
	if s == nil {
		return ""
	}
	switch c := s.Cmd.(type) {
	case *tree.For:
		return c.Header()
	case *tree.Case:
		return "case " + c.Word.Text + " in "
	}
	return s.String()
}

func (r *runner) dynamicList(name string) (list []string, isList bool) {
	switch name {
	case "PIPESTATUS":
		r.testOutcome()
		if r.pipeStatus == nil {
			return []string{strconv.Itoa(r.loneStatus)}, true
		}
		for _, status := range r.pipeStatus {
			list = append(list, strconv.Itoa(status))
		}
	case "FUNCNAME":
		for f := r.calls; f != nil && r.calls.functions > 0; f = f.caller {
			list = append(list, f.name)
		}
	case "BASH_SOURCE":
		for f := r.calls; f != nil; f = f.caller {
			list = append(list, f.source)
		}
	case "BASH_LINENO":
		for f := r.calls; f != nil; f = f.caller {
			list = append(list, strconv.Itoa(f.line))
		}
	case "DIRSTACK":
		list = r.directories()
	default:
		return nil, false
	}
	return list, true
}

// refusedVariables would change the shell if they were assigned, and each has what to do instead.
var refusedVariables = map[string]string{
	"BASH_ALIASES": "use alias", "BASH_CMDS": "use hash -p", "DIRSTACK": "use pushd and popd",
	"BASH_COMPAT": "leave it unset", "EXECIGNORE": "leave it unset",
}

func (r *runner) onAssign(name, text string) error {
	if instead := refusedVariables[name]; instead != "" {
		return r.refusal("assigning to "+name, instead)
	}
	n, _ := parseInteger(text)
	switch name {
	case "OPTIND":
		r.getopts = 0
	case "SECONDS":
		r.seconds = n - int64(time.Since(r.started).Seconds())
	case "BASH_ARGV0":
		r.name = text
	case "RANDOM":
		const zeroSeed = 123459876
		r.random = uint32(n)
		if r.random == 0 {
			r.random = zeroSeed
		}
	}
	return nil
}

// nextRandom is the minimal standard generator of Park and Miller, folded to 15
// bits, which gives Bash's numbers for a seed.
func (r *runner) nextRandom() int {
	const multiplier, modulus = 16807, 1<<31 - 1
	if r.random == 0 {
		r.random = rand.Uint32N(modulus-1) + 1
	}
	r.random = uint32(uint64(r.random) * multiplier % modulus)
	return int((r.random>>16 ^ r.random) & 0x7fff)
}

// getenv only reads the runner, as does environ.
func (r *runner) getenv(name string) (string, bool) {
	text, found := r.vars.Getenv(name)
	if found && (name == "SHELLOPTS" || name == "BASHOPTS") && r.vars.Get(name).Is(vars.Dynamic) {
		return r.dynamicText(name), true
	}
	return text, found
}

func (r *runner) environ() (entries []string) {
	for _, name := range r.vars.Names() {
		if text, found := r.getenv(name); found {
			entries = append(entries, name+"="+text)
		}
	}
	variables := len(entries)
	for _, f := range r.functions {
		if f.attrs&vars.Exported != 0 {
			entries = append(entries, f.environmentEntry())
		}
	}
	slices.Sort(entries[variables:])
	return entries
}
