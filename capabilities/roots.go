package capabilities

import "github.com/toolpipe/toolpipe/capabilities/internal/source/upstream"

// Roots are the folders that an MCP client works in, for the servers that confine themselves
// by them. Such a server's calls wait for the first Set.
type Roots = upstream.Roots

// NewRoots returns roots that are not known yet, for [Server.Roots].
func NewRoots() *Roots { return upstream.NewRoots() }
