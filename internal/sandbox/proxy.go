package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"
)

// proxyAddress is on the sandbox's own loopback. The server holds the socket that listens there.
const proxyAddress = "127.0.0.1:31280"

// An allowedHost is an entry of programs.hosts. With no port it stands for all.
type allowedHost struct{ name, port string }

func parseHosts(entries []string) (hosts []allowedHost, err error) {
	for i, entry := range entries {
		name, port, err := net.SplitHostPort(entry)
		if err != nil {
			name = strings.Trim(entry, "[]")
		}
		_, addressErr := netip.ParseAddr(name)
		isName := name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
		if _, portErr := strconv.ParseUint(port, 10, 16); err == nil && portErr != nil || addressErr != nil && !isName {
			return nil, fmt.Errorf("programs.hosts[%d]: %q is not HOST or HOST:PORT; it can have no scheme, path or wildcard", i, entry)
		}
		hosts = append(hosts, allowedHost{normalHost(name), port})
	}
	return hosts, nil
}

func normalHost(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// proxyVariables sends all through the proxy, but for the loopback's names that are not listed.
func proxyVariables(hosts []allowedHost) map[string]string {
	if len(hosts) == 0 {
		return nil
	}
	own := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(name string) bool {
		return slices.ContainsFunc(hosts, func(h allowedHost) bool { return h.name == name })
	})
	env := map[string]string{"NODE_USE_ENV_PROXY": "1"}
	for name, value := range map[string]string{"http_proxy": "http://" + proxyAddress, "https_proxy": "http://" + proxyAddress, "no_proxy": strings.Join(own, ",")} {
		env[name], env[strings.ToUpper(name)] = value, value
	}
	return env
}

// A proxy makes one run's connections to the allowed hosts.
type proxy struct {
	hosts   []allowedHost
	options RunOptions
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// serve answers on listener until ctx ends, which also ends each connection.
func (p *proxy) serve(ctx context.Context, listener net.Listener) {
	const mostConnections = 256
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(netutil.LimitListener(listener, mostConnections))
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodConnect && req.URL.Scheme != "http" {
		http.Error(w, "this is a proxy: ask for an http:// address, or use CONNECT", http.StatusBadRequest)
		return
	}
	port := cmp.Or(req.URL.Port(), "80")
	addresses, err := p.resolve(req.Context(), normalHost(req.URL.Hostname()), port)
	target := net.JoinHostPort(req.URL.Hostname(), port)
	if err = p.options.Gate.AdmitConnection(target, err); err != nil {
		p.options.Note(fmt.Sprintf("a program's connection to %.300s was refused: %v", target, err))
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	far, err := dialAny(req.Context(), addresses, port)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	defer context.AfterFunc(req.Context(), func() { _ = far.Close() })()
	if req.Method == http.MethodConnect {
		tunnel(w, far)
		return
	}
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return far, nil }}
	forward := httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
	forward.ServeHTTP(w, req)
}

func (p *proxy) lists(name, port string) bool {
	return slices.Contains(p.hosts, allowedHost{name, ""}) || slices.Contains(p.hosts, allowedHost{name, port})
}

// sharedSpace is where carriers and private networks put their own hosts.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// resolve returns the addresses that may be dialled for a name. One that is not
// listed is never looked up, since a lookup is a message too.
func (p *proxy) resolve(ctx context.Context, name, port string) ([]netip.Addr, error) {
	if !p.lists(name, port) {
		return nil, errors.New("it is not in programs.hosts")
	}
	addresses, err := p.lookup(ctx, "ip", name)
	for _, address := range addresses {
		address = address.Unmap()
		public := address.IsGlobalUnicast() && !address.IsPrivate() && !sharedSpace.Contains(address)
		if !public && !p.lists(address.String(), port) && (name != "localhost" || !address.IsLoopback()) {
			return nil, fmt.Errorf("it leads to the local address %s, which is not in programs.hosts", address)
		}
	}
	return addresses, err
}

func dialAny(ctx context.Context, addresses []netip.Addr, port string) (conn net.Conn, err error) {
	dialer := net.Dialer{Timeout: 10 * time.Second}
	for _, address := range addresses {
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

func tunnel(w http.ResponseWriter, far net.Conn) {
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
		_, _ = io.Copy(far, io.MultiReader(early, near))
		_ = far.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(near, far)
}
