package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/internal/store"
)

const (
	// The tool list and the instructions stay within this, whatever the catalog. It is
	// under 3,000 by what a client may add in spaces and escapes when it passes them on.
	surfaceBytes = 2800

	descriptionLength = 2000 // where clients cut
	mountsBytes       = 300
)

const instructions = "Find upstream tools with search, then call them as commands in execute. Loop, join and filter in the script, and print only the answer."

const searchDescription = "Find upstream tools by keywords. Each hit is a command for execute."

const searchSchema = `{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer","default":5},` +
	`"detail":{"type":"string","enum":["names","descriptions","full"],"default":"descriptions"},` +
	`"regex":{"type":"boolean","default":false}},"required":["query"]}`

const executeDescription = `Run a Bash script in a virtual shell with jq, yq, sqlite3, xmllint, htmlq, zip, fd, replace FILE OLD NEW, apply_patch and the usual tools (no python, node or git). Each upstream tool is a command: SERVER.TOOL --flag value, or with one JSON object; --help shows its flags and result. Only what you print comes back.

Example:
github.list_pull_requests --state open |
  each github.get_checks '{prNumber: .number}' |
  jq -c '{pr: .in.number, failing: [.out[]? | select(.status == "failed").name]}'

each TOOL JQ calls TOOL (reads in parallel) for each JSON value on stdin, and prints {"in","out"} or {"in","error"} lines. --raw keeps text exact. tools [WORDS] lists commands. show FILE attaches an image.
Files last across runs; variables and the current folder do not. Upstream tools cannot see these files.`

const executeSchema = `{"type":"object","properties":{"script":{"type":"string"},` +
	`"workspace":{"type":"string","default":"default","description":"A separate set of files"},` +
	`"timeout_seconds":{"type":"number","default":%g,"maximum":%g},` +
	`"dry_run":{"type":"boolean","description":"Send reads only, and list the writes"},` +
	`"resume":{"type":"string","description":"Id of a paused or long run to wait for, without script"},` +
	`"cancel":{"type":"string","description":"Id of a run to end"}}}`

// Surface returns the definitions of search and execute. They name as much of the
// catalog as fits and is known without waiting.
func Surface(e *engine.Engine) []*mcp.Tool { return surfaceOf(e.Config(), e.CatalogFor("")) }

func surfaceOf(c engine.Config, view capabilities.View) []*mcp.Tool {
	c.Programs.Allow = slices.DeleteFunc(slices.Clone(c.Programs.Allow), view.DeniesProgram)
	c.CLIs = maps.Clone(c.CLIs)
	maps.DeleteFunc(c.CLIs, func(name string, _ capabilities.CLI) bool { return view.DeniesCLI(name) })
	limits := c.Limits
	search := &mcp.Tool{Name: "search", Description: searchDescription, InputSchema: json.RawMessage(searchSchema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	execute := &mcp.Tool{Name: "execute", Description: withCLIs(withPrograms(withStore(executeDescription, c.Store), c.Programs), c) + mountsLine(c) + workdirLine(c),
		InputSchema: json.RawMessage(fmt.Appendf(nil, executeSchema, limits.TimeoutSeconds, limits.MaxTimeoutSeconds))}
	tools, fixed := []*mcp.Tool{search, execute}, execute.Description
	// Escapes make text longer on the wire, so ask for less until it fits.
	for room := min(surfaceBytes-SurfaceSize(tools), descriptionLength-len(fixed)-1); room > 0; room = room * 9 / 10 {
		execute.Description = strings.TrimSpace(fixed + "\n" + view.Overview(room))
		if SurfaceSize(tools) <= surfaceBytes {
			return tools
		}
	}
	execute.Description = fixed
	return tools
}

// SurfaceSize returns the bytes that tools and the instructions take in an agent's context.
func SurfaceSize(tools []*mcp.Tool) int {
	list, _ := json.Marshal(tools)
	return len(list) + len(instructions)
}

// withStore has a description say what outlasts the server.
func withStore(description, location string) string {
	if location == "" || strings.HasPrefix(location, folders.NoHome) {
		return description
	}
	if store.IsDatabase(location) {
		return strings.Replace(description, "across runs;", "across runs and restarts;", 1)
	}
	return strings.Replace(description, "across runs;", "across runs and (except /tmp, /calls) restarts;", 1)
}

// withPrograms has a description name the real programs, if any are allowed.
func withPrograms(description string, programs sandbox.Config) string {
	const most = 120
	names := strings.Join(programs.Allow, ", ")
	switch {
	case names == "":
		return description
	case slices.Contains(programs.Allow, "*"):
		names = "all installed, such as git and python3"
	case len(names) > most:
		names = names[:max(strings.LastIndex(names[:most], ", "), 0)] + " and more"
	}
	network := "no network"
	if len(programs.Hosts) > 0 {
		network = "listed hosts only"
	}
	return strings.Replace(description, " (no python, node or git).", fmt.Sprintf(". Real programs run sandboxed on the same files (%s): %s.", network, names), 1)
}

// withCLIs has a description name the CLIs.
func withCLIs(description string, c engine.Config) string {
	if len(c.CLIs) == 0 {
		return description
	}
	if _, hasGit := c.CLIs["git"]; hasGit {
		description = strings.Replace(description, "python, node or git", "python or node", 1)
	}
	return fmt.Sprintf("%s\nThe person's CLIs, which see no files or variables: %.120s.", description, strings.Join(slices.Sorted(maps.Keys(c.CLIs)), ", "))
}

func mountsLine(c engine.Config) string {
	meaning := map[string]string{"ro": "read-only", "overlay": "edits stay off the host; see changes --help", "rw": "writes change the real files"}
	var named []string
	size := 0
	for i, mount := range c.Mounts {
		text := fmt.Sprintf("%s (%s)", mount.Guest, meaning[engine.MountModes[mount.Mode]])
		size += len(text)
		if size > mountsBytes {
			named = append(named, fmt.Sprintf("%d more", len(c.Mounts)-i))
			break
		}
		named = append(named, text)
	}
	if len(named) == 0 {
		return ""
	}
	return "\nMounted host folders: " + strings.Join(named, ", ") + "."
}

func workdirLine(c engine.Config) string {
	if c.Workdir == "" || len(c.Workdir) > mountsBytes {
		return ""
	}
	return "\nRuns start in " + c.Workdir + "."
}
