package capabilities

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/internal/text/jsonout"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A fileWriter writes to the script's own files. It may be nil.
type fileWriter = func(name string, content []byte) error

// reply turns the result into the command's output, and ends the call. What stdout
// leaves out of the result goes to a file, which a note names.
func (c *call) reply(writeFile fileWriter) *command.Reply {
	if c.tool.isCLI() {
		return c.cliReply()
	}
	lines, paths, err := c.storeBlobs(writeFile)
	if c.result.IsError {
		return c.end(c.failed(paths))
	} else if err != nil {
		return c.end(failure(statusFailed, c.tool.command, "the call worked, but its file cannot be stored: %v", err))
	}
	structure, structured := c.structured()
	texts := c.texts()
	whole := structure
	switch {
	case !structured:
		whole = joinLines(lines)
	case len(paths) > 0:
		whole = append(slices.Clip(structure), joinLines(paths)...)
	}
	reply := &command.Reply{Stdout: whole}
	c.keep(whole)
	c.learn(whole, !structured && len(paths) == len(lines) && len(paths) > 0)
	raw := c.raw && len(texts) > 0
	switch {
	case raw:
		reply.Stdout = []byte(strings.Join(texts, ""))
		if len(paths) > 0 {
			reply.Note = c.tool.command + ": the result also has " + strings.Join(paths, ", ")
		}
	case structured && textSaysMore(texts, structure):
		c.setAside(reply, "text", "-text.txt", joinLines(texts), writeFile)
	case !structured:
		if rest := besideBlob(c.result); rest != nil {
			c.setAside(reply, "structured content", "-data.json", rest, writeFile)
		}
	}
	exact := reply.Stdout
	if !raw && len(exact) > 0 && exact[len(exact)-1] != '\n' {
		reply.Stdout = append(exact, '\n')
	}
	c.record.ResultBytes = len(reply.Stdout)
	if len(paths) > 0 {
		c.record.ResultBytes = resultSize(c.result)
	}
	if c.asValue && (c.raw || !structured || len(paths) > 0) {
		reply.Stdout = jsonout.Value(exact, c.raw)
	}
	return c.end(reply)
}

// storeBlobs returns the blocks with a path in place of each blob, and those paths alone.
func (c *call) storeBlobs(writeFile fileWriter) (lines, paths []string, err error) {
	for _, block := range c.result.Blocks {
		line := block.Text
		if block.Data != nil {
			name := c.fileName(fmt.Sprintf("-%d%s", len(paths)+1, extensionFor(block.MIMEType)))
			shown := c.showImages && c.run.show(name, block.Data) == nil
			line, err = c.store(name, block.Data, writeFile)
			if err != nil && !shown {
				return nil, paths, err
			}
			paths = append(paths, line)
		}
		lines = append(lines, line)
	}
	return lines, paths, nil
}

func (c *call) learn(out []byte, onlyFiles bool) {
	if onlyFiles {
		c.tool.learner().LearnFiles()
	} else if c.record.Sent {
		c.tool.learner().Learn(c.redacted, out)
	}
}

// setAside stores a part of the result that is not on stdout. It goes to stderr if it
// cannot be stored, or if there is no script to read the file.
func (c *call) setAside(reply *command.Reply, what, suffix string, part []byte, writeFile fileWriter) {
	path, err := c.store(c.fileName(suffix), part, writeFile)
	if err != nil || c.showImages {
		reply.Stderr = string(appendLine(nil, string(part)))
	} else if _, told := c.run.noted.LoadOrStore(c.tool.command, true); !told {
		reply.Note = fmt.Sprintf("%s: the result also has %s that stdout leaves out, in %s; that of later calls is kept beside it", c.tool.command, what, path)
	}
}

// failed returns the reply for an error result: its text, its structure and its files.
func (c *call) failed(paths []string) *command.Reply {
	parts := c.texts()
	if structure, ok := c.structured(); ok && !sameJSON(joinLines(parts), structure) {
		parts = append(parts, string(structure))
	}
	message := strings.TrimSpace(string(joinLines(append(parts, paths...))))
	return failure(statusFailed, c.tool.command, "%s", cmp.Or(message, "the tool failed, and gave no reason"))
}

func (c *call) texts() []string { return textsOf(c.result.Blocks) }

// joinLines starts each part on a line of its own, and adds nothing after the last.
func joinLines(parts []string) (out []byte) {
	for _, part := range parts {
		if len(out) > 0 && part != "" && out[len(out)-1] != '\n' {
			out = append(out, '\n')
		}
		out = append(slices.Grow(out, len(part)+1), part...)
	}
	return out
}

func appendLine(out []byte, text string) []byte {
	if text == "" {
		return out
	}
	if out == nil {
		out = make([]byte, 0, len(text)+1)
	}
	out = append(out, text...)
	if !strings.HasSuffix(text, "\n") {
		out = append(out, '\n')
	}
	return out
}

func (c *call) fileName(suffix string) string {
	return fmt.Sprintf("%d-%s%s", c.record.Number, strings.TrimSuffix(spelling.Clip(c.tool.command, 150), "…"), suffix)
}

// keep stores a result for a later script. The call has worked even if that fails.
func (c *call) keep(out []byte) {
	c.record.ResultBytes = len(out)
	if c.run.options.Keep == nil || !c.record.Sent || len(out) == 0 {
		return
	}
	extension := ".txt"
	if trimmed := bytes.TrimSpace(out); len(trimmed) > 1 && strings.Contains("{} []", string([]byte{trimmed[0], trimmed[len(trimmed)-1]})) {
		extension = ".json"
	}
	if path, err := c.run.options.Keep(c.fileName(extension), out[:len(out):len(out)]); err == nil {
		c.record.ResultPath = path
	}
}

// store makes a file under /calls, or else in the script's /tmp, and returns its path.
func (c *call) store(name string, content []byte, writeFile fileWriter) (path string, err error) {
	err = errors.New("there is nowhere to put it")
	if keep := c.run.options.Keep; keep != nil {
		path, err = keep(name, content)
	}
	if err != nil && writeFile != nil {
		path = "/tmp/" + spelling.Safe(c.run.options.ID) + "-" + name
		err = writeFile(path, content)
	}
	if err != nil {
		return "", err
	}
	return path, nil
}

var extensions = map[string]string{
	"image/jpeg": ".jpg", "image/svg+xml": ".svg", "audio/mpeg": ".mp3", "text/plain": ".txt",
	"text/markdown": ".md", "application/gzip": ".gz", "application/x-gzip": ".gz",
}

func extensionFor(mimeType string) string {
	mimeType, _, _ = mime.ParseMediaType(mimeType)
	_, subtype, _ := strings.Cut(mimeType, "/")
	if subtype == "" || len(subtype) > 4 {
		subtype = "bin"
	}
	return cmp.Or(extensions[mimeType], "."+spelling.Safe(subtype))
}
