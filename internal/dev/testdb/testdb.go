// Package testdb runs a real PostgreSQL of its own on loopback, for tests and the soak.
package testdb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var errMissing = errors.New("this needs PostgreSQL's initdb, on PATH or in /usr/lib/postgresql")

// A Server keeps its data and its port from one start to the next.
type Server struct {
	URL string

	programs, folder string
	port             int
	process          *exec.Cmd
}

// For starts a server for one test. The test is skipped if there is no PostgreSQL, but never in CI.
func For(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if errors.Is(err, errMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Remove)
	return s
}

// New makes an empty database, and starts it.
func New() (*Server, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return nil, errMissing
	}
	folder, err := os.MkdirTemp("", "toolpipe-postgres")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: filepath.Dir(found[0]), folder: folder}
	if err := s.create(); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func (s *Server) create() error {
	if output, err := s.command("initdb", "--no-sync", "--auth=trust", "--username=toolpipe", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.URL = fmt.Sprintf("postgres://toolpipe:hush-hush@127.0.0.1:%d/postgres?sslmode=disable", s.port)
	return errors.Join(listener.Close(), s.Start())
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, name), append(args, "-D", "data")...)
	cmd.Dir = s.folder
	cmd.SysProcAttr = unprivileged(s.folder)
	return cmd
}

// Start returns when the server takes connections.
func (s *Server) Start() (err error) {
	s.process = s.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "")
	if err := s.process.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		err = s.Query(`select`)
		if err == nil {
			break
		}
	}
	return err
}

// Stop ends the server as a crash would: it finishes nothing, and recovers at its next start.
func (s *Server) Stop() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
	}
	s.process = nil
}

// Remove stops the server, and deletes its data.
func (s *Server) Remove() {
	s.Stop()
	_ = os.RemoveAll(s.folder)
}

// Query runs statements. Given places for them, it reads the columns of one row.
func (s *Server) Query(statement string, into ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(into) > 0 {
		return conn.QueryRow(ctx, statement).Scan(into...)
	}
	_, err = conn.Exec(ctx, statement)
	return err
}
