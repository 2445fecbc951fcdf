package engine

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// Search finds tools, and the scripts saved in a caller's default workspace. query needs a Limit.
func (e *Engine) Search(ctx context.Context, caller string, query capabilities.Query) (string, error) {
	tools, err := e.broker.For(caller).Search(ctx, query)
	if err != nil {
		return "", err
	}
	var saved []capabilities.SavedScript
	_ = e.WithFiles(caller, "", func(files *vfs.FS) error { // the tools are found even so
		saved = savedScripts(files)
		return nil
	})
	scripts := capabilities.SearchScripts(query, saved)
	if scripts != "" && strings.HasPrefix(tools, "No tool matches") {
		return scripts + "\n" + tools, nil
	}
	return strings.TrimSpace(tools + "\n" + scripts), nil
}

func savedScripts(files *vfs.FS) (scripts []capabilities.SavedScript) {
	const most, headBytes = 1000, 2048
	entries, _ := files.ReadDir(shell.SavedDir)
	for _, entry := range entries[:min(len(entries), most)] {
		file, err := files.Open(path.Join(shell.SavedDir, entry.Name()))
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			head, _ := io.ReadAll(io.LimitReader(file, headBytes))
			scripts = append(scripts, capabilities.SavedScript{Name: Printable(entry.Name()), Comment: firstComment(string(head))})
		}
		_ = file.Close()
	}
	return scripts
}

// firstComment returns the first run of comment lines, as one line.
func firstComment(script string) string {
	var words []string
	for line := range strings.Lines(strings.TrimPrefix(script, "\uFEFF")) {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		if isComment && !strings.HasPrefix(text, "!") && !strings.HasPrefix(text, " shellcheck ") {
			words = append(words, strings.Fields(strings.TrimLeft(text, "#"))...)
		} else if len(words) > 0 {
			break
		}
	}
	return Printable(shorten(strings.Join(words, " "), 300))
}
