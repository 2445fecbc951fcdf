package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/install"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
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
		sources, err := findSources(files)
		if err != nil {
			return err
		}
		importer, err := config.NewImporter(config.Absolute(cmp.Or(target, folders.ConfigFile())), &clients.Files{})
		if err != nil {
			return err
		}
		return importSources(importer, sources)
	}
	return cmd
}

func findSources(files []string) (sources []clients.Source, err error) {
	if len(files) > 0 {
		_, err = os.Stat(files[0])
		return []clients.Source{clients.Identify(config.Absolute(files[0]))}, err
	}
	for _, client := range clients.All() {
		sources = append(sources, client.Sources(config.Absolute("."))...)
	}
	if len(sources) == 0 {
		err = errors.New("found no file of an MCP client that toolpipe knows; name one: toolpipe import FILE")
	}
	return sources, err
}

func importSources(importer *config.Importer, sources []clients.Source) (failed error) {
	var served []*clients.Client
	for _, source := range sources {
		imported, err := importer.Copy(source)
		if err != nil {
			fmt.Fprintf(os.Stderr, "toolpipe: %v\n", err)
			failed = command.Exit(1)
			continue
		}
		fmt.Println(source.Path)
		if len(imported) == 0 {
			fmt.Println("  no servers")
		} else if !slices.Contains(served, source.Client) {
			served = append(served, source.Client)
		}
		for _, server := range imported {
			fmt.Printf("  %s: %s\n", server.Name, server.Outcome)
			if server.Faulty {
				failed = command.Exit(1)
			}
		}
	}
	if err := settings.Save(importer.File.Change()); err != nil || len(served) == 0 {
		return cmp.Or(err, failed)
	}
	program, err := ownProgram()
	if err != nil {
		program = "toolpipe"
	}
	fmt.Printf("\nThe servers are in %s. Try them with 'toolpipe check'.\n"+
		"Then put toolpipe in their place with 'toolpipe install CLIENT', or by hand as follows.\n", importer.File.Path)
	for _, client := range served {
		failed = cmp.Or(install.PrintEntry(os.Stdout, client, program, importer), failed)
	}
	return failed
}
