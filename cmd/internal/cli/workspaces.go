package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/internal/store"
)

func workspacesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "workspaces", Short: "List the stored workspaces", Args: cobra.NoArgs,
		Long: "List the stored workspaces that hold anything. Each flag that you give narrows the list."}
	setup := addSetupFlags(cmd)
	name := cmd.Flags().String("workspace", "", "only those of this `NAME`")
	for _, flag := range []string{"demo", "allow", "program"} { // taken, so that a server's flags can be pasted
		_ = cmd.Flags().MarkHidden(flag)
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		c, err := setup.load()
		if err != nil {
			return err
		}
		own, byMounts := c.StoreKey("", ""), cmd.Flags().Changed("mount") || cmd.Flags().Changed("project")
		all, err := storedWorkspaces(c.Store, func(key store.Key) bool {
			return (setup.config == "" || key.Config == own.Config) && (!byMounts || key.Mounts == own.Mounts) && cmp.Or(*name, key.Name) == key.Name
		})
		if err != nil {
			return err
		}
		return printWorkspaces(c.Config, all)
	}
	return cmd
}

func storedWorkspaces(location string, match func(store.Key) bool) ([]store.Summary, error) {
	if location == "" {
		return nil, errNoStore
	}
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) && !store.IsDatabase(location) {
		return nil, nil
	}
	s, err := store.Open(location)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.List("", match)
}

var errNoStore = errors.New(`"store" is "memory" in the config, so no workspace is stored`)

func printWorkspaces(c engine.Config, all []store.Summary) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	heading := "NAME\tCALLER\tUSED\tKB\tOVERLAYS\tMOUNTS\tCONFIG\n"
	for _, w := range all {
		if w.Size == 0 {
			continue
		}
		shown := func(text string) string { return cmp.Or(engine.Printable(text), "-") }
		overlays := "-"
		if w.Mounted {
			overlays = overlayState(c, w.Key)
		}
		fmt.Fprintf(table, "%s%s\t%s\t%s\t%d\t%s\t%s\t%s\n", heading, shown(w.Name), shown(w.Caller), w.Used.Format("2006-01-02 15:04"),
			(w.Size+1023)>>10, overlays, shown(strings.ReplaceAll(w.Mounts, "\n", " ")), shown(w.Config))
		heading = ""
	}
	if heading != "" {
		fmt.Fprintln(os.Stderr, "toolpipe: no stored workspaces")
	}
	return table.Flush()
}

// overlayState says what diff would find in a stored workspace.
func overlayState(c engine.Config, key store.Key) string {
	c.Mounts = nil
	for text := range strings.SplitSeq(key.Mounts, "\n") {
		mount, err := config.ParseMount(text, "")
		if err != nil {
			return "unknown"
		}
		c.Mounts = append(c.Mounts, mount)
	}
	state := "unknown"
	_ = c.PeekChanges(key, func(sets changes.Sets) error {
		switch {
		case len(sets.Changed()) > 0:
			state = "changed"
		case len(sets.LeftOut()) > 0:
			state = "left-out"
		default:
			state = "-"
		}
		return nil
	})
	return state
}

// addWorkspaceFlag is for a command that starts with no files unless it is given the flag.
func (s *setup) addWorkspaceFlag(cmd *cobra.Command) {
	cmd.Flags().Func("workspace", "use the stored workspace `NAME`, whose files last; a server's is named default", func(name string) error {
		if name == "" { // as from a variable that is not set
			return errors.New("give a name")
		}
		s.workspace = name
		return nil
	})
}
