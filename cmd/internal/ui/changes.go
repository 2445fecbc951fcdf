package ui

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/policy"
)

const maxShownPatch = 1 << 20

// A review is what the overlays hold.
type review struct {
	Files  int    `json:"files"`
	Patch  string `json:"patch"`
	Cut    bool   `json:"cut"`
	Digest string `json:"digest"` // of the whole patch, so that a verdict is on what was shown
}

func reviewOf(ctx context.Context, sets changes.Sets) (found review, err error) {
	var patch strings.Builder
	err = sets.Print(ctx, &patch, changes.Readable)
	for _, s := range sets {
		found.Files += len(s.Files)
	}
	text := patch.String()
	found.Digest, found.Cut = fmt.Sprintf("%x", sha256.Sum256([]byte(text))), len(text) > maxShownPatch
	found.Patch = policy.VisibleLines(text[:min(len(text), maxShownPatch)])
	return found, err
}

func (p *Playground) showChanges(r *http.Request) (found review, err error) {
	err = p.engine.WithChanges("", func(sets changes.Sets) error {
		found, err = reviewOf(r.Context(), sets)
		return err
	})
	return found, err
}

type decision struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed"`
}

func (p *Playground) decide(apply bool) http.Handler {
	return answering(func(r *http.Request) (decision, error) {
		lines, err := p.engine.Decide(r.Context(), engine.Verdict{Apply: apply, Check: func(sets changes.Sets) error {
			now, err := reviewOf(r.Context(), sets)
			if err == nil && now.Digest != r.PathValue("digest") {
				err = errors.New("nothing was done, as the changes were no longer those shown; here they are again")
			}
			return err
		}})
		if err != nil {
			lines = append(lines, err.Error())
		}
		return decision{Text: strings.Join(lines, "\n"), Failed: err != nil}, nil
	})
}
