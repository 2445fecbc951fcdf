package capabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/shell/command"
)

const toolsHelp = `Usage: tools [WORD...]
List the tool commands, one a line.

With a server's name or a quoted glob, such as 'github.*issue*', list those that match.
With other words, list the 20 best for them. TOOL --help describes one.
`

func runTools(ctx context.Context, r *Run, req command.Request) command.Reply {
	words := req.Args[1:]
	for _, word := range words {
		if word == "--help" || word == "-h" {
			return command.Reply{Stdout: []byte(toolsHelp)}
		} else if strings.HasPrefix(word, "-") {
			return *failure(statusUsage, "tools", "unknown flag %s; it takes only words: try tools --help", spelling.Clip(word, 60))
		}
	}
	query := spelling.Clip(strings.Join(words, " "), maxQueryBytes)
	tools, listings := r.view().list(ctx, query)
	var reply command.Reply
	for _, t := range tools {
		reply.Stdout = appendLine(reply.Stdout, t.command)
	}
	if len(tools) == 0 && query != "" {
		reply.Status, reply.Stderr = statusFailed, "tools: no tool matches\n"
	}
	if note := missing(listings); note != "" {
		reply.Stderr += "tools: " + note
		reply.Note = strings.TrimSpace("tools: " + note)
	}
	return reply
}

func (v View) list(ctx context.Context, query string) ([]*tool, []listing) {
	ctx, cancel := v.briefly(ctx)
	defer cancel()
	servers := v.allServers()
	switch s := v.server(query); {
	case s != nil:
		servers = []*server{s}
	case strings.Contains(query, "*") && !strings.Contains(query, " ") && len(query) < maxNameBytes:
		return v.matching(ctx, query)
	case query != "":
		listings := listAll(ctx, servers, (*server).list)
		return v.rank(listings, query, 20), listings
	}
	listings := listAll(ctx, servers, (*server).list)
	return visibleTools(listings), listings
}

// serverHelp answers a server's name alone, or with --help.
func (r *Run) serverHelp(ctx context.Context, s *server, asked bool) command.Reply {
	const described = 150 // a longer list has only names
	if !asked {
		return *failure(statusUsage, s.name, "name one of its tools; `%s --help` lists them", s.name)
	}
	c, reply := r.catalogOf(ctx, s, s.name)
	if reply != nil {
		return *reply
	}
	out := fmt.Appendf(nil, "Usage: %s.TOOL [FLAG...]\n%[1]s.TOOL --help describes one tool.\n\n", s.name)
	if instructions := strings.TrimSpace(c.list.Instructions); instructions != "" && len(c.visible()) > 0 {
		out = fmt.Appendf(out, "The server's instructions:\n%s\n\n", spelling.Clip(r.broker.mask(instructions), 8000))
	}
	for _, t := range c.visible() {
		line := t.command
		if len(c.visible()) <= described {
			line += "  " + spelling.Clip(spelling.Sentence(cmp.Or(t.Description, t.Title)), 100)
		}
		out = appendLine(out, strings.TrimSpace(line))
	}
	return command.Reply{Stdout: out}
}

const (
	maxImages     = 20
	maxImageBytes = 20 << 20 // of a run's images together
)

const showHelp = `Usage: show FILE...
Attach images to the result, for the model to see: PNG, JPEG, GIF or WebP. - is stdin.
`

func runShow(_ context.Context, r *Run, req command.Request) command.Reply {
	names := req.Args[1:]
	if slices.Contains(names, "--help") {
		return command.Reply{Stdout: []byte(showHelp)}
	}
	if len(names) > 0 && names[0] == "--" {
		names = names[1:]
	}
	if len(names) == 0 || req.ReadFile == nil {
		return *failure(statusUsage, "show", "name an image file\nUsage: show FILE...")
	}
	for _, name := range names {
		data, err := req.ReadFile(name)
		if err != nil {
			return *failure(statusFailed, "show", "%v", err)
		}
		if err := r.show(name, data); err != nil {
			return *failure(statusFailed, "show", "%s: %v", name, err)
		}
	}
	return command.Reply{}
}

func (r *Run) show(name string, data []byte) error {
	mimeType := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType) {
		return errors.New("not a PNG, JPEG, GIF or WebP image; for text, use cat")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	total := len(data)
	for _, image := range r.images {
		total += len(image.Data)
	}
	if len(r.images) >= maxImages || total > maxImageBytes {
		return fmt.Errorf("a run can show %d images, of %d MB in all", maxImages, maxImageBytes>>20)
	}
	r.images = append(r.images, Image{Name: spelling.Clip(name, maxNameBytes), MIMEType: mimeType, Data: data})
	return nil
}
