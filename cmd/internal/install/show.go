package install

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// describe lists a file's edits. The values of servers are left out, since they may hold secrets.
func describe(out io.Writer, file *settings.File, withValues bool) {
	fmt.Fprintln(out, file.Path)
	was, _ := settings.Parse(file.Path, file.Was)
	for _, at := range file.Edited {
		name, before, after := strings.Join(at, "."), was.Get(at...), file.Get(at...)
		switch {
		case after.Any == nil:
			fmt.Fprintf(out, "  - %s\n", name)
		case after.Items() != nil:
			fmt.Fprintf(out, "  + %s: %s\n", name, oneLine(newItems(before, after)))
		case withValues:
			fmt.Fprintf(out, "  + %s: %s\n", name, oneLine(after.Any))
		default:
			fmt.Fprintf(out, "  + %s\n", name)
		}
	}
}

func newItems(before, after settings.Value) []string {
	return slices.DeleteFunc(after.Texts(), func(item string) bool { return slices.Contains(before.Texts(), item) })
}

func oneLine(value any) []byte {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return text
}

// PrintEntry shows what install would write into a client's files, were they empty. client is nil for an unknown one.
func PrintEntry(out io.Writer, client *clients.Client, program string, importer *config.Importer) error {
	launch := Serve{Program: program}.launch(importer)
	if client == nil {
		fmt.Fprintf(out, "\nIn your client's file:\n\n  {\"mcpServers\": {%q: {\"command\": %s, \"args\": %s}}}\n", clients.EntryName, oneLine(program), oneLine(launch.Args))
		if len(launch.Variables) > 0 {
			fmt.Fprintf(out, "\nThe client has to pass on %s.\n", strings.Join(launch.Variables, ", "))
		}
		return nil
	}
	files := &clients.Files{Blank: true}
	notes, err := client.Enter(files, launch)
	for _, file := range files.Opened {
		text := jsontext.Value(file.Bytes())
		if !file.IsTOML() {
			_ = text.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
		}
		if file.Edited != nil {
			fmt.Fprintf(out, "\nIn %s:\n\n  %s\n", file.Path, strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n  "))
		}
	}
	if client.Unreadable != "" {
		notes = append(notes, unreadable(client))
	}
	if len(notes) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(notes, "\n"))
	}
	return err
}
