package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/toolpipe/toolpipe/"

// What each part may import, of ours. The first folder that matches is a file's part.
var parts = []struct {
	folder  string
	imports []string
}{
	{"internal/text", nil},
	{"internal/budget", nil},
	{"internal/stack", nil},
	{"internal/ledger", nil},
	{"internal/telemetry", nil},
	{"policy", nil},
	{"vfs", []string{"internal/text", "internal/budget"}},
	{"shell/command", nil},
	{"shell", []string{"shell/command", "vfs", "policy", "internal/text", "internal/budget", "internal/ledger", "internal/stack"}},
	{"builtins", []string{"shell/command", "vfs", "internal/text"}},
	{"capabilities", []string{"shell/command", "vfs", "policy", "internal/text", "internal/ledger", "internal/telemetry"}},
	{"internal/sandbox", []string{"shell/command", "vfs", "policy", "internal/text"}},
	{"internal/store", []string{"vfs"}},
	{"internal/fleet", []string{"internal/store", "policy"}},
	{"internal/engine", []string{"internal/stack", "internal/store", "internal/fleet", "internal/sandbox", "shell/command", "shell", "vfs", "policy", "builtins", "capabilities", "internal/text", "internal/telemetry", "internal/budget"}},
	{"toolpipe.go", frontDoor},
	{"options.go", frontDoor},
	{"internal/dev", []string{"shell/command", "shell", "vfs", "policy", "builtins"}},
	{"cmd", []string{"shell/command", "shell", "vfs", "policy", "builtins", "capabilities", "internal/text", "internal/telemetry", "internal/engine", "internal/sandbox", "internal/store", "internal/fleet"}},
}

var frontDoor = []string{"shell/command", "shell", "vfs", "policy", "builtins", "capabilities", "internal/engine", "internal/sandbox"}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func partOf(name string) (folder string, imports []string) {
	for _, part := range parts {
		if within(name, part.folder) {
			return part.folder, part.imports
		}
	}
	return "", nil
}

// Packages that reach the host. Scripts' commands may use only the names listed.
var hostPackages = map[string][]string{
	"os":                     {"O_*", "Err*", "Mode*", "FileMode", "FileInfo", "PathError", "LinkError"},
	"syscall":                {"E[A-Z0-9][A-Z0-9]*", "Errno", "SIG*"},
	"github.com/spf13/afero": {"File", "Fs", "ReadFile", "WriteFile", "ReadAll"},
	"net":                    nil, "plugin": nil, "io/ioutil": nil, "path/filepath": nil, "log": nil, "golang.org/x/sys": nil, "C": nil,
}

// violations checks one file, named by its path in the module.
func violations(name string, source any) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("../..", name), source, parser.SkipObjectResolution)
	if err != nil {
		return []string{err.Error()}
	}
	part, allowed := partOf(name)
	if part == "" {
		return []string{"stands outside every part"}
	}
	sandboxed := part == "builtins" || part == "internal/text" || strings.HasPrefix(part, "shell") && !within(name, "shell/worker")
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if ours, ok := strings.CutPrefix(imported+"/", module); ok {
			if other, _ := partOf(ours); other != part && !slices.Contains(allowed, other) {
				found = append(found, "imports "+ours)
			}
		}
		if part != "cmd" && (within(imported, "go.opentelemetry.io/otel/sdk") || within(imported, "go.opentelemetry.io/otel/exporters")) {
			found = append(found, "imports "+imported+", which is for a program to choose")
		}
		for host, names := range hostPackages {
			if !sandboxed || !within(imported, host) || imported == "net/url" { // which only parses
				continue
			}
			if names == nil || imported != host || spec.Name != nil {
				found = append(found, "imports "+imported)
			}
			found = append(found, otherNames(file, path.Base(host), names)...)
		}
	}
	return found
}

func otherNames(file *ast.File, pkg string, allowed []string) (found []string) {
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, selector.Sel.Name); return ok }
		if from, ok := selector.X.(*ast.Ident); ok && from.Name == pkg && !slices.ContainsFunc(allowed, matches) {
			found = append(found, "uses "+pkg+"."+selector.Sel.Name)
		}
	}
	return found
}

func TestImportsGoOneWayAndCommandsStayOffTheHost(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("../..", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return filepath.SkipDir
		}
		if name := strings.TrimPrefix(filepath.ToSlash(file), "../../"); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			checked++
			for _, violation := range violations(name, nil) {
				t.Errorf("%s %s", name, violation)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Errorf("checked %d files: %v", checked, err)
	}
}

func TestTheImportCheckCatchesPlantedViolations(t *testing.T) {
	for name, source := range map[string]string{
		"builtins/a.go":            `import "os"; var _, _ = os.Open("f")`,
		"builtins/b.go":            `import "os/exec"`,
		"builtins/c.go":            `import "net/http"`,
		"builtins/d.go":            `import host "os"`,
		"builtins/internal/e/e.go": `import "syscall"; var _ = syscall.Exec`,
		"builtins/f.go":            `import "github.com/spf13/afero"; var _ = afero.NewOsFs()`,
		"builtins/g.go":            `import "` + module + `capabilities"`,
		"shell/command/h.go":       `import "` + module + `shell"`,
		"shell/i.go":               `import "` + module + `builtins"`,
		"internal/engine/k.go":     `import "` + module + `cmd/internal/config"`,
		"capabilities/l.go":        `import "` + module + `internal/engine"`,
		"cmd/m.go":                 `import "` + strings.TrimSuffix(module, "/") + `"`,
		"internal/telemetry/n.go":  `import "go.opentelemetry.io/otel/sdk/trace"`,
		"util/j.go":                ``,
	} {
		if len(violations(name, "package p; "+source)) == 0 {
			t.Errorf("%s passed: %s", name, source)
		}
	}
}
