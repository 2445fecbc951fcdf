package cli

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/install"
	"github.com/toolpipe/toolpipe/internal/engine"
)

func clientNames() (names []string) {
	for _, client := range clients.All() {
		names = append(names, client.Name)
	}
	return names
}

func installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "install CLIENT [-- SERVE-FLAG...]", Short: "Put toolpipe into an MCP client, in front of that client's servers", ValidArgs: clientNames(),
		Long: "Move an MCP client's servers into toolpipe's config, and put toolpipe's entry in their place.\n" +
			"CLIENT is one of " + strings.Join(clientNames(), ", ") + ".",
		Example: "  toolpipe install claude-code\n  toolpipe install codex -- --mount .:/project:overlay", Args: cobra.ArbitraryArgs,
	}
	job := install.Job{Out: os.Stdout}
	var serve install.Serve
	addConfigFlag(cmd, &serve.Config)
	cmd.Flags().BoolVar(&job.DryRun, "dry-run", false, "show what would change, and change nothing")
	undo := cmd.Flags().Bool("undo", false, "take back what install did to the client")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		dash := cmd.ArgsLenAtDash()
		if dash < 0 && len(args) == 1 || dash == 1 {
			job.Client = clients.Named(args[0])
		}
		switch {
		case job.Client == nil:
			return usagef("name one client: %s", strings.Join(clientNames(), ", "))
		case *undo && (len(args) > 1 || serve.Config != ""):
			return usagef("--undo takes no flags of serve")
		case *undo:
			return job.Undo()
		case dash == 1:
			if err := readServeFlags(args[1:], &serve); err != nil {
				return usageError{err}
			}
		}
		if serve.Config != "" {
			serve.Config = config.Absolute(serve.Config)
		}
		if serve.Program, err = ownProgram(); err != nil {
			return err
		}
		return job.Install(serve)
	}
	return cmd
}

// readServeFlags checks the flags as serve would, and makes their paths absolute: a client starts toolpipe in any folder.
func readServeFlags(args []string, serve *install.Serve) error {
	flags, trial := serveCommand().Flags(), &cobra.Command{}
	flags.Usage = func() {}
	setup := addSetupFlags(trial)
	serve.Flags = []string{}
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) (err error) {
		switch flag.Name {
		case "config":
			serve.Config = value
			return nil
		case "http":
			return errors.New("a client starts toolpipe on stdio, so --http has no place here")
		case "mount":
			value, err = absoluteMount(value)
		case "project":
			value, err = absoluteProject(value)
		}
		if flag.NoOptDefVal == "" {
			serve.Flags = append(serve.Flags, "--"+flag.Name, value)
		} else {
			serve.Flags = append(serve.Flags, strings.TrimSuffix("--"+flag.Name+"="+value, "="+flag.NoOptDefVal))
		}
		return cmp.Or(err, cmp.Or(trial.Flags().Lookup(flag.Name), flag).Value.Set(value))
	})
	if err != nil {
		return err
	} else if flags.NArg() > 0 {
		return errors.New("serve takes only flags, not " + flags.Arg(0))
	}
	setup.config = os.DevNull // the config may not be there yet
	_, err = setup.load()
	return err
}

func absoluteProject(text string) (string, error) {
	dir := strings.TrimSuffix(text, ":rw")
	_, err := os.Stat(config.Absolute(dir))
	return config.Absolute(dir) + text[len(dir):], err
}

func absoluteMount(text string) (string, error) {
	dir, _ := os.Getwd()
	mount, err := config.ParseMount(text, dir)
	if err == nil {
		_, err = os.Stat(mount.Host)
	}
	return engine.MountText(mount), err
}

// ownProgram returns the full path by which toolpipe was started. That may be a link, which outlives an upgrade as its target does not.
func ownProgram() (string, error) {
	self, err := os.Executable()
	if named, _ := exec.LookPath(os.Args[0]); err == nil && clients.SameFile(named, self) {
		self, err = filepath.Abs(named)
	}
	if err == nil && strings.Contains(self, "go-build") {
		err = errors.New("'go run' deletes its program, so no client could start it; use 'go install ./cmd/toolpipe' first")
	}
	return self, err
}
