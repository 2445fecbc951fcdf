package prompt

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/engine"
	"github.com/toolpipe/toolpipe/vfs"
)

var (
	lastWord    = regexp.MustCompile(`(?:\\.|[^\s|&;()<>'"` + "`" + `])*$`)
	lastCommand = regexp.MustCompile(`[^|&;(` + "`" + `]*$`)
	needsEscape = regexp.MustCompile(`[\s|&;()<>'"\\$*?\[\]{}#` + "`" + `]`)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// Words that a command's name follows.
var leadIns = []string{"if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "each", "xargs", "command", "type", "which", "env"}

// complete offers commands and tools where a name belongs, flags after a dash, and else paths.
func (s *session) complete(line string, cursor int) (head string, choices []string, tail string) {
	before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	word := lastWord.FindString(before)
	head = strings.TrimSuffix(before, word)
	words := strings.Fields(lastCommand.FindString(head))
	for len(words) > 0 && slices.Contains(leadIns, words[0]) {
		words = words[1:]
	}
	switch {
	case len(words) == 0 && !strings.Contains(word, "/"):
		choices = s.commandNames()
	case len(words) > 0 && strings.HasPrefix(word, "-"):
		choices = s.flagsOf(words[0])
	default:
		choices = s.paths(word)
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool {
		return !strings.HasPrefix(choice, word) || engine.Printable(choice) != choice
	})
	slices.Sort(choices)
	if choices = slices.Compact(choices); len(choices) == 1 && !strings.HasSuffix(choices[0], "/") {
		choices[0] += " "
	}
	return head, choices, tail
}

func (s *session) tools() []capabilities.Tool {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	return s.engine.Broker.Tools(ctx, "*")
}

func (s *session) commandNames() []string {
	names := engine.BuiltinNames()
	for _, tool := range s.tools() {
		names = append(names, tool.Command)
	}
	return names
}

var flagInHelp = regexp.MustCompile(`(?m)(?:^  |, )(--?[a-zA-Z][\w-]*)`)

func (s *session) flagsOf(name string) []string {
	flags := []string{"--help"}
	for _, tool := range s.tools() {
		if tool.Command == name {
			return append(flags, tool.Flags...)
		}
	}
	for _, builtin := range builtins.All() {
		if builtin.Name != name {
			continue
		}
		req := engine.Request{Workspace: "completion"} // not the prompt's own worker
		req.Source = name + " --help"
		supported, _, _ := strings.Cut(s.engine.Execute(context.Background(), req).Text, "\nNot supported:")
		for _, match := range flagInHelp.FindAllStringSubmatch(supported, -1) {
			flags = append(flags, match[1])
		}
	}
	return flags
}

func (s *session) paths(word string) (choices []string) {
	typedDir, start := path.Split(word)
	dir := escaped.ReplaceAllString(typedDir, "$1")
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		dir = home + "/" + rest
	} else if !path.IsAbs(dir) {
		dir = s.dir + "/" + dir
	}
	_ = s.engine.WithFiles("", "", func(files *vfs.FS) error {
		entries, err := files.ReadDir(dir)
		for _, entry := range entries {
			choice := typedDir + needsEscape.ReplaceAllString(entry.Name(), `\$0`)
			if target, err := files.Stat(dir + entry.Name()); err == nil && target.IsDir() {
				choice += "/"
			}
			if start != "" || !strings.HasPrefix(entry.Name(), ".") {
				choices = append(choices, choice)
			}
		}
		return err
	})
	return choices
}
