package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/internal/sandbox/fusefs"
	"github.com/toolpipe/toolpipe/vfs"
)

// A box is a sandbox as the server sees it. It serves one run at a time.
type box struct {
	keeper    *exec.Cmd
	lastWords bytes.Buffer  // the keeper's stderr, to be read once it is gone
	gone      chan struct{} // closed when none of its processes is left
	killed    atomic.Bool
	control   *net.UnixConn
	layers    *net.UnixConn // the keeper's stdin
	files     *fusefs.Server

	outerProc *os.File // the keeper's, by whose pids FUSE names its callers
	proc, shm *os.File
	listener  *os.File // nil without hosts

	programs sync.Map // the pids of those that the shell started, while they run
}

const noNamespaces = "this system does not let toolpipe use user namespaces"

// enter gives the run a sandbox.
func (r *Run) enter() (*box, error) {
	if err := r.space.cache.prepare(); err != nil {
		return nil, err
	}
	b := r.space.take()
	if b != nil && !b.alive() {
		b.destroy()
		b = nil
	}
	if b == nil {
		var err error
		if b, err = r.space.boot(r.ctx, r.options.Files); err != nil {
			return nil, fmt.Errorf("there is no sandbox to run it in: %w", err)
		}
	}
	b.files.Lend(r.options.Files, func(err error) { r.refused(b, err) })
	if b.listener != nil {
		listener, err := net.FileListener(b.listener)
		if err != nil {
			b.destroy()
			return nil, err
		}
		p := &proxy{hosts: r.space.host.hosts, options: r.options, lookup: net.DefaultResolver.LookupNetIP}
		r.working.Go(func() { p.serve(r.ctx, listener) })
	}
	r.space.cache.noteStart()
	r.working.Go(func() { r.watch(b) })
	return b, nil
}

func (s *Space) plan() (plan, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return plan{}, errors.New("bwrap is not installed; install the package bubblewrap")
	}
	limits := s.host.config.Limits
	binds := append(slices.Clone(s.binds), bind{Host: s.cache.dir, Guest: cacheGuest, Writable: true})
	slices.SortStableFunc(binds, func(a, b bind) int { return strings.Compare(a.Guest, b.Guest) })
	// These lie beyond the limits, so that the watch sees a limit passed and names it.
	// The kernel counts threads too, of which a compiler has one for each core.
	return plan{Bwrap: bwrap, UID: os.Getuid(), GID: os.Getgid(), Binds: binds, Proxy: len(s.host.hosts) > 0,
		Tasks:     2*limits.Processes + 256 + 64*runtime.NumCPU(),
		FileBytes: int64(max(limits.DiskMB, limits.FilesMB)+1) << 20, ShmBytes: int64(limits.ProgramMemoryMB+1) << 20}, nil
}

// boot brings a sandbox up. If that fails, nothing of it is left.
func (s *Space) boot(ctx context.Context, files *vfs.FS) (*box, error) {
	if !mainCalled.Load() {
		return nil, errors.New("call toolpipe.Main at the start of main (or of TestMain) before running a program")
	}
	p, err := s.plan()
	if err != nil {
		return nil, err
	}
	b := &box{gone: make(chan struct{})}
	if err := b.startKeeper(p); err != nil {
		return nil, fmt.Errorf("%s: %w; %s", noNamespaces, err, namespaceCure())
	}
	defer context.AfterFunc(ctx, b.kill)()
	_ = b.control.SetReadDeadline(time.Now().Add(time.Minute))
	if err := b.connect(s, files, p); err != nil {
		b.destroy()
		return nil, explain(strings.TrimSpace(b.lastWords.String()), err)
	}
	return b, nil
}

func (b *box) startKeeper(p plan) error {
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer theirs.Close()
	layers, stdin, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return errors.Join(err, control.Close())
	}
	defer stdin.Close()
	encoded, _ := json.Marshal(p)
	b.control, b.keeper = control, exec.Command("/proc/self/exe", keeperFlag, string(encoded))
	b.layers, b.keeper.Stdin = layers, stdin
	b.keeper.Env, b.keeper.Dir, b.keeper.Stderr, b.keeper.ExtraFiles = []string{}, "/", &b.lastWords, []*os.File{theirs}
	b.keeper.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID, Setsid: true, Pdeathsig: syscall.SIGTERM,
		UidMappings: []syscall.SysProcIDMap{{HostID: p.UID, Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: p.GID, Size: 1}},
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Linux ties the death signal to the starting thread
		defer runtime.UnlockOSThread()
		err := b.keeper.Start()
		started <- err
		if err != nil {
			_, _ = control.Close(), layers.Close()
			return
		}
		_ = b.keeper.Wait()
		close(b.gone)
	}()
	return <-started
}

