package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// variables is what ${…} and relative paths mean in one file.
type variables struct{ base string }

// A client's file in one of these speaks of the project around that folder.
var clientFolders = []string{".vscode", ".cursor", ".gemini", ".codex"}

func variablesFor(path string) variables {
	base := filepath.Dir(path)
	if slices.Contains(clientFolders, filepath.Base(base)) {
		base = filepath.Dir(base)
	}
	return variables{base}
}

func (v variables) in(project string) variables { return variables{cmp.Or(project, v.base)} }

// editorValue returns one of the variables that VS Code and Cursor define.
func (v variables) editorValue(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return v.base, true
	case "workspaceFolderBasename":
		return filepath.Base(v.base), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	}
	return "", false
}

// An expander expands the values of one entry, and keeps the first error.
type expander struct {
	variables
	err error
}

func (v variables) expander() *expander { return &expander{variables: v} }

// lazyRegexp compiles at the first use, so that a start with no config does not pay for it.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var reference = lazyRegexp(`\$\{(env:|input:)?([A-Za-z_][\w.-]*|/)(:-[^}]*)?\}`)

func (e *expander) text(text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		parts := reference().FindStringSubmatch(match)
		scope, name, fallback := parts[1], parts[2], parts[3]
		if value, ok := e.editorValue(name); ok && scope == "" {
			return value
		}
		value, set := os.LookupEnv(name)
		switch {
		case scope == "input:":
			e.err = cmp.Or(e.err, fmt.Errorf("only VS Code can ask for %s; put the value in an environment variable, and write ${NAME}", match))
		case value == "" && fallback != "":
			return fallback[len(":-"):]
		case !set:
			e.err = cmp.Or(e.err, fmt.Errorf("the environment variable %s is not set; set it where toolpipe is started, or write ${%[1]s:-default}", name))
		}
		return value
	})
}

func (e *expander) values(texts map[string]string) map[string]string {
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		values[key] = e.text(texts[key])
	}
	return values
}

func (e *expander) path(text string) string { return absolute(e.text(text), e.base) }

// command leaves a bare name to be looked up in PATH.
func (e *expander) command(text string) string {
	name := e.text(text)
	if !strings.ContainsAny(name, `/`+string(filepath.Separator)) {
		return name
	}
	return absolute(name, e.base)
}

// servingVariable lists, in a child's environment, the configs being served above it.
const servingVariable = "TOOLPIPE_SERVING"

func (c *Config) fingerprint() string {
	resolved, _ := filepath.EvalSymlinks(c.Path)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(resolved, c.Path))))
}

func (c *Config) servingMark() string {
	return strings.TrimSpace(os.Getenv(servingVariable) + " " + c.fingerprint())
}

// CheckNotNested fails if a toolpipe above this process serves the same file.
func (c *Config) CheckNotNested() error {
	if c.Path != "" && slices.Contains(strings.Fields(os.Getenv(servingVariable)), c.fingerprint()) {
		return fmt.Errorf("%s is already served by the toolpipe that started this one; remove toolpipe's own entry from it", c.Path)
	}
	return nil
}
