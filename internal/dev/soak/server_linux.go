package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A site is a folder with the toolpipe under test, its config, and what its upstreams received.
type site struct{ folder string }

type object = map[string]any

var tokens = []string{"soak-token-0", "soak-token-1", "soak-token-2", "soak-token-3"}

func (s site) path(name string) string { return filepath.Join(s.folder, name) }

// newSite builds toolpipe, and adds the upstream and the tokens to a config. The caller removes its folder.
func newSite(ctx context.Context, config object) (site, error) {
	folder, folderErr := os.MkdirTemp("", "toolpipe-soak")
	self, selfErr := os.Executable()
	s := site{folder}
	if err := errors.Join(folderErr, selfErr); err != nil {
		return s, err
	}
	named := object{}
	for _, token := range tokens {
		named[token] = token
	}
	config["mcpServers"] = object{"up": object{"command": self, "args": []string{upstreamRole, s.path("received")}}}
	config["http"] = object{"tokens": named}
	text, _ := json.Marshal(config)
	build := exec.CommandContext(ctx, "go", "build", "-tags", "soak", "-o", s.path("toolpipe"), "./cmd/toolpipe")
	if output, err := build.CombinedOutput(); err != nil {
		return s, fmt.Errorf("cannot build toolpipe; run the soak in the repository's top folder: %w\n%s", err, output)
	}
	return s, os.WriteFile(s.path("config.json"), text, 0o600)
}

func (s site) command(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.path("toolpipe"), append(args, "--config", s.path("config.json"))...)
	cmd.Env = []string{"HOME=" + s.path(home)}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// A server is one `toolpipe serve --http`.
type server struct {
	url     string
	cmd     *exec.Cmd
	answers *bufio.Reader
}

// start gives the server a home folder inside the site's.
func (s site) start(ctx context.Context, home string) (*server, error) {
	cmd := s.command(ctx, home, "serve", "--http", "127.0.0.1:0")
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(outErr, errErr, cmd.Start()); err != nil {
		return nil, err
	}
	for logs := bufio.NewScanner(stderr); logs.Scan(); {
		if url := regexp.MustCompile(`http://\S+`).FindString(logs.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return &server{url, cmd, bufio.NewReader(stdout)}, nil
		}
	}
	return nil, errors.New("the server did not start")
}

func (s *server) stop(signal syscall.Signal) {
	_ = s.cmd.Process.Signal(signal)
	_ = s.cmd.Wait()
}

// A child is a process below the server.
type child struct {
	pid                  int
	isWorker, isUpstream bool
}

func childrenOf(pid int) []child {
	var children []child
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(field)
			line, _ := os.ReadFile("/proc/" + field + "/cmdline")
			_, args, _ := strings.Cut(string(line), "\x00")
			children = append(children, child{pid, strings.HasPrefix(args, "--toolpipe-worker"), strings.HasPrefix(args, upstreamRole)})
			children = append(children, childrenOf(pid)...)
		}
	}
	return children
}

type size struct {
	heapBytes, peakKB, goroutines, descriptors, processes int
}

func (s size) String() string {
	return fmt.Sprintf("live heap %.1f MB, peak resident %d MB, %d goroutines, %d descriptors, %d child processes",
		float64(s.heapBytes)/(1<<20), s.peakKB>>10, s.goroutines, s.descriptors, s.processes)
}

// sizeAtRest measures the server with no worker or idle connection, whose numbers vary.
func (s *server) sizeAtRest() (now size, err error) {
	pid := s.cmd.Process.Pid
	for _, c := range childrenOf(pid) {
		if c.isWorker {
			_ = syscall.Kill(c.pid, syscall.SIGKILL)
		}
	}
	connections.CloseIdleConnections()
	time.Sleep(2 * time.Second)
	if err := s.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		return now, err
	}
	if _, err := fmt.Fscanln(s.answers, &now.goroutines, &now.heapBytes); err != nil {
		return now, err
	}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	now.descriptors, now.processes = len(descriptors), len(childrenOf(pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &now.peakKB)
	return now, err
}

// checkAgainst allows for noise, and for the results that /calls keeps of each run.
func (s size) checkAgainst(before size) error {
	const (
		heapRoom = 16 << 20
		peakKB   = 400 << 10
	)
	if s.heapBytes > before.heapBytes+heapRoom || s.peakKB > peakKB || s.goroutines > before.goroutines+4 ||
		s.descriptors > before.descriptors+2 || s.processes > before.processes {
		return errors.New("the server has grown")
	}
	return nil
}
