package sandbox

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/shell/command"
)

// The server's socket to the keeper, and then to init, carries messages that are a kind
// and descriptors. Each of the server's comes with a connection of its own as its first
// descriptor, on which the rest is said in gob.
const (
	tellMounted = 'm' // from the keeper, with the FUSE device and its /proc
	tellReady   = 'r' // from init, with its /proc, its /dev/shm and perhaps the proxy's socket

	askStart  = 's' // a command.Launch, with a pipe for each stream but /dev/null; the answers are the pid or -errno, and the status
	askRelay  = 'p' // the same for a relay; the only answer is init's own pid
	askSignal = 'k' // a pid and a signal; the answer is whether it was sent
	askList   = 'l' // folders; the answer comes when init has read them
	askSweep  = 'w' // the answer comes when all programs are gone
)

// controlFD is that socket's descriptor in the keeper and in init.
const controlFD = 3

// A plan is what the keeper and init are to set up.
type plan struct {
	Bwrap     string
	UID, GID  int
	Binds     []bind
	Proxy     bool
	Tasks     int   // processes and threads
	FileBytes int64 // of the largest file
	ShmBytes  int64
}

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(pair[1]), "socket")
	if ours, err = unixConn(pair[0]); err != nil {
		_ = theirs.Close()
	}
	return ours, theirs, err
}

// unixConn takes over a descriptor.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func send(conn *net.UnixConn, kind byte, files ...*os.File) error {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	_, _, err := conn.WriteMsgUnix([]byte{kind}, unix.UnixRights(fds...), nil)
	return err
}

func receive(conn *net.UnixConn) (kind byte, fds []int, err error) {
	body, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4*(command.MaxProgramFD+2)))
	size, rightsSize, _, _, err := conn.ReadMsgUnix(body, rights)
	if err != nil || size == 0 {
		return 0, nil, errors.Join(err, io.EOF)
	}
	if messages, _ := syscall.ParseSocketControlMessage(rights[:rightsSize]); len(messages) > 0 {
		fds, err = syscall.ParseUnixRights(&messages[0])
	}
	return body[0], fds, err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
