package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/shell/worker"
)

// The test binary plays toolpipe, its workers and an upstream server.
const roleVariable = "TOOLPIPE_TEST_ROLE"

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	sandbox.Main()
	switch os.Getenv(roleVariable) {
	case "toolpipe":
		main()
	case "upstream":
		serveUpstream(os.Args[1])
	default:
		os.Exit(m.Run())
	}
}

type object = map[string]any

// A machine is a home folder with a config, in which "up" is the test's upstream.
type machine struct {
	testing.TB
	home string
}

func newMachine(t testing.TB, config object) *machine {
	m := &machine{TB: t, home: t.TempDir()}
	if config == nil {
		return m
	}
	servers, _ := config["mcpServers"].(object)
	if servers == nil {
		servers = object{}
	}
	servers["up"] = object{"command": self(), "args": []string{m.path("received")}, "env": object{roleVariable: "upstream"}}
	config["mcpServers"] = servers
	text, _ := json.Marshal(config)
	m.write("config/toolpipe/config.json", string(text))
	return m
}

func self() string {
	path, _ := os.Executable()
	return path
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) write(name, text string) {
	m.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(m.path(name)), 0o700), os.WriteFile(m.path(name), []byte(text), 0o700)); err != nil {
		m.Fatal(err)
	}
}

func (m *machine) read(name string) string {
	text, _ := os.ReadFile(m.path(name))
	return string(text)
}

// wantReceived checks what the upstream really got, a call a line.
func (m *machine) wantReceived(want ...string) {
	m.Helper()
	if got := strings.TrimSpace(m.read("received")); got != strings.Join(want, "\n") {
		m.Errorf("the upstream received\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func (m *machine) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	m.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self(), args...)
	cmd.Dir = m.home
	cmd.Env = append(os.Environ(), roleVariable+"=toolpipe", "HOME="+m.home, "GORACE=atexit_sleep_ms=0", "CODEX_HOME=",
		"XDG_CONFIG_HOME="+m.path("config"), "XDG_STATE_HOME="+m.path("state"), "XDG_CACHE_HOME="+m.path("cache"))
	leaveTerminal(cmd)
	return cmd
}

type exit struct {
	stdout, stderr string
	status         int
}

func (m *machine) toolpipe(args ...string) exit { return m.finish(m.command(args...)) }

func (m *machine) finish(cmd *exec.Cmd) exit {
	m.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.Fatal(err)
	}
	return exit{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// A client is the Go SDK's, on one protocol version.
type client struct {
	testing.TB
	*mcp.ClientSession
}

type clientOptions struct {
	version string
	mcp.ClientOptions
}

func (m *machine) connect(transport mcp.Transport, options clientOptions) client {
	m.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &options.ClientOptions).
		Connect(m.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: options.version})
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() { _ = session.Close() })
	if got := session.InitializeResult().ProtocolVersion; options.version != "" && got != options.version {
		m.Fatalf("speaking %s, want %s", got, options.version)
	}
	return client{m.TB, session}
}

func (m *machine) serve(options clientOptions, flags ...string) client {
	cmd := m.command(append([]string{"serve"}, flags...)...)
	cmd.Stderr = raceReports{m.TB}
	return m.connect(&mcp.CommandTransport{Command: cmd}, options)
}

// raceReports fails the test if the server's stderr shows a race or a panic.
type raceReports struct{ testing.TB }

func (r raceReports) Write(p []byte) (int, error) {
	if text := string(p); strings.Contains(text, "DATA RACE") || strings.Contains(text, "goroutine ") {
		r.Errorf("the server printed:\n%s", p)
	}
	return len(p), nil
}

// A webServer is `toolpipe serve --http`.
type webServer struct {
	cmd        *exec.Cmd
	url, token string
}

func (m *machine) serveHTTP(hasTokens bool) webServer {
	m.Helper()
	s := webServer{cmd: m.command("serve", "--http", "127.0.0.1:0")}
	stderr, _ := s.cmd.StderrPipe()
	if err := s.cmd.Start(); err != nil {
		m.Fatal(err)
	}
	lines := bufio.NewReader(stderr)
	find := func(pattern string) string {
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				m.Fatalf("the server never printed %s: %v", pattern, err)
			}
			if match := regexp.MustCompile(pattern).FindStringSubmatch(line); match != nil {
				return match[1]
			}
		}
	}
	if s.url = find(`(http://\S+)`); !hasTokens {
		s.token = find(`Bearer (\S+)`)
	}
	copied := make(chan struct{})
	go func() { _, _ = io.Copy(raceReports{m.TB}, lines); close(copied) }()
	m.Cleanup(func() { _ = s.cmd.Process.Kill(); <-copied; _ = s.cmd.Wait() })
	return s
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (s webServer) transport(token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: bearer(token)}, MaxRetries: -1}
}

type result struct {
	*mcp.CallToolResult
	text string
}

func (c client) call(tool string, arguments any) result {
	c.Helper()
	r, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.Fatalf("%s %v: %v", tool, arguments, err)
	}
	return result{r, r.Content[0].(*mcp.TextContent).Text}
}

func (c client) execute(script string) result {
	c.Helper()
	return c.call("execute", object{"script": script})
}

func (c client) want(script, text string) {
	c.Helper()
	if got := c.execute(script); got.text != text || got.IsError {
		c.Errorf("%s\ngot  %q\nwant %q", script, got.text, text)
	}
}

func (r result) meta(key string) any {
	run, _ := r.Meta["toolpipe/run"].(object)
	return run[key]
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

// eventually waits for something that another process is about to do.
func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
