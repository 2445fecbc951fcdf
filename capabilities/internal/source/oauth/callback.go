package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A callback is the loopback port to which the browser comes back.
type callback struct {
	listeners []net.Listener
	addresses []string // a new client tries each; a registered one has the last
}

func listen(client Client) (*callback, error) {
	redirect, err := url.Parse(cmp.Or(client.RedirectURI, "http://localhost/callback"))
	if err != nil || redirect.Host == "" {
		return nil, errors.New("oauth.redirectUri is not a URL")
	}
	port, local := strconv.Itoa(client.CallbackPort), redirect.Scheme == "http" && isLoopback(redirect)
	if local {
		port = cmp.Or(redirect.Port(), port)
	} else if client.CallbackPort == 0 {
		return nil, errors.New("oauth.redirectUri is not http://localhost; set oauth.callbackPort to the port that it is forwarded to")
	}
	first, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return nil, fmt.Errorf("opening the callback port: %w", err)
	}
	c := &callback{listeners: []net.Listener{first}, addresses: []string{client.RedirectURI}}
	_, port, _ = net.SplitHostPort(first.Addr().String())
	// A browser may take localhost for either address. Not every system has the second.
	if second, err := net.Listen("tcp", "[::1]:"+port); err == nil {
		c.listeners = append(c.listeners, second)
	}
	if local && redirect.Port() == "" {
		redirect.Host += ":" + port
		c.addresses[0] = redirect.String()
	}
	if client.RedirectURI == "" && client.CallbackPort == 0 { // some providers take only the name, and some only the number
		c.addresses = append(c.addresses, "http://127.0.0.1:"+port+"/callback")
	}
	return c, nil
}

func (c *callback) close() {
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
}

// await passes over requests without the right state, which any web page can send.
func (c *callback) await(ctx context.Context, state string, show func()) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the login that toolpipe is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "toolpipe has the answer. You can close this page and go back to the terminal.\n")
		select {
		case answers <- query:
		default:
		}
	})}
	for _, listener := range c.listeners {
		go func() { _ = server.Serve(listener) }()
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}()
	show()
	select {
	case query := <-answers:
		return query, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the login: %w", ctx.Err())
	}
}
