package cli

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "login SERVER", Short: "Sign in to a remote server with OAuth", Args: cobra.ExactArgs(1)}
	var path string
	addConfigFlag(cmd, &path)
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address to visit")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := config.Load(path)
		if err != nil {
			return err
		}
		server, ok := c.Servers[args[0]]
		if !ok {
			return fmt.Errorf("the config has no server %q; it has: %s", args[0], strings.Join(slices.Sorted(maps.Keys(c.Servers)), ", "))
		}
		err = capabilities.Login(untilSignal(), c.StateDir, server, func(url string) {
			fmt.Printf("To sign in, visit:\n\n  %s\n\n", url)
			if !*noBrowser {
				openBrowser(url)
			}
		})
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		fmt.Printf("Signed in to %s.\n", args[0])
		return nil
	}
	return cmd
}

// openBrowser may fail, because the address is printed too.
func openBrowser(url string) {
	opener := []string{"xdg-open"}
	switch browser := os.Getenv("BROWSER"); {
	case !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://"):
		return
	case browser != "":
		opener = []string{browser}
	case runtime.GOOS == "darwin":
		opener = []string{"open"}
	case runtime.GOOS == "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	go func() { _ = exec.Command(opener[0], append(opener[1:], url)...).Run() }()
}
