package builtins

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

// wrapperFailStatus is how a command that runs another says that it failed itself.
const wrapperFailStatus = 125

var envCommand = command.Command{
	Name:        "env",
	Usage:       "[OPTION]... [NAME=VALUE]... [COMMAND [ARG]...]",
	Summary:     "Run a command in a changed environment, or print the environment.",
	Differences: []string{"-S splits at blanks only; quotes, backslashes and variables in it are refused."},
	FailStatus:  wrapperFailStatus,
	Run:         runEnv,
}

func runEnv(c *command.Call) error {
	var empty bool
	var dir string
	var unset, split []string
	f := c.Flags()
	f.InOrder = true
	f.Bool(&empty, "-i, --ignore-environment", "start with no variables")
	end := files.LineEnd(f, "-0, --null")
	f.String(&dir, "-C, --chdir=DIR", "run the command in DIR")
	f.Func("-u, --unset=NAME", "remove a variable", func(name string) error {
		if name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("cannot unset ‘%s’: Invalid argument", name)
		}
		unset = append(unset, name)
		return nil
	})
	f.Func("-S, --split-string=WORDS", "split WORDS into arguments", func(words string) error {
		if strings.ContainsAny(words, `'"\$#`) || strings.HasPrefix(strings.TrimSpace(words), "-") {
			return command.Unsupported("-S with flags, quotes or variables", "pass the words as separate arguments")
		}
		split = append(split, strings.Fields(words)...)
		return nil
	})
	args := f.Operands()
	args = append(split, args...)
	if len(args) > 0 && args[0] == "-" {
		empty, args = true, args[1:]
	}
	env := []string{}
	if !empty {
		env = append(env, c.Shell.Environ()...)
	}
	for _, name := range unset {
		env = slices.DeleteFunc(env, envEntryOf(name))
	}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, _, _ := strings.Cut(args[0], "=")
		if at := slices.IndexFunc(env, envEntryOf(name)); at >= 0 {
			env[at] = args[0]
		} else {
			env = append(env, args[0])
		}
	}
	switch {
	case len(args) > 0 && *end != "\n":
		return errors.New("cannot specify --null (-0) with command")
	case len(args) > 0:
		return envSpawn(c, command.Process{Args: args, Env: env, Dir: dir})
	case dir != "":
		return errors.New("must specify command with --chdir (-C)")
	}
	envPrint(c, env, *end)
	return nil
}

func envEntryOf(name string) func(entry string) bool {
	return func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
}

func envSpawn(c *command.Call, p command.Process) error {
	if p.Dir != "" {
		dir, err := c.FS.EvalSymlinks(p.Dir + "/.")
		if err != nil {
			return fmt.Errorf("cannot change directory to '%s': %s", p.Dir, command.Reason(err))
		}
		p.Dir = dir
	}
	return command.Exit(c.Shell.Spawn(c.Ctx, p))
}

func envPrint(c *command.Call, entries []string, end string) {
	for _, entry := range entries {
		c.Stdout.WriteString(entry + end)
	}
}
