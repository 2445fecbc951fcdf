package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Prepare readies the command that starts a worker. The thread that starts it
// must live as long as the worker, which dies with that thread.
func Prepare(cmd *exec.Cmd) {
	leaveProcessGroup(cmd)
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	cmd.Path = "/proc/self/exe" // still this program after an upgrade has replaced its file
	cmd.Dir = "/"
}

// Widen makes a pipe to or from a worker hold a whole chunk of a file.
func Widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 512<<10) })
	}
}

// Self confines this process, and returns its connection to its parent.
func Self(memoryBytes int64) (in, out *os.File, steps []Step) {
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) // else ps shows "exe"
	closeInherited()
	// Waiting in the poller costs half of what waiting in a system call does.
	_ = unix.SetNonblock(0, true)
	in = os.NewFile(0, "parent")
	return in, os.Stdout, []Step{
		{nameMemory, capMemory(memoryBytes)},
		{nameLandlock, denyFiles()},
		{nameSeccomp, allowOnlyComputing()},
	}
}

// closeInherited closes what our parent was handed by its own. Go's descriptors
// are all close-on-exec, so one that is not came from outside.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// capMemory allows memoryBytes on top of what the runtime has already mapped.
// RLIMIT_AS would not do: Go reserves far more address space than it uses.
func capMemory(memoryBytes int64) error {
	if raceDetector {
		return errors.New("the race detector's shadow memory would count against it")
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var skip, dataPages int64
	if _, err := fmt.Sscan(string(statm), &skip, &skip, &skip, &skip, &skip, &dataPages); err != nil {
		return err
	}
	limit := uint64(memoryBytes + dataPages*int64(os.Getpagesize()))
	return errors.Join(
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}))
}

func denyFiles() error {
	if _, err := landlocksys.LandlockGetABIVersion(); err != nil {
		return fmt.Errorf("this kernel does not offer it: %w", err)
	}
	return landlock.V6.BestEffort().Restrict()
}
