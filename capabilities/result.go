package capabilities

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/shell/command"
)

// reply turns the result into the command's output, and ends the call. writeFile may be nil.
func (c *call) reply(writeFile func(name string, content []byte) error) *command.Reply {
	if c.result.IsError {
		return c.end(c.failed())
	}
	out, structured := c.structured()
	if structured {
		c.keep(out)
	}
	blobs := 0
	for _, block := range c.result.Blocks {
		if block.Data == nil {
			if !structured {
				out = appendLine(out, block.Text)
			}
			continue
		}
		blobs++
		path, err := c.store(block, blobs, writeFile)
		if err != nil {
			return c.end(failure(statusFailed, c.tool.command, "the call worked, but its file cannot be stored: %v", err))
		}
		out = appendLine(out, path)
	}
	if !structured {
		c.keep(out)
	}
	if c.record.Sent {
		c.tool.learner().Learn(c.redacted, out)
	}
	if c.record.ResultBytes = len(out); blobs > 0 {
		c.record.ResultBytes = resultSize(c.result)
	}
	return c.end(&command.Reply{Stdout: out})
}

func (c *call) failed() *command.Reply {
	message := strings.TrimSpace(string(c.text()))
	return failure(statusFailed, c.tool.command, "%s", cmp.Or(message, "the tool failed, and gave no reason"))
}

// text returns the text blocks, or else the structured content.
func (c *call) text() []byte {
	var out []byte
	for _, block := range c.result.Blocks {
		out = appendLine(out, block.Text)
	}
	if len(out) == 0 {
		out, _ = c.structured()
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
	if out = append(out, text...); !strings.HasSuffix(text, "\n") {
		out = append(out, '\n')
	}
	return out
}

// structured returns the structured content as a line, unless it only repeats the blocks.
func (c *call) structured() (line []byte, ok bool) {
	raw := bytes.TrimSpace(c.result.Structured)
	if len(raw) == 0 || string(raw) == "null" || wrapsText(raw, c.result.Blocks) || wrapsBlob(raw, c.result.Blocks) {
		return nil, false
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(raw)+1))
	err := json.Compact(compact, raw)
	return append(compact.Bytes(), '\n'), err == nil
}

// wrapsText reports whether raw is {KEY: TEXT}.
func wrapsText(raw []byte, blocks []source.Block) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
	var token jsontext.Token
	for _, kind := range []jsontext.Kind{'{', '"', '"'} {
		if decoder.PeekKind() != kind {
			return false
		}
		token, _ = decoder.ReadToken()
	}
	var texts []string
	for _, block := range blocks {
		if block.Data == nil {
			texts = append(texts, block.Text)
		}
	}
	return texts != nil && token.String() == strings.Join(texts, "\n") && decoder.PeekKind() == '}'
}

// wrapsBlob reports whether raw is little more than a blob of the result again, in base64.
func wrapsBlob(raw []byte, blocks []source.Block) bool {
	const wrapping = 200
	for _, block := range blocks {
		if size := base64.StdEncoding.EncodedLen(len(block.Data)); size > 0 && len(raw) < size+wrapping &&
			bytes.Contains(raw, base64.StdEncoding.AppendEncode(nil, block.Data)) {
			return true
		}
	}
	return false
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

// store makes a blob a file, and returns its path.
func (c *call) store(block source.Block, index int, writeFile func(string, []byte) error) (path string, err error) {
	name := c.fileName(fmt.Sprintf("-%d%s", index, extensionFor(block.MIMEType)))
	shown := c.showImages && c.run.show(name, block.Data) == nil
	err = errors.New("there is nowhere to put it")
	if keep := c.run.options.Keep; keep != nil {
		path, err = keep(name, block.Data)
	}
	if err != nil && writeFile != nil {
		path = "/tmp/" + spelling.Safe(c.run.options.ID) + "-" + name
		err = writeFile(path, block.Data)
	}
	if err != nil && shown {
		return "", nil
	}
	return path, err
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
