package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/internal/sandbox/fusefs"
)

const supported = true

const keeperFlag, initFlag = "--toolpipe-sandbox-keeper", "--toolpipe-sandbox-init"

// Without Main, the keeper would run the program's own main.
var mainCalled atomic.Bool

// Main must be the first thing that a program does. In a sandbox's own processes it
// does their work, and never returns. Anywhere else it returns at once.
func Main() {
	mainCalled.Store(true)
	if len(os.Args) != 3 || os.Args[1] != keeperFlag && os.Args[1] != initFlag {
		return
	}
	var p plan
	err := json.Unmarshal([]byte(os.Args[2]), &p)
	if err == nil && os.Args[1] == keeperFlag {
		err = keep(p)
	} else if err == nil {
		err = serveAsInit(p)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// stage is where the keeper puts the sandbox's root together, in its own mount
// namespace. Every system has this folder, and nothing in it is shown or needed.
const stage = "/sys"

// emptyLayer is the second layer that an overlay needs. bwrap mounts /proc over it.
const emptyLayer = stage + "/proc"

const layerFlags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV

// keep is the keeper's life. It is process 1 of a namespace that holds all the
// sandbox's processes, so its end is theirs.
func keep(p plan) error {
	// The server's death sends this. Should it have died while telling the kernel of a
	// change, it and a program would wait for each other unless the mount were forced off.
	orphaned := make(chan os.Signal, 1)
	signal.Notify(orphaned, syscall.SIGTERM)
	go func() {
		<-orphaned
		_ = unix.Unmount(stage, unix.MNT_FORCE)
		os.Exit(1)
	}()
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("%s: %w", noNamespaces, err)
	}
	// Programs own what the person owns, so they could change the mode of any host file that
	// they come to hold, be it /dev/null or this binary.
	if err := unix.MountSetattr(-1, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("cannot make the host's folders read-only: %w; this needs Linux 5.12 or later", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("cannot mount /proc: %w; in a container, /proc must not be masked (Docker: --security-opt systempaths=unconfined)", err)
	}
	boundTasks(p.Tasks)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	control := os.NewFile(controlFD, "control")
	if err := mountWorkspace(); err != nil {
		return err
	}
	_ = unix.Mount("empty", emptyLayer, "tmpfs", unix.MS_RDONLY, "")
	var layers []string
	for _, b := range p.Binds {
		if err := b.mount(); err != nil {
			return fmt.Errorf("cannot show %s: %w", b.Guest, err)
		}
		var disk unix.Statfs_t
		if b.Layered && unix.Statfs(stage+b.Guest, &disk) == nil && disk.Type == unix.OVERLAYFS_SUPER_MAGIC {
			fd, _ := unix.Open(stage+b.Guest, unix.O_PATH|unix.O_CLOEXEC, 0) // a program could change where the path leads
			layers = append(layers, "/proc/self/fd/"+strconv.Itoa(fd))
		}
	}
	go refreshLayers(layers)
	return runBwrap(p, control)
}

// refreshLayers has overlays forget their names, for each byte on stdin, and sends that back.
// An overlay takes what is below it for unchanging, and would miss a package that the person installs.
func refreshLayers(layers []string) {
	for asked := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(asked); err != nil {
			return
		}
		for _, layer := range layers {
			_ = unix.Mount("", layer, "", unix.MS_REMOUNT|layerFlags, "")
		}
		_, _ = os.Stdin.Write(asked)
	}
}

// boundTasks holds root's programs to a number, as RLIMIT_NPROC does those of others.
// Before Linux 6.14 the setting is the whole machine's, and is left alone.
func boundTasks(tasks int) {
	const reserved = 300 // pids that are given out only once
	var major, minor int
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	if os.Getpid() == 1 && (major > 6 || major == 6 && minor >= 14) {
		_ = os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(reserved+tasks)), 0)
	}
}

// mountWorkspace mounts FUSE at the stage, and hands the server its end.
func mountWorkspace() error {
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open /dev/fuse: %w; install the package fuse3, or give the container the device (Docker: --device /dev/fuse)", err)
	}
	defer unix.Close(device)
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,max_read=%d", device, fusefs.MaxTransfer)
	if err := unix.Mount("toolpipe", stage, "fuse.toolpipe", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("%s: %w", noNamespaces, err)
	}
	proc, err := os.Open("/proc")
	if err != nil {
		return err
	}
	defer proc.Close()
	return unix.Sendmsg(controlFD, []byte{tellMounted}, unix.UnixRights(device, int(proc.Fd())), nil, 0)
}

// mount makes a bind. A read-only one that the kernel will not make is left to FUSE.
func (b bind) mount() error {
	target := stage + b.Guest
	if b.Writable {
		err := unix.Mount(b.Host, target, "", unix.MS_BIND, "")
		return cmp.Or(err, unix.MountSetattr(-1, target, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
	}
	if b.Layered {
		lower := strings.NewReplacer(`\`, `\\`, ":", `\:`, ",", `\,`).Replace(b.Host)
		_ = unix.Mount("overlay", target, "overlay", layerFlags, "lowerdir="+lower+":"+emptyLayer)
		return nil
	}
	_ = unix.Mount(b.Host, target, "", unix.MS_BIND|unix.MS_REC, "")
	return nil
}

// openSelf opens this binary on a read-only mount, which /proc/self/exe is not. If
// an upgrade has replaced the file, it makes a copy in memory.
func openSelf() (*os.File, error) {
	running, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer running.Close()
	path, _ := os.Executable()
	if file, err := os.Open(path); err == nil {
		want, _ := running.Stat()
		if got, _ := file.Stat(); os.SameFile(got, want) {
			return file, nil
		}
		_ = file.Close()
	}
	fd, err := unix.MemfdCreate("toolpipe", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	writer := os.NewFile(uintptr(fd), "toolpipe")
	defer writer.Close()
	if _, err := io.Copy(writer, running); err != nil {
		return nil, err
	}
	return os.Open("/proc/self/fd/" + strconv.Itoa(fd))
}

func runBwrap(p plan, control *os.File) error {
	self, err := openSelf()
	if err != nil {
		return err
	}
	filter, err := seccompFilter()
	if err != nil {
		return err
	}
	forInit, _ := json.Marshal(plan{Proxy: p.Proxy, Tasks: p.Tasks, FileBytes: p.FileBytes})
	cmd := exec.Command(p.Bwrap,
		"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--disable-userns", "--cap-drop", "ALL", "--seccomp", "5", "--new-session", "--as-pid-1",
		"--uid", strconv.Itoa(p.UID), "--gid", strconv.Itoa(p.GID), "--hostname", hostname,
		"--bind", stage, "/", "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev",
		"--size", strconv.FormatInt(p.ShmBytes, 10), "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
		"--chdir", "/", "/proc/self/fd/4", initFlag, string(forInit))
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = []string{}, os.Stderr, []*os.File{control, self, filter}
	if err := cmd.Start(); err != nil {
		return err
	}
	closeAll(cmd.ExtraFiles...)
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	return nil // it has said why
}
