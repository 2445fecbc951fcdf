package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Be an MCP server, on stdio unless --http", Args: cobra.NoArgs}
	setup := addSetupFlags(cmd)
	address := cmd.Flags().String("http", "", "serve streamable HTTP at `ADDR`, such as 127.0.0.1:8080; clients need a bearer token")
	cmd.RunE = func(*cobra.Command, []string) error {
		ctx, log := untilSignal(), slog.New(slog.NewTextHandler(os.Stderr, nil))
		c, watch, err := config.NewWatch(setup.config, setup.load)
		if err != nil {
			return err
		}
		c.Lasting = true
		var roots *capabilities.Roots
		var access config.Access
		overHTTP := cmd.Flags().Changed("http")
		if overHTTP {
			access, err = c.Access()
		} else { // over HTTP, clients share the servers
			roots = capabilities.NewRoots()
		}
		if err != nil {
			return err
		}
		c.Callers = access.Callers
		rootsTaken := c.OfferRoots(roots)
		e, err := c.Open(log)
		if err != nil {
			return err
		}
		defer e.Close()
		for _, problem := range c.Problems {
			log.Warn(problem)
		}
		s := server.New(ctx, e, currentVersion(), c.Expose)
		if rootsTaken {
			s.PassRoots(roots)
		}
		(&reloader{engine: e, server: s, roots: roots, log: log, watch: watch, overHTTP: overHTTP}).start(ctx)
		if overHTTP {
			return serveHTTP(ctx, s, access, *address)
		}
		return s.ServeLines(ctx, os.Stdin, os.Stdout)
	}
	return cmd
}

// listen takes a bare port, or one with no host, to mean loopback.
func listen(address string) (net.Listener, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = "127.0.0.1:" + port
	}
	return net.Listen("tcp", address)
}

func serveHTTP(ctx context.Context, s *server.Server, access config.Access, address string) error {
	listener, err := listen(address)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	fmt.Fprintf(os.Stderr, "toolpipe: serving MCP at http://%s/mcp\n", listener.Addr())
	if len(access.Tokens) == 0 && access.OIDC == nil {
		access.Tokens["generated"] = rand.Text()
		fmt.Fprintf(os.Stderr, "toolpipe: http.tokens is not set, so until it stops send the header Authorization: Bearer %s\n", access.Tokens["generated"])
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		fmt.Fprintln(os.Stderr, "toolpipe: this address is open to other machines, and the traffic is not encrypted; put a TLS proxy in front")
	}
	return s.ServeHTTP(ctx, listener, access)
}