// connect serves the keeper's mount, and waits for init.
func (b *box) connect(s *Space, files *vfs.FS, p plan) error {
	kind, fds, err := receive(b.control)
	if err != nil || kind != tellMounted || len(fds) != 2 {
		return errors.Join(err, errors.New("nothing was mounted"))
	}
	b.outerProc = os.NewFile(uintptr(fds[1]), "proc")
	config := fusefs.Config{FS: files, QuotaBytes: int64(s.host.config.Limits.FilesMB) << 20,
		Extra: map[string]string{"proc": ""}, MountPoints: []string{"/dev"}, IsGit: b.isGit,
		List: func(folders []string) { b.confirm(askList, folders) }}
	maps.Copy(config.Extra, s.links)
	for _, bind := range p.Binds {
		config.MountPoints = append(config.MountPoints, bind.Guest)
	}
	if b.files, err = fusefs.Serve(fds[0], config); err != nil {
		return err
	}
	kind, fds, err = receive(b.control)
	if err != nil || kind != tellReady || len(fds) < 2 {
		return errors.Join(err, errors.New("bwrap did not start"))
	}
	_ = b.control.SetReadDeadline(time.Time{})
	b.proc, b.shm = os.NewFile(uintptr(fds[0]), "proc"), os.NewFile(uintptr(fds[1]), "shm")
	if len(fds) > 2 {
		b.listener = os.NewFile(uintptr(fds[2]), "proxy")
	}
	return nil
}

func (b *box) isGit(pid uint32) bool {
	name, _ := os.ReadFile(fmt.Sprintf("%s%d/comm", descriptorPath(b.outerProc), pid))
	return string(name) == "git\n" || bytes.HasPrefix(name, []byte("git-"))
}

// explain adds the cure to the last words of a sandbox that did not come up.
func explain(words string, otherwise error) error {
	switch {
	case words == "":
		return otherwise
	case strings.Contains(words, "Unknown option"):
		return fmt.Errorf("%s; install bubblewrap 0.8 or later", words)
	case strings.HasPrefix(words, noNamespaces) || strings.Contains(words, "namespace") || strings.Contains(words, "uid map") || strings.Contains(words, "RTM_"):
		return fmt.Errorf("%s; %s", words, namespaceCure())
	}
	return errors.New(words)
}

func namespaceCure() string {
	for _, setting := range [][3]string{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"user.max_user_namespaces", "0", "10000"},
	} {
		if value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting[0], ".", "/")); strings.TrimSpace(string(value)) == setting[1] {
			return fmt.Sprintf("run sudo sysctl -w %s=%s, or see docs/coding-agents.md for a narrower way", setting[0], setting[2])
		}
	}
	return "on Ubuntu run sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0; in Docker add --security-opt seccomp=unconfined"
}

// A request is a connection to init for one question.
type request struct {
	*net.UnixConn
	answers *gob.Decoder
}

// ask sends init a question, and reads its first answer.
func (b *box) ask(kind byte, files []*os.File, answer any, question ...any) (*request, error) {
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	const patience = 20 * time.Second
	_ = conn.SetDeadline(time.Now().Add(patience))
	err = errors.Join(send(b.control, kind, append([]*os.File{theirs}, files...)...), theirs.Close())
	encoder, req := gob.NewEncoder(conn), &request{conn, gob.NewDecoder(conn)}
	for _, part := range question {
		err = errors.Join(err, encoder.Encode(part))
	}
	if err == nil {
		err = req.answers.Decode(answer)
	}
	if err != nil {
		_ = conn.Close()
		return nil, errLost
	}
	return req, conn.SetDeadline(time.Time{})
}

var errLost = errors.New("the programs' sandbox has ended unexpectedly")

func (b *box) confirm(kind byte, question ...any) (yes bool) {
	if req, err := b.ask(kind, nil, &yes, question...); err == nil {
		_ = req.Close()
	}
	return yes
}

func (b *box) signal(pid, signal int) bool { return b.confirm(askSignal, pid, signal) }

// sweep ends all programs, and reports whether the box can serve another run.
// A program that waits for an answer about a file cannot be killed until its mount is forced off.
func (b *box) sweep() bool {
	const patience = 3 * time.Second
	force := time.AfterFunc(patience, func() { _ = b.keeper.Process.Signal(syscall.SIGTERM) })
	swept := b.alive() && b.confirm(askSweep) && len(b.processes()) == 0
	return force.Stop() && swept
}

func (b *box) isProgram(pid int) bool {
	_, found := b.programs.Load(pid)
	return found
}

func (b *box) settle()  { b.files.Settle() }
func (b *box) catchUp() { b.files.CatchUp() }

// refresh has the kernel forget what the host may have changed without a word to us.
func (b *box) refresh() {
	_, _ = b.layers.Write([]byte{0})
	b.files.Refresh()
	_ = b.layers.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = b.layers.Read([]byte{0})
}

// leave frees the memory that a run's programs have left behind.
func (b *box) leave() { emptyCache(descriptorPath(b.shm)) }

func (b *box) alive() bool {
	select {
	case <-b.gone:
		return false
	default:
		return !b.killed.Load()
	}
}

func (b *box) kill() {
	b.killed.Store(true)
	_ = b.keeper.Process.Kill()
}

// destroy returns once the box's processes are gone.
func (b *box) destroy() {
	b.kill()
	<-b.gone
	_, _ = b.control.Close(), b.layers.Close()
	closeAll(b.outerProc, b.proc, b.shm, b.listener)
}
