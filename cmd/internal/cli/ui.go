package cli

import (
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/cmd/internal/ui"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ui", Short: "Try scripts and tools in a playground page", Args: cobra.NoArgs,
		Long: "Serve a playground page to this machine only, at a secret link.\nWith no servers of your own, it has the demo servers and lessons on them."}
	setup := addSetupFlags(cmd)
	setup.addWorkspaceFlag(cmd)
	port := cmd.Flags().Uint16("port", 0, "listen on this `PORT` of 127.0.0.1 (default: any free one)")
	cmd.RunE = func(*cobra.Command, []string) error {
		ctx := untilSignal()
		c, onDemo, err := loadForPlayground(*setup)
		if err != nil {
			return err
		}
		has := ui.Demo{Servers: onDemo}
		if onDemo && demo.CanAddFiles(c) {
			folder, err := os.MkdirTemp("", "toolpipe-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(folder)
			if err := demo.AddFiles(c, folder); err != nil {
				return err
			}
			has.Files = true
		}
		e, err := c.Open(nil)
		if err != nil {
			return err
		}
		defer e.Close()
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(*port))))
		if err != nil {
			return err
		}
		playground := ui.New(e, has, c.Problems)
		fmt.Println(playground.Link(listener.Addr()))
		fmt.Fprintln(os.Stderr, "Open this link in a browser. Whoever has it can call your tools. Ctrl-C stops the playground.")
		return playground.Serve(ctx, listener)
	}
	return cmd
}

func loadForPlayground(s setup) (c *config.Config, onDemo bool, err error) {
	onDemo, s.demo = s.demo, false
	if c, err = s.load(); err != nil {
		return nil, false, err
	}
	if !onDemo && len(c.Servers)+len(c.APIs)+len(c.Sites) > 0 {
		return c, false, nil
	}
	return c, true, demo.AddServers(c, ui.DemoLatency)
}
