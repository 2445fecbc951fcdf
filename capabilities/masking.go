package capabilities

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// maskResult returns the result without configured credentials, and notes that a script now holds a mask.
func (c *call) maskResult(result *source.Result) *source.Result {
	b := c.run.broker
	masked := *result
	masked.Structured, masked.Blocks = b.maskJSON(result.Structured), slices.Clone(result.Blocks)
	changed := !bytes.Equal(masked.Structured, result.Structured)
	for i, block := range result.Blocks {
		text, data := b.mask(block.Text), b.maskBytes(block.Data)
		changed = changed || text != block.Text || !bytes.Equal(data, block.Data)
		masked.Blocks[i].Text, masked.Blocks[i].Data = text, data
	}
	if changed && !result.IsError {
		b.maskedIn.Store(&c.tool.command)
	}
	return &masked
}

// NoteMasks takes the pieces of a file that was stored earlier. If it holds a mask, writes are
// checked from now on as they are after a masked result.
func (b *Broker) NoteMasks(pieces [][]byte) {
	mask, seam := []byte(secret.Mask), []byte(nil)
	for _, piece := range pieces {
		seam = append(seam, piece[:min(len(piece), len(mask))]...)
		if bytes.Contains(piece, mask) || bytes.Contains(seam, mask) {
			b.maskedIn.CompareAndSwap(nil, new("an earlier run"))
			return
		}
		seam = append(seam[:0], piece[max(len(piece)-len(mask), 0):]...)
	}
}

// checkNoMask refuses to write a mask where the real value may have stood. To put the
// value back would let a script send it anywhere. Files carry a mask from run to run,
// so this holds from the first masked result on.
func (c *call) checkNoMask() error {
	from := c.run.broker.maskedIn.Load()
	if from == nil || !c.record.Write || !bytes.Contains(c.sent, []byte(secret.Mask)) {
		return nil
	}
	return fmt.Errorf("not sent: the arguments hold %s, which stood for a credential in a result of %s, and would replace the real value; "+
		"change only the other parts, or write [REDACTED] if you mean the word", secret.Mask, *from)
}

// shownText returns a message as every record of the call holds it: the audit log, a trace, a list of writes.
func (c *call) shownText(message string) string {
	return strings.Clone(spelling.Clip(c.secrets.Text(c.run.broker.mask(message)), 1000))
}
