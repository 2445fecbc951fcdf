package builtins

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

// The commands here describe the virtual machine, which is the same on every host.
const (
	identityUser    = files.Owner
	identityHost    = "toolpipe"
	identityMachine = "x86_64"
)

var (
	whoamiCommand = identityFact("whoami", "Print the user's name.", identityUser)
	archCommand   = identityFact("arch", "Print the virtual machine's architecture.", identityMachine)
	groupsCommand = identityFact("groups", "Print the user's groups.", identityUser)
)

func identityFact(name, summary, fact string) command.Command {
	return command.Command{Name: name, Summary: summary, Run: func(c *command.Call) error {
		c.Flags().Between(0, 0)
		c.Stdout.WriteString(fact + "\n")
		return nil
	}}
}

var idCommand = command.Command{
	Name:    "id",
	Usage:   "[OPTION]... [USER]",
	Summary: "Print the user's and the group's numbers and names.",
	Run:     runID,
}

func runID(c *command.Call) error {
	var one, byName bool
	f := c.Flags()
	f.Bool(&one, "-u, --user", "only the user")
	f.Bool(&one, "-g, --group", "only the group")
	f.Bool(&one, "-G, --groups", "only the groups")
	f.Bool(&byName, "-n, --name", "a name, not a number")
	f.Accept("-r, --real", "the real and the effective ids are the same")
	users := f.Operands(identityUser)
	if byName && !one {
		return errors.New("cannot print only names or real IDs in default format")
	}
	for _, user := range users {
		name, id := identityUser, strconv.Itoa(files.OwnerID)
		if user == "root" || user == "0" {
			name, id = "root", "0"
		}
		switch {
		case user != name && user != id:
			c.Errorf("‘%s’: no such user", user)
		case byName:
			c.Stdout.WriteString(name + "\n")
		case one:
			c.Stdout.WriteString(id + "\n")
		default:
			c.Stdout.Printf("uid=%[1]s(%[2]s) gid=%[1]s(%[2]s) groups=%[1]s(%[2]s)\n", id, name)
		}
	}
	return nil
}

var hostnameCommand = command.Command{
	Name:    "hostname",
	Usage:   "[OPTION]...",
	Summary: "Print the virtual machine's name.",
	Run: func(c *command.Call) error {
		answer := identityHost
		f := c.Flags()
		f.Accept("-s, --short", "the name has no domain")
		f.Accept("-f, --fqdn, --long", "the name has no domain")
		f.On("-i, --ip-address", "the loopback address", func() { answer = "127.0.0.1" })
		f.Refuse("-I, --all-ip-addresses", "this shell has no network interfaces")
		f.Between(0, 0)
		c.Stdout.WriteString(answer + "\n")
		return nil
	},
}

var unameCommand = command.Command{
	Name:        "uname",
	Usage:       "[OPTION]...",
	Summary:     "Describe the virtual machine.",
	Differences: []string{"It reports Linux on x86_64, whatever the host is."},
	Run:         runUname,
}

var unameFacts = [...]struct{ spec, help, value string }{
	{"-s, --kernel-name", "the kernel's name (the default)", "Linux"},
	{"-n, --nodename", "the machine's name", identityHost},
	{"-r, --kernel-release", "the kernel's release", "6.1.0"},
	{"-v, --kernel-version", "the kernel's version", "#1 SMP"},
	{"-m, --machine", "the architecture", identityMachine},
	{"-p, --processor", "the processor", "unknown"},
	{"-i, --hardware-platform", "the platform", "unknown"},
	{"-o, --operating-system", "the operating system", "GNU/Linux"},
}

func runUname(c *command.Call) error {
	var all bool
	var wanted [len(unameFacts)]bool
	f := c.Flags()
	f.Bool(&all, "-a, --all", "all that is known")
	for i, fact := range unameFacts {
		f.Bool(&wanted[i], fact.spec, fact.help)
	}
	f.Between(0, 0)
	var values []string
	for i, fact := range unameFacts {
		if all && fact.value != "unknown" || !all && wanted[i] {
			values = append(values, fact.value)
		}
	}
	if len(values) == 0 {
		values = []string{unameFacts[0].value}
	}
	c.Stdout.WriteString(strings.Join(values, " ") + "\n")
	return nil
}

var nprocCommand = command.Command{
	Name:        "nproc",
	Usage:       "[OPTION]...",
	Summary:     "Print the number of processors that jobs can use.",
	Differences: []string{"OMP_NUM_THREADS and OMP_THREAD_LIMIT are not read."},
	Run: func(c *command.Call) error {
		var ignored int
		f := c.Flags()
		f.Accept("--all", "all are available")
		f.Int(&ignored, "--ignore=N", "leave N out, if one remains")
		f.Between(0, 0)
		c.Stdout.WriteString(strconv.Itoa(max(1, runtime.GOMAXPROCS(0)-ignored)) + "\n")
		return nil
	},
}

var ttyCommand = command.Command{
	Name:       "tty",
	Usage:      "[-s]",
	Summary:    "Say that stdin is not a terminal.",
	FailStatus: 2,
	Run: func(c *command.Call) error {
		var silent bool
		f := c.Flags()
		f.Bool(&silent, "-s, --silent, --quiet", "only set the status")
		f.Between(0, 0)
		if !silent {
			c.Stdout.WriteString("not a tty\n")
		}
		return command.Exit(1)
	},
}
