package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// variables is what ${…} and relative paths mean in one file.
type variables struct{ base string }

// A client's file in one of these speaks of the project around that folder.
var clientFolders = []string{".vscode", ".cursor", ".gemini", ".codex", ".zed", ".opencode"}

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
	own map[string]string // the entry's env, for names that toolpipe's environment lacks
	err error
}

func (v variables) expander() *expander { return &expander{variables: v} }

// reference matches ${NAME}, or ${NAME:- up to its default.
var reference = lazy.Regexp(`\$\{(env:|input:)?([A-Za-z_][\w.-]*|/)(\}|:-)`)

// variablesIn returns the environment variables that a text refers to.
func variablesIn(text string) (names []string) {
	for _, parts := range reference().FindAllStringSubmatch(text, -1) {
		_, ours := variables{}.editorValue(parts[2])
		if parts[1] == "env:" || parts[1] == "" && !ours && parts[2] != "cwd" && parts[2] != "projectFolder" {
			names = append(names, parts[2])
		}
	}
	return names
}

func (e *expander) text(text string) string {
	parts := reference().FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	before, rest, _ := strings.Cut(text, parts[0])
	scope, name := parts[1], parts[2]
	if parts[3] == "}" {
		value, err := e.value(scope, name)
		e.err = cmp.Or(e.err, err)
		return before + value + e.text(rest)
	}
	fallback, after, closed := cutDefault(rest)
	if !closed {
		return text
	}
	value, err := e.value(scope, name)
	if scope == "input:" {
		e.err = cmp.Or(e.err, err)
	} else if value == "" {
		value = e.text(fallback)
	}
	return before + value + e.text(after)
}

// cutDefault finds the brace that closes a default, which may hold references of its own.
func cutDefault(text string) (fallback, after string, closed bool) {
	depth := 0
	for i := range len(text) {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			depth++
		case text[i] == '}' && depth == 0:
			return text[:i], text[i+1:], true
		case text[i] == '}':
			depth--
		}
	}
	return "", "", false
}

func (e *expander) value(scope, name string) (string, error) {
	if value, ok := e.editorValue(name); ok && scope == "" {
		return value, nil
	}
	value, set := os.LookupEnv(name)
	own, isOwn := e.own[name]
	switch {
	case scope == "input:":
		return "", fmt.Errorf("only VS Code can ask for ${input:%s}; put the value in an environment variable, and write ${NAME}", name)
	case scope == "" && name == "cwd":
		return os.Getwd()
	case scope == "" && name == "projectFolder":
		return projectFolder()
	case value == "" && isOwn:
		return own, nil
	case !set:
		return "", fmt.Errorf("the environment variable %s is not set; set it where toolpipe is started, or write ${%[1]s:-default}", name)
	}
	return value, nil
}

// projectFolder refuses the folders in which a client starts toolpipe when it has no project in mind.
func projectFolder() (string, error) {
	dir, err := os.Getwd()
	if home, _ := os.UserHomeDir(); clients.SameFile(dir, home) || dir == filepath.Dir(dir) {
		return "", fmt.Errorf("it is meant for one project's folder, but toolpipe was started in %s; write the folder in place of ${projectFolder}", dir)
	}
	return dir, err
}

func (e *expander) values(texts map[string]string) map[string]string {
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		values[key] = e.text(texts[key])
	}
	return values
}

func (e *expander) args(texts []scalar) (args []string) {
	for _, text := range texts {
		args = append(args, e.text(string(text)))
	}
	return args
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
