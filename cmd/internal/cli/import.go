package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/shell/command"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import [FILE]", Short: "Copy the servers of your MCP clients into toolpipe's config", Args: cobra.MaximumNArgs(1),
		Long: "Copy the servers of the MCP clients on this machine, or of one FILE, into toolpipe's config,\n" +
			"and print the entry to put in their place. No file of theirs is changed.",
	}
	var target string
	addConfigFlag(cmd, &target)
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) == 0 {
			if files = config.ClientFiles(); len(files) == 0 {
				return errors.New("found no file of Claude Desktop, Claude Code, Cursor, VS Code, Gemini CLI, Windsurf or Codex; name one: toolpipe import FILE")
			}
		}
		return importFiles(target, files)
	}
	return cmd
}

func importFiles(target string, files []string) error {
	path, err := filepath.Abs(cmp.Or(target, config.UserFolders().ConfigFile()))
	if err != nil {
		return err
	}
	importer, err := config.NewImporter(path)
	if err != nil {
		return err
	}
	var failed error
	found := 0
	for _, file := range files {
		imported, err := importer.Add(file)
		if err != nil {
			fmt.Fprintf(os.Stderr, "toolpipe: %v\n", err)
			failed = command.Exit(1)
			continue
		}
		if fmt.Println(file); len(imported) == 0 {
			fmt.Println("  no servers")
		}
		for _, server := range imported {
			fmt.Printf("  %s: %s\n", server.Name, server.Outcome)
		}
		found += len(imported)
	}
	if err := importer.Save(); err != nil || found == 0 {
		return cmp.Or(err, failed)
	}
	args := []string{"serve"}
	if target != "" {
		args = append(args, "--config", path)
	}
	printClientEntry(path, args)
	return failed
}

func printClientEntry(configPath string, args []string) {
	program, err := os.Executable()
	if err != nil || strings.Contains(program, "go-build") { // `go run` deletes its binary
		program = "toolpipe"
	}
	quotedProgram, _ := json.Marshal(program)
	quotedArgs, _ := json.Marshal(args)
	fmt.Printf(`
The servers are in %s. Try them with 'toolpipe check'.
Then, in each client, put this entry in their place ("servers" in VS Code):

  "mcpServers": {"toolpipe": {"command": %[2]s, "args": %[3]s}}

For Codex:

  [mcp_servers.toolpipe]
  command = %[2]s
  args = %[3]s
`, configPath, quotedProgram, quotedArgs)
}
