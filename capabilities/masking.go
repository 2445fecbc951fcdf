package capabilities

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

func (b *Broker) allSecrets() []*secret.Set {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.secrets
}

// mask hides the credentials of every source, as one server may read the file that holds another's.
func (b *Broker) mask(text string) string {
	text = b.job.secrets.Text(text)
	for _, secrets := range b.allSecrets() {
		text = secrets.Text(text)
	}
	return text
}

func (b *Broker) maskBytes(data []byte) []byte {
	data = b.job.secrets.Bytes(data)
	for _, secrets := range b.allSecrets() {
		data = secrets.Bytes(data)
	}
	return data
}

// maskJSON keeps JSON valid where a credential is also one of its numbers.
func (b *Broker) maskJSON(data []byte) []byte {
	masked := b.maskBytes(data)
	if bytes.Equal(masked, data) || json.Valid(masked) {
		return masked
	}
	return []byte(redact.MapStrings(string(data), b.mask))
}

var errBinaryCredential = errors.New("the result is binary and holds a configured credential, so it is withheld: masking would corrupt it")

// maskResult returns the result without configured credentials, and notes that a script now holds a mask.
func (c *call) maskResult(result *source.Result) (*source.Result, error) {
	b := c.run.broker
	masked := *result
	masked.Blocks = slices.Clone(result.Blocks)
	gained := false
	for i, block := range result.Blocks {
		text, data := b.mask(block.Text), b.maskBytes(block.Data)
		blobChanged := !bytes.Equal(data, block.Data)
		if text != block.Text && isBinary(block.Text) || blobChanged && isBinary(string(block.Data)) {
			return nil, errBinaryCredential
		}
		if blobChanged { // the structure may repeat the blob, and must still match it
			encode := base64.StdEncoding.AppendEncode
			masked.Structured = bytes.ReplaceAll(masked.Structured, encode(nil, block.Data), encode(nil, data))
		}
		gained = gained || gainsMask(block.Text, text) || gainsMask(block.Data, data)
		masked.Blocks[i].Text, masked.Blocks[i].Data = text, data
	}
	masked.Structured = b.maskJSON(masked.Structured)
	if (gained || gainsMask([]byte(result.Structured), []byte(masked.Structured))) && !result.IsError {
		b.rememberMask(c.tool.command)
		c.record.Masked = true
		c.run.note(c.tool.command + maskNote)
	}
	return &masked, nil
}

const maskNote = ": a credential in the result was replaced by " + secret.Mask + ", so this is not an exact copy"

// WithoutPlainMaskNote drops the note on a run's only masked result if its output shows the mask.
func WithoutPlainMaskNote(notes []string, calls []Call, output string) []string {
	masked := 0
	for i := range calls {
		if calls[i].Masked {
			masked++
		}
	}
	if masked != 1 || !strings.Contains(output, secret.Mask) {
		return notes
	}
	return slices.DeleteFunc(notes, func(note string) bool { return strings.HasSuffix(note, maskNote) })
}

func isBinary(data string) bool { return !utf8.ValidString(data) || strings.Contains(data, "\x00") }

// gainsMask tells a mask from a script's own token, which is put back when it is sent.
func gainsMask[T string | []byte](before, after T) bool {
	return string(before) != string(after) && strings.Count(string(after), secret.Mask) > strings.Count(string(before), secret.Mask)
}

// maskRecord is the file in the state folder that names a tool whose result was masked.
const maskRecord = "masked"

// rememberMask arms checkNoMask, in later processes too: mounts and stored workspaces carry a mask that far.
func (b *Broker) rememberMask(tool string) {
	if before := b.maskedIn.Swap(&tool); before != nil || b.config.StateDir == "" {
		return
	}
	dir := b.config.StateDir
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, maskRecord), []byte(tool), 0o600)); err != nil {
		b.config.Log.Warn("later processes will not know that a result was masked", "error", err)
	}
}

func (b *Broker) lastMasked() (tool string, found bool) {
	if own := b.maskedIn.Load(); own != nil {
		return *own, true
	}
	if b.config.StateDir == "" {
		return "", false
	}
	name, err := os.ReadFile(filepath.Join(b.config.StateDir, maskRecord))
	return string(name), err == nil
}

// checkNoMask refuses to write a mask where the real value may have stood. To put the
// value back would let a script send it anywhere.
func (c *call) checkNoMask() error {
	if !c.record.Write || !bytes.Contains(c.sent, []byte(secret.Mask)) {
		return nil
	}
	from, found := c.run.broker.lastMasked()
	if !found {
		return nil
	}
	return fmt.Errorf("not sent: the arguments hold %s, which stood for a credential in a result of %s, and would replace the real value; "+
		"change only the other parts, or write [REDACTED] if you mean the word", secret.Mask, from)
}

// shownText returns a message as every record of the call holds it: the audit log, a trace, a list of writes.
func (c *call) shownText(message string) string {
	return strings.Clone(spelling.Clip(c.secrets.Text(c.run.broker.mask(message)), 1000))
}
