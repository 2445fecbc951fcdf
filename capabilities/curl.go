package capabilities

import (
	"context"
	"fmt"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/curl"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/shell/command"
)

const networkServer = "network"

// A Site is a part of the web that curl may reach.
type Site struct {
	// URL is a scheme, a host and a path. It covers that path and all below it.
	URL string

	// Headers go with every request to this site, and to no other. Where sites
	// overlap, a request belongs to the one with the longest path.
	Headers map[string]string
}

// AllowNetwork adds the command curl, which reaches the given sites and no others.
// Each request, and each redirect, is a call of network.get, network.post and so
// on, under the policy. Call it once, before the first run. With no sites it does nothing.
func (b *Broker) AllowNetwork(sites ...Site) error {
	if len(sites) == 0 {
		return nil
	}
	allowed, err := b.openNetwork(sites, nil)
	if err != nil {
		return err
	}
	return b.add(networkServer, allowed, entry{config: sites})
}

func (b *Broker) openNetwork(sites []Site, vars map[string]string) (source.Source, error) {
	allowed := network.New(b.config.Limits.ResultMB, b.ledger)
	for i, site := range sites {
		headers, withheld := fillHeaders(site.Headers, vars)
		if err := allowed.Allow(site.URL, headers, withheld); err != nil {
			return nil, fmt.Errorf("network.allow[%d]: %w", i, err)
		}
	}
	return allowed, nil
}

// curl returns that command, or nil if no site is allowed.
func (b *Broker) curl() hostCommand {
	if s := b.server(networkServer); s != nil {
		if _, ours := s.source.(*network.Network); ours {
			return runCurl
		}
	}
	return nil
}

func runCurl(ctx context.Context, r *Run, req command.Request) command.Reply {
	memory, request := ledger.Account{Budget: r.memory}, ledger.Account{Budget: r.memory}
	defer memory.Close(ctx)
	defer request.Close(ctx)
	return curl.Run(ctx, req, curl.Host{
		Call: func(ctx context.Context, tool string, arguments []byte) (*source.Result, *command.Reply) {
			request.Clear() // or the command could wait for itself
			return r.callTool(ctx, networkServer, tool, arguments, &request)
		},
		Hold: func(bytes int) *command.Reply {
			if memory.Add(bytes) {
				return nil
			}
			return r.outOfMemory()
		},
	})
}
