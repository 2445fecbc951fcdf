package capabilities

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

type redactors struct {
	mu       sync.Mutex
	kinds    redact.Kinds
	key      []byte
	byCaller map[string]*redact.Redactor
}

// use changes what is redacted from here on. The tokens that are out stay good.
func (r *redactors) use(kinds redact.Kinds) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kinds = kinds
	for caller, old := range r.byCaller {
		r.byCaller[caller] = old.With(kinds)
	}
}

// redactor returns nil if no policy has redacted anything for the caller.
func (b *Broker) redactor(caller string) (_ *redact.Redactor, err error) {
	r := &b.redactors
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.kinds) == 0 {
		return r.byCaller[caller], nil
	}
	if r.key == nil {
		if r.key, err = redactionKey(b.config.StateDir); err != nil {
			return nil, fmt.Errorf("the redaction key cannot be kept: %w", err)
		}
		r.byCaller = map[string]*redact.Redactor{}
	}
	if r.byCaller[caller] == nil {
		r.byCaller[caller] = r.kinds.Redactor(slices.Concat(r.key, []byte(caller)))
	}
	return r.byCaller[caller], nil
}

// redactionKey is kept in the state folder, so that a value has one token in all of the log.
func redactionKey(stateDir string) ([]byte, error) {
	fresh := []byte(rand.Text())
	if stateDir == "" {
		return fresh, nil
	}
	path := filepath.Join(stateDir, "redaction.key")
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
	return strings.HasPrefix(block.MIMEType, "text/") || utf8.Valid(block.Data) && bytes.IndexByte(block.Data, 0) < 0
}
