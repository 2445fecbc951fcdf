package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/shell/command"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Start every server, and say what works and what needs mending", Args: cobra.NoArgs}
	setup := addSetupFlags(cmd)
	wait := cmd.Flags().Duration("wait", 30*time.Second, "how long a server may take to start")
	all := cmd.Flags().Bool("all", false, "name every tool, however many a server has")
	cmd.RunE = func(*cobra.Command, []string) error {
		ctx := untilSignal()
		conf, err := setup.load()
		if err != nil {
			return err
		}
		access, accessErr := conf.Access()
		conf.Callers = access.Callers
		e, err := conf.Open(nil)
		if err != nil {
			return err
		}
		defer e.Close()
		starting, cancel := context.WithTimeout(ctx, *wait)
		defer cancel()
		report := e.Catalog().Inspect(starting)

		c := &checker{engine: e, config: conf, all: *all, problems: slices.Clone(conf.Problems)}
		c.files()
		if accessErr != nil {
			fmt.Printf("Note       'serve --http' would not start: %v\n", accessErr)
		}
		c.servers(report)
		c.rules(starting, report)
		signingIn, cancel := context.WithTimeout(ctx, *wait)
		defer cancel()
		c.callers(signingIn, access, report)
		c.protections()
		c.programs()
		return c.verdict()
	}
	return cmd
}

type checker struct {
	engine   *engine.Engine
	config   *config.Config
	all      bool
	problems []string
}

func (c *checker) problemf(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func (c *checker) auditLogs() {
	if replica := c.engine.Replica(); replica != nil {
		fmt.Printf("Audit log  %s, with all that replicas share\n", replica)
		if err := replica.Err(); err != nil {
			c.problemf("every run would be refused: %v", err)
		}
	}
	if file := c.config.Audit; file != "" {
		fmt.Printf("Audit log  %s\n", file)
		if err := canAppend(file); err != nil {
			c.problemf(`the audit log cannot be written, so tool calls would be refused: %v; name another file under "audit"`, err)
		}
	}
}

func (c *checker) files() {
	conf := c.config
	fmt.Printf("Config     %s\n", cmp.Or(conf.Path, "none; 'toolpipe import' writes "+folders.ConfigFile()))
	c.auditLogs()
	for _, mount := range conf.Mounts {
		fmt.Printf("Mount      %s at %s (%s)\n", mount.Host, mount.Guest, engine.MountModes[mount.Mode])
	}
	if len(conf.Unread) > 0 {
		fmt.Printf("Note       these keys are not toolpipe's, and change nothing: %q\n", conf.Unread)
	}
}

func canAppend(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (c *checker) servers(report capabilities.Report) {
	fmt.Printf("\nServers\n")
	definitions := 0
	for _, upstream := range report.Servers {
		if upstream.Withheld {
			fmt.Printf("  %s: a session for each caller\n", upstream.Name)
			continue
		} else if upstream.Err != nil {
			fmt.Printf("  %s: FAILED\n", upstream.Name)
			c.problemf("%s: %v", upstream.Name, upstream.Err)
			continue
		}
		fmt.Printf("  %s: ok, %d tools\n", upstream.Name, len(upstream.Tools))
		byDecision := map[string][]string{}
		for _, tool := range upstream.Tools {
			byDecision[tool.Decision] = append(byDecision[tool.Decision], tool.Command)
			definitions += tool.DefinitionBytes
		}
		for _, decision := range []string{"allow", "ask", "deny"} {
			if names := byDecision[decision]; len(names) > 0 {
				fmt.Printf("    %-5s %d: %s\n", decision, len(names), c.list(names))
			}
		}
		if len(upstream.LikelyReads) > 0 {
			list, _ := json.Marshal(upstream.LikelyReads)
			fmt.Printf("    It marks no tool as a read, so each counts as a write. By their names these only read; if they do, add to \"policy\":\n      \"reads\": %s\n", list)
		}
		for _, problem := range upstream.Problems {
			c.problemf("%s: %s", upstream.Name, problem)
		}
	}
	for _, server := range c.config.Disabled {
		fmt.Printf("  %s: %s\n", server.Name, strings.TrimSuffix("disabled: "+server.Reason, ": "))
	}
	if len(report.Servers) == 0 {
		fmt.Printf("  none: toolpipe is a safe shell with no tools\n")
		return
	}
	fmt.Printf("\nTool definitions in an agent's context: %d bytes without toolpipe, %d bytes with it\n",
		definitions, server.SurfaceSize(server.Surface(c.engine)))
}

func (c *checker) list(names []string) string {
	const shown = 30
	if c.all || len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more (see --all)", strings.Join(names[:shown], ", "), len(names)-shown)
}

func (c *checker) rules(ctx context.Context, report capabilities.Report) {
	for _, rule := range report.UnmatchedRules {
		c.problemf("%s matches no tool; compare it with the names above", rule)
	}
	c.builtins("", c.config.Policy.DeniedBuiltins())
	for _, pattern := range c.config.Expose {
		matchesFor := func(caller string) bool { return len(c.engine.CatalogFor(caller).Tools(ctx, pattern)) > 0 }
		if !matchesFor("") && !slices.ContainsFunc(slices.Collect(maps.Keys(c.config.Callers)), matchesFor) {
			c.problemf("expose %q matches no tool that is running and not denied", pattern)
		}
	}
}

func (c *checker) protections() {
	protections, err := c.engine.Protections()
	if err != nil {
		c.problemf("scripts cannot run: %v", err)
		return
	}
	limits := c.config.Limits
	fmt.Printf("\nProtections\n  on   a worker process with no environment, stopped after %g s or at %d MB\n", limits.TimeoutSeconds, limits.MemoryMB)
	for _, protection := range protections {
		if protection.Missing == "" {
			fmt.Printf("  on   %s\n", protection.Name)
		} else {
			fmt.Printf("  off  %s: %s\n", protection.Name, protection.Missing)
		}
	}
}

func (c *checker) verdict() error {
	if len(c.problems) == 0 {
		fmt.Printf("\nNo problems.\n")
		return nil
	}
	fmt.Printf("\nProblems\n")
	for _, problem := range c.problems {
		fmt.Printf("  - %s\n", strings.ReplaceAll(strings.TrimSpace(problem), "\n", "\n    "))
	}
	return command.Exit(1)
}
