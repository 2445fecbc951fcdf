package prompt

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// complete returns what may take the place of the last word of a line, and the head
// that stays. earlier holds the command's earlier lines.
func (s *session) complete(earlier, line string) (head string, choices []string) {
	c := lastCommand(earlier + line)
	if c.start < len(earlier) || inHereDocument(earlier) || earlier != "" && strings.TrimSpace(line) == "" {
		return line, []string{"\t"} // as in pasted text
	}
	found := slices.DeleteFunc(s.candidates(c), func(word string) bool {
		return !strings.HasPrefix(word, c.word) || engine.Printable(word) != word
	})
	slices.Sort(found)
	for _, word := range slices.Compact(found) {
		choices = append(choices, c.written(word))
	}
	if len(choices) == 1 && !strings.HasSuffix(choices[0], "/") {
		if choices[0][0] == c.quote {
			choices[0] += string(c.quote)
		}
		choices[0] += " "
	}
	return line[:c.start-len(earlier)], choices
}

// candidates offers commands and tools where a name belongs, flags after a dash, a
// flag's values where its schema lists them, and else paths.
func (s *session) candidates(c unfinished) []string {
	leadIn, words := c.ownWords()
	isFlag := strings.HasPrefix(c.word, "-")
	if len(words) == 0 {
		switch {
		case isFlag:
			return s.builtinFlags(leadIn)
		case strings.Contains(c.word, "/"):
			return s.paths(c.word)
		}
		return s.commandNames()
	}
	name, last := words[0], words[len(words)-1]
	if last == "<" || last == ">" {
		return s.paths(c.word)
	}
	var ofServer []string
	for _, tool := range s.tools() {
		server, own, _ := strings.Cut(tool.Command, ".")
		switch {
		case server == name && len(words) == 1:
			ofServer = append(ofServer, own)
		case tool.Command != name && (server != name || own != words[1]):
		case isFlag:
			return append([]string{"--help"}, tool.Flags...)
		case len(listedValues(tool, last)) > 0:
			return listedValues(tool, last)
		}
	}
	switch {
	case isFlag:
		return s.builtinFlags(name)
	case len(ofServer) > 0 && !slices.Contains(engine.BuiltinNames(), name):
		return ofServer
	}
	return s.paths(c.word)
}

// tools does not wait for a slow server.
func (s *session) tools() []capabilities.Tool {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	return s.engine.Catalog().Tools(ctx, "*")
}

func (s *session) commandNames() []string {
	denied := s.config.Policy.DeniedBuiltins()
	if len(s.config.Sites) == 0 {
		denied = append(denied, "curl")
	}
	names := slices.DeleteFunc(engine.BuiltinNames(), func(name string) bool { return slices.Contains(denied, name) })
	for _, tool := range s.tools() {
		names = append(names, tool.Command)
	}
	return names
}

func listedValues(tool capabilities.Tool, flag string) []string {
	var schema struct {
		Properties map[string]struct{ Enum []string }
	}
	_ = json.Unmarshal(tool.InputSchema, &schema) // a value that is no string is left empty
	name, isFlag := strings.CutPrefix(flag, "--")
	if !isFlag {
		return nil
	}
	return slices.DeleteFunc(schema.Properties[name].Enum, func(value string) bool { return value == "" })
}

var flagInHelp = lazy.Regexp(`(?m)(?:^ +|, )(--?[a-zA-Z][\w-]*)`)

func (s *session) builtinFlags(name string) []string {
	if !slices.ContainsFunc(builtins.All(), func(c command.Command) bool { return c.Name == name }) {
		return nil
	}
	req := engine.Request{Workspace: "completion"} // not the prompt's own worker
	var help strings.Builder
	req.Source, req.Stdout = name+" --help", &help
	s.engine.Stream(context.Background(), req)
	supported, _, _ := strings.Cut(help.String(), "\nNot supported:")
	flags := []string{"--help"}
	for _, match := range flagInHelp().FindAllStringSubmatch(supported, -1) {
		flags = append(flags, match[1])
	}
	return flags
}

func (s *session) paths(word string) (found []string) {
	typedDir, start := path.Split(word)
	dir := typedDir
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		dir = home + "/" + rest
	} else if !path.IsAbs(dir) {
		dir = s.dir + "/" + dir
	}
	_ = s.engine.WithFiles("", "", func(files *vfs.FS) error {
		entries, err := files.ReadDir(dir)
		for _, entry := range entries {
			name := entry.Name()
			if !strings.HasPrefix(name, start) || start == "" && strings.HasPrefix(name, ".") {
				continue
			}
			if target, err := files.Stat(dir + name); err == nil && target.IsDir() {
				name += "/"
			}
			found = append(found, typedDir+name)
		}
		return err
	})
	return found
}
