package confine

import (
	"os"
	"runtime"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// What the Go runtime, and libc in a build with cgo, need to compute and to talk
// over descriptors that are already open. The busiest come first.
var computing = []string{
	"read", "write", "futex", "epoll_pwait", "epoll_wait", "epoll_ctl", "nanosleep", "clock_nanosleep", "sched_yield",
	"mmap", "mmap2", "munmap", "mprotect", "madvise", "brk", "close",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigreturn", "sigaltstack", "restart_syscall",
	"clock_gettime", "clock_gettime64", "futex_time64", "gettimeofday", "getrandom",
	"getpid", "gettid", "sched_getaffinity", "set_robust_list", "rseq", "exit", "exit_group",
}

func allowOnlyComputing() error {
	machine, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	known := slices.DeleteFunc(slices.Clone(computing), func(name string) bool {
		_, ok := machine.SyscallNames[name]
		return !ok
	})
	threadsOnly := seccomp.Condition{Argument: 0, Operation: seccomp.BitsSet, Value: unix.CLONE_THREAD}
	selfOnly := seccomp.Condition{Argument: 0, Operation: seccomp.Equal, Value: uint64(os.Getpid())}

	runtime.LockOSThread() // no_new_privs and the filter must be set from one thread
	defer runtime.UnlockOSThread()
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls: []seccomp.SyscallGroup{
			{Action: seccomp.ActionAllow, Names: known},
			// A filter cannot see clone3's flags. On ENOSYS, libc uses clone instead.
			{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
			{Action: seccomp.ActionAllow, NamesWithCondtions: []seccomp.NameWithConditions{
				{Name: "clone", Conditions: seccomp.ArgumentConditions{threadsOnly}},
				{Name: "tgkill", Conditions: seccomp.ArgumentConditions{selfOnly}},
			}},
		},
	}})
}
