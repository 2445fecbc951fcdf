package capabilities

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

type redactors struct {
	mu       sync.Mutex
	key      []byte
	byCaller map[string]*redact.Redactor
	madeFor  map[string]*terms // by caller
}

// redactor returns nil if no policy has redacted anything for the caller. When its terms change, the tokens that are out stay good.
func (b *Broker) redactor(caller string) (_ *redact.Redactor, err error) {
	r, now := &b.redactors, b.For(caller).currentTerms()
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.byCaller[caller]; old != nil && r.madeFor[caller] != now {
		r.byCaller[caller], r.madeFor[caller] = old.With(now.kinds), now
	}
	if len(now.kinds) == 0 || r.byCaller[caller] != nil {
		return r.byCaller[caller], nil
	}
	if r.key == nil {
		if r.key, err = b.config.LoadRedactionKey(); err != nil {
			return nil, fmt.Errorf("the redaction key cannot be kept: %w", err)
		}
		r.byCaller, r.madeFor = map[string]*redact.Redactor{}, map[string]*terms{}
	}
	r.byCaller[caller], r.madeFor[caller] = now.kinds.Redactor(slices.Concat(r.key, []byte(caller))), now
	b.shareTokens(r.byCaller[caller], caller)
	return r.byCaller[caller], nil
}

// LoadRedactionKey returns the key that tokens are made with. Unless one is given, it is kept in
// the state folder, so that a value has one token in all of the log.
func (c Config) LoadRedactionKey() ([]byte, error) {
	fresh := []byte(rand.Text())
	if c.RedactionKey != "" {
		return []byte(c.RedactionKey), nil
	}
	if c.StateDir == "" {
		return fresh, nil
	}
	path := filepath.Join(c.StateDir, "redaction.key")
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// A link, unlike a rename, leaves in place the key of a process that came first.
		if err := placeFile(path, fresh, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		key, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	if len(key) < len(fresh) {
		return nil, fmt.Errorf("%s is too short; remove it to get a new one", path)
	}
	return key, nil
}

// scrub returns a message as a script may read it: without credentials, and redacted.
func (c *call) scrub(message string) string { return c.redactor.Redact(c.run.broker.mask(message)) }

func redactResult(r *redact.Redactor, result *source.Result) *source.Result {
	if r == nil {
		return result
	}
	redacted := &source.Result{IsError: result.IsError, Status: result.Status, Blocks: slices.Clone(result.Blocks)}
	if result.Structured != nil {
		redacted.Structured = []byte(r.Redact(string(result.Structured)))
	}
	for i, block := range redacted.Blocks {
		redacted.Blocks[i].Text = r.Redact(block.Text)
		if len(block.Data) > 0 && isText(block) {
			redacted.Blocks[i].Data = []byte(r.Redact(string(block.Data)))
		}
	}
	return redacted
}

// isText reports whether a blob can be redacted without breaking it.
func isText(block source.Block) bool {
	return strings.HasPrefix(block.MIMEType, "text/") || !isBinary(string(block.Data))
}
