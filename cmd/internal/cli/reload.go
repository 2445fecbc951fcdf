package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// A reloader keeps a server in step with its config.
type reloader struct {
	engine   *engine.Engine
	server   *server.Server
	roots    *capabilities.Roots // nil over HTTP, where clients share the servers
	log      *slog.Logger
	overHTTP bool

	mu    sync.Mutex // held through a reload, so that no call overtakes one
	watch *config.Watch
}

// start looks for an edit every second until ctx ends, and before each call.
func (r *reloader) start(ctx context.Context) {
	r.server.BeforeRequest = r.look
	go func() {
		for ctx.Err() == nil {
			time.Sleep(time.Second)
			r.look()
		}
	}()
}

func (r *reloader) look() {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, restart, err := r.watch.Next()
	if c != nil {
		err = r.apply(c, restart)
	} else if err == nil {
		return
	}
	notice := ""
	if err != nil {
		notice = fmt.Sprintf("the edited config cannot be used, so the earlier one stays in force: %v", err)
	} else if len(restart) > 0 {
		notice = "the config was reloaded, but these keys keep their old values until toolpipe is restarted: " + strings.Join(restart, ", ")
	}
	if r.server.SetNotice(notice) && notice != "" {
		r.log.Warn(notice)
	}
}

func (r *reloader) apply(c *config.Config, restart []string) error {
	// The callers that go with other tokens could leave an old token without its policy, or give its entry to a subject.
	c.Callers = r.engine.Config().Callers
	if r.overHTTP && !slices.Contains(restart, "http") {
		access, err := c.Access()
		if err != nil {
			return err
		}
		c.Callers = access.Callers
	}
	if c.OfferRoots(r.roots) {
		r.server.PassRoots(r.roots)
	}
	changed, err := r.engine.Reload(c.Config)
	if err != nil {
		return err
	}
	r.server.Expose(c.Expose)
	if changed {
		r.server.Announce()
		r.log.Info("the config was reloaded")
	}
	for _, problem := range c.Problems {
		r.log.Warn(problem)
	}
	return nil
}
