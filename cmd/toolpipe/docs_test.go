package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/shell/command"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

// A "bash" block is a script for the virtual shell, and an "output" block after it is
// what it prints. "sh" blocks are for the reader's own shell.
var scriptBlock = regexp.MustCompile("(?s)```bash\n(.*?)```\n(?:\n```output\n(.*?)```)?")

func TestDocsScriptsRun(t *testing.T) {
	t.Parallel()
	m, ran := newMachine(t, nil), 0
	for path, text := range pages(t) {
		for _, block := range scriptBlock.FindAllStringSubmatch(text, -1) {
			got := m.toolpipe("run", "--demo", "--allow", "*", "-c", block[1])
			got.stderr, _, _ = strings.Cut(got.stderr, "toolpipe: note: these files are thrown away")
			if ran++; got.status != 0 || got.stderr != "" || block[2] != "" && got.stdout != block[2] {
				t.Errorf("%s:\n%s\ngave %+v", path, block[1], got)
			}
		}
	}
	if ran == 0 {
		t.Error("found no scripts")
	}
}

func TestDocsConfigsLoad(t *testing.T) {
	t.Setenv("DATABASE_URL", "postgres://localhost/toolpipe")
	t.Setenv("TOOLPIPE_REDACTION_KEY", strings.Repeat("k", 32))
	m := newMachine(t, nil)
	for path, text := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllStringSubmatch(text, -1) {
			m.write("config.json", block[1])
			if _, err := config.Load(m.path("config.json")); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	code, link := regexp.MustCompile("(?s)```.*?```|`[^`]*`"), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for path, text := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := filepath.Join(filepath.Dir(path), found[1])
			if found[1] == "" {
				target = path
			}
			content, err := os.ReadFile(target)
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(found[2], "-", `\W+`) + `\W*$`)
			if err != nil || found[2] != "" && !heading.Match(content) {
				t.Errorf("%s: %s leads nowhere", path, found[0])
			}
		}
	}
}

func TestDocsListEveryCommand(t *testing.T) {
	const path, marker = "../../docs/commands.md", "<!-- The rest is generated from the table of commands. -->\n"
	commands := builtins.All()
	slices.SortFunc(commands, func(a, b command.Command) int { return strings.Compare(a.Name, b.Name) })
	var list strings.Builder
	list.WriteString("\n| Command | Does | Known differences |\n|---|---|---|\n")
	cell := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, `\`, `\\`, "_", `\_`, "$", `\$`)
	for _, c := range commands {
		fmt.Fprintf(&list, "| `%s` | %s | %s |\n", c.Name, cell.Replace(c.Summary), cell.Replace(strings.Join(c.Differences, " ")))
	}
	written, generated, _ := strings.Cut(pages(t)[path], marker)
	if *update {
		if err := os.WriteFile(path, []byte(written+marker+list.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != list.String() {
		t.Error("docs/commands.md is out of date; run: go test ./cmd/toolpipe -run Docs -update")
	}
}

func TestEveryCommandHasHelp(t *testing.T) {
	t.Parallel()
	c := newMachine(t, nil).serve(clientOptions{})
	for _, builtin := range builtins.All() {
		if got := c.execute(builtin.Name + " --help"); got.IsError || !strings.HasPrefix(got.text, "Usage: "+builtin.Name) || builtin.Summary == "" {
			t.Errorf("%s --help gave %.200q", builtin.Name, got.text)
		}
	}
}
