package confine

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

const (
	sharedDescriptor = 3
	sharedSeals      = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL // or a worker could make its parent fault
)

// Share returns fresh memory that the worker which cmd starts will find with [Shared], or
// nil if the system grants none. Call release when both are done with it.
func Share(cmd *exec.Cmd, size int) (memory []byte, release func()) {
	fd, err := unix.MemfdCreate("toolpipe", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, func() {}
	}
	file := os.NewFile(uintptr(fd), "shared")
	if file.Truncate(int64(size)) == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, sharedSeals)
		memory = mapSealed(fd, size)
	}
	cmd.ExtraFiles = []*os.File{file}
	return memory, func() {
		_ = file.Close()
		_ = unix.Munmap(memory)
	}
}

// Shared returns what [Share] gave the parent, or nil. Call it before [Self], which closes its descriptor.
func Shared(size int) []byte { return mapSealed(sharedDescriptor, size) }

func mapSealed(fd, size int) []byte {
	if seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0); err != nil || seals&sharedSeals != sharedSeals {
		return nil
	}
	memory, _ := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return memory
}
