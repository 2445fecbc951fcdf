package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/vfs"
)

// A reviewer acts on some paths of a stored workspace, or all. If there were no changes, it returns words for that.
type reviewer func(ctx context.Context, e *engine.Engine, caller string, paths []string) (none string, err error)

func noChanges(sets changes.Sets) string {
	switch {
	case len(sets.Changed()) > 0:
		return ""
	case len(sets.LeftOut()) > 0:
		return "no other changes"
	}
	return "no changes"
}

func reviewCommand(use, short string, args cobra.PositionalArgs, act reviewer) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: args,
		Long: short + ", whether or not the server is running.\nGive the --config, --project and --mount flags that the server has."}
	setup := addFolderFlags(cmd)
	cmd.Flags().StringVar(&setup.workspace, "workspace", "default", "the workspace's `NAME`")
	caller := cmd.Flags().String("caller", "", "for a server with --http, the `CALLER`: a token's name, or 'subject SUB'")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		setup.workspace = cmp.Or(setup.workspace, "default")
		if *caller != "" && !strings.HasPrefix(*caller, capabilities.SubjectPrefix) {
			*caller = capabilities.TokenPrefix + strings.TrimPrefix(*caller, capabilities.TokenPrefix)
		}
		c, err := setup.load()
		if err != nil {
			return err
		}
		if !c.HasOverlay() {
			return errors.New("no folder is mounted as an overlay; give --project DIR, or the --mount flags that the server has" + elsewhere(c, *caller))
		}
		c.Config = engine.Config{
			Mounts: c.Mounts, Hide: c.Hide, Limits: c.Limits, Audit: c.Audit, StateDir: c.StateDir, CacheDir: c.CacheDir,
			Store: c.Store, Database: c.Database, Workspace: c.Workspace, Source: c.Source,
		}
		e, err := c.Open(nil)
		if err != nil {
			return err
		}
		defer e.Close()
		none, err := act(untilSignal(), e, *caller, guestPaths(c.Mounts, names))
		if none != "" && err == nil {
			fmt.Fprintf(os.Stderr, "toolpipe: %s%s\n", none, elsewhere(c, *caller))
		}
		return err
	}
	return cmd
}

// guestPaths takes a name for a path on the host, or else for one in the first overlay.
func guestPaths(mounts []vfs.Mount, names []string) (paths []string) {
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m vfs.Mount) bool { return m.Mode != vfs.Overlay })
	here, _ := filepath.EvalSymlinks(config.Absolute("."))
	for _, name := range names {
		at, host := filepath.ToSlash(name), name
		if !filepath.IsAbs(name) {
			at, host = path.Join(mounts[0].Guest, at), filepath.Join(here, name)
		}
		for _, m := range mounts {
			top, _ := filepath.EvalSymlinks(m.Host)
			if below, err := filepath.Rel(top, host); err == nil && filepath.IsLocal(below) {
				at = path.Join(m.Guest, filepath.ToSlash(below))
			}
		}
		paths = append(paths, path.Clean(at))
	}
	return paths
}

// elsewhere gives the command for each other workspace that holds changes.
func elsewhere(c *config.Config, caller string) (text string) {
	all, _ := storedWorkspaces(c.Store, func(key store.Key) bool { return key != c.StoreKey(caller, c.Workspace) })
	for _, w := range all {
		if w.Mounted {
			w.Config = cmp.Or(w.Config, c.Source) // replicas store none
			text += "\n  toolpipe diff" + flagsFor(w.Key)
		}
	}
	if text == "" {
		return ""
	}
	return "\nThese workspaces may hold changes:" + text
}

func flagsFor(key store.Key) (flags string) {
	add := func(flag, value, usual string) {
		if value == usual {
			return
		}
		if strings.ContainsAny(value, " '\"\\$`*?[]{}()<>|&;#!~") {
			value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
		flags += " --" + flag + " " + engine.Printable(value)
	}
	add("config", key.Config, folders.ConfigFile())
	var own []string
	if c, err := config.Load(key.Config); err == nil {
		own = strings.Split(c.StoreKey("", "").Mounts, "\n")
	}
	for text := range strings.SplitSeq(key.Mounts, "\n") {
		switch m, _ := config.ParseMount(text, ""); {
		case slices.Contains(own, text):
		case m.Mode == vfs.Overlay && m.Host == m.Guest && !strings.Contains(flags, " --project "):
			add("project", m.Host, "")
		default:
			add("mount", text, "")
		}
	}
	add("caller", key.Caller, "")
	add("workspace", key.Name, "default")
	return flags
}

func diffCommand() *cobra.Command {
	var stat, nameStatus bool
	cmd := reviewCommand("diff [PATH...]", "Print an agent's changes to an overlay as a patch", cobra.ArbitraryArgs,
		func(ctx context.Context, e *engine.Engine, caller string, paths []string) (none string, err error) {
			out, format := io.Writer(os.Stdout), changes.Patch
			if term.IsTerminal(int(os.Stdout.Fd())) {
				out, format = visibleWriter{}, changes.Readable
			}
			if stat {
				format = changes.Stat
			} else if nameStatus {
				format = changes.NameStatus
			}
			err = e.WithChanges(caller, func(sets changes.Sets) error {
				if err := sets.Narrow(paths); err != nil {
					return err
				}
				none = noChanges(sets)
				err := sets.Print(ctx, out, format)
				for _, note := range sets.LeftOut() {
					fmt.Fprintln(os.Stderr, "toolpipe:", note)
				}
				return err
			})
			return none, err
		})
	cmd.Flags().BoolVar(&stat, "stat", false, "count the changed lines of each file")
	cmd.Flags().BoolVar(&nameStatus, "name-status", false, "list the files: A added, D deleted, M modified, R renamed, T of another type")
	cmd.MarkFlagsMutuallyExclusive("stat", "name-status")
	return cmd
}

// A visibleWriter keeps a file from steering the terminal. It is given whole lines.
type visibleWriter struct{}

func (visibleWriter) Write(p []byte) (int, error) {
	_, err := os.Stdout.WriteString(policy.VisibleLines(string(p)))
	return len(p), err
}

func applyCommand() *cobra.Command {
	noPath := func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("apply takes all the changes, and no PATH; first drop those that you do not want, with toolpipe discard PATH")
		}
		return nil
	}
	return reviewCommand("apply", "Merge an agent's changes to an overlay into the real files", noPath, deciding(true))
}

func discardCommand() *cobra.Command {
	return reviewCommand("discard [PATH...]", "Throw away an agent's changes to an overlay", cobra.ArbitraryArgs, deciding(false))
}

func deciding(apply bool) reviewer {
	return func(ctx context.Context, e *engine.Engine, caller string, paths []string) (none string, err error) {
		verdict := engine.Verdict{Caller: caller, Apply: apply, Paths: paths}
		if apply {
			verdict.Check = func(sets changes.Sets) error { none = noChanges(sets); return nil }
		}
		lines, err := e.Decide(ctx, verdict)
		for _, line := range lines {
			fmt.Println(line)
		}
		if len(lines) == 0 {
			none = "no changes"
		}
		return none, err
	}
}
