package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A user who is not root has no cgroup to count on, so the limits are held by looking.
const (
	watchInterval = 50 * time.Millisecond
	slowLooks     = 10              // one look in so many counts the open files that have no name
	measureAgain  = 5 * time.Second // the cache's size, if nothing else calls for it
)

// watch holds the run's programs to their limits, until the run ends.
func (r *Run) watch(b *box) {
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for look := 1; ; look++ {
		select {
		case <-r.ctx.Done():
			return
		case <-b.gone:
			if r.ctx.Err() == nil {
				r.stop(b, errLost)
			}
			return
		case <-tick.C:
			r.checkLimits(b, look%slowLooks == 0)
		}
	}
}

func (r *Run) checkLimits(b *box, thorough bool) {
	limits, processes := r.space.host.config.Limits, b.processes()
	var inMemory, onDisk int64
	if thorough && len(processes) <= limits.Processes {
		inMemory, onDisk = b.namelessFiles(processes)
	}
	switch {
	case len(processes) > limits.Processes:
		r.stop(b, &policy.LimitError{Key: "processes", Value: float64(limits.Processes), What: "the programs started too many processes"})
	case b.usesMoreMemory(processes, int64(limits.ProgramMemoryMB)<<20-inMemory):
		r.stop(b, &policy.LimitError{Key: "programMemoryMB", Value: float64(limits.ProgramMemoryMB), What: "the programs ran out of memory"})
	case r.space.cache.exceeds(int64(limits.DiskMB)<<20-onDisk, thorough && len(processes) > 0):
		r.stop(b, &policy.LimitError{Key: "diskMB", Value: float64(limits.DiskMB), What: "the programs filled their cache folder, which has been emptied"})
		<-b.gone
		r.space.cache.empty()
	}
}

// descriptorPath returns a path that leads to an open folder, whichever namespace that is in.
// Once that is closed, it leads nowhere.
func descriptorPath(dir *os.File) string {
	path := "/proc/self/fd/closed/"
	if raw, err := dir.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { path = fmt.Sprintf("/proc/self/fd/%d/", fd) })
	}
	return path
}

func (b *box) readProc(pid int, name string) []byte {
	content, _ := os.ReadFile(descriptorPath(b.proc) + strconv.Itoa(pid) + "/" + name)
	return content
}

// processes lists all but init, without their arguments.
func (b *box) processes() (found []command.ProcessInfo) {
	const state, parent, userTime, systemTime, resident, tick = 0, 1, 11, 12, 21, 10 * time.Millisecond
	entries, _ := os.ReadDir(descriptorPath(b.proc))
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pid <= 1 {
			continue
		}
		stat := string(b.readProc(pid, "stat"))
		start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
		fields := strings.Fields(stat[end+1:])
		if len(fields) <= resident {
			continue
		}
		number := func(i int) int64 { n, _ := strconv.ParseInt(fields[i], 10, 64); return n }
		found = append(found, command.ProcessInfo{PID: pid, Parent: int(number(parent)), Name: stat[start+1 : end], State: fields[state],
			Memory: number(resident) * int64(os.Getpagesize()), CPU: time.Duration(number(userTime)+number(systemTime)) * tick})
	}
	return found
}

func (b *box) describeProcesses() []command.ProcessInfo {
	const longest = 4096
	processes := b.processes()
	for i, p := range processes {
		line := b.readProc(p.PID, "cmdline")
		if len(line) == 0 {
			line = []byte("[" + p.Name + "]")
		}
		processes[i].Args = strings.Split(strings.TrimRight(string(line[:min(len(line), longest)]), "\x00"), "\x00")
	}
	return processes
}

// usesMoreMemory adds up resident sizes first. They count shared pages many times
// over and files too, but cost little to read.
func (b *box) usesMoreMemory(processes []command.ProcessInfo, limit int64) bool {
	var shm unix.Statfs_t
	_ = unix.Statfs(descriptorPath(b.shm), &shm)
	inShm := int64(shm.Blocks-shm.Bfree) * int64(shm.Bsize) //nolint:unconvert // the type differs between machines
	roughly := inShm
	for _, p := range processes {
		roughly += p.Memory
	}
	if roughly <= limit {
		return false
	}
	var private, shared int64
	for _, p := range processes {
		rollup := b.readProc(p.PID, "smaps_rollup")
		if len(rollup) == 0 && len(b.readProc(p.PID, "stat")) > 0 {
			private += p.Memory
		}
		private += kilobytes(rollup, "Pss_Anon:") + kilobytes(rollup, "SwapPss:")
		shared += kilobytes(rollup, "Pss_Shmem:")
	}
	return private+max(shared, inShm) > limit
}

func kilobytes(table []byte, key string) (size int64) {
	_, rest, _ := bytes.Cut(table, []byte(key))
	_, _ = fmt.Sscan(string(rest), &size)
	return size << 10
}

// namelessFiles returns the sizes of what is open and in no folder: memfds, and files removed from the cache.
func (b *box) namelessFiles(processes []command.ProcessInfo) (inMemory, onDisk int64) {
	seen := map[[2]uint64]bool{}
	for _, p := range processes {
		dir := fmt.Sprintf("%s%d/fd/", descriptorPath(b.proc), p.PID)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			target, _ := os.Readlink(dir + entry.Name())
			total := &inMemory
			if strings.HasPrefix(target, cacheGuest+"/") && strings.HasSuffix(target, " (deleted)") {
				total = &onDisk
			} else if !strings.HasPrefix(target, "/memfd:") {
				continue
			}
			var stat unix.Statx_t // without a request to our own FUSE server, should the name be a decoy
			if unix.Statx(unix.AT_FDCWD, dir+entry.Name(), unix.AT_STATX_DONT_SYNC, unix.STATX_BLOCKS|unix.STATX_INO, &stat) != nil {
				continue
			}
			if id := [2]uint64{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}; !seen[id] {
				seen[id] = true
				*total += int64(stat.Blocks) * 512
			}
		}
	}
	return inMemory, onDisk
}

func (c *cache) freeBytes() int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(c.dir, &disk)
	return int64(disk.Bfree) * int64(disk.Bsize) //nolint:unconvert // the type differs between machines
}

func (c *cache) noteStart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.free == 0 {
		c.free = c.freeBytes()
	}
}

// exceeds reports whether the cache holds more than limit. Measuring takes long, so it
// is done when the disk has lost enough room for that, and else only now and then.
func (c *cache) exceeds(limit int64, atLeisure bool) bool {
	if !c.mu.TryLock() {
		return false // it is being measured
	}
	defer c.mu.Unlock()
	free := c.freeBytes()
	c.free = max(c.free, free)
	if c.used+c.free-free <= limit && (!atLeisure || time.Since(c.measured) < measureAgain) {
		return false
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return false
	}
	defer root.Close()
	c.used, c.free = 0, free
	walkCache(root, func(info fs.FileInfo) {
		const leastCost = 512 // so that empty files count too
		stat := info.Sys().(*syscall.Stat_t)
		c.used += max(stat.Blocks*512, leastCost)
	})
	c.measured = time.Now()
	return c.used > limit
}

func (c *cache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	emptyCache(c.dir)
	c.used, c.free = 0, c.freeBytes()
}
