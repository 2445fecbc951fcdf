package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch an agent's job run against built-in servers", Args: cobra.NoArgs,
		Long: "Play an agent's job against the built-in demo servers, through a real MCP client.\nIt reads no config, and writes no file.",
		RunE: func(*cobra.Command, []string) error {
			c := config.Empty()
			if err := demo.AddServers(c, 0); err != nil {
				return err
			}
			e, err := c.Open(nil)
			if err != nil {
				return err
			}
			defer e.Close()
			return demo.Play(untilSignal(), e, currentVersion(), os.Stdout)
		},
	}
}
