package cli

import (
	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/prompt"
	"github.com/toolpipe/toolpipe/shell/command"
)

func shellCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "shell", Short: "Try scripts and tools at a prompt", Args: cobra.NoArgs}
	setup := addSetupFlags(cmd)
	setup.addWorkspaceFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		c, err := setup.load()
		if err != nil {
			return err
		}
		e, err := c.Open(nil)
		if err != nil {
			return err
		}
		defer e.Close()
		return command.Exit(prompt.Run(e, c))
	}
	return cmd
}
