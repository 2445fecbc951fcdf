package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// What no namespace confines (the person's keyrings, the kernel's log), and the parts
// of the kernel that have most often let a process out. Toolchains do without them.
var deniedCalls = []string{"add_key", "keyctl", "request_key", "syslog", "bpf", "perf_event_open", "userfaultfd", "io_uring_setup"}

// seccompFilter returns a file from which bwrap reads the filter.
func seccompFilter() (*os.File, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	// The families from 32 up, among them AF_VSOCK, by which a virtual machine reaches its host from any namespace.
	rare := seccomp.Condition{Argument: 0, Operation: seccomp.BitsSet, Value: 32}
	rules := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{
		{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: deniedCalls},
		{Action: seccomp.ActionErrno | seccomp.Action(unix.EAFNOSUPPORT), NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "socket", Conditions: seccomp.ArgumentConditions{rare}},
		}},
	}}
	program, err := rules.Assemble()
	if err != nil {
		return nil, err
	}
	const archField = 4
	ownArchOnly := []bpf.Instruction{ // or the same calls could be made by their 32-bit numbers
		bpf.LoadAbsolute{Off: archField, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(machine.ID), SkipTrue: 1},
		bpf.RetConstant{Val: uint32(seccomp.ActionErrno) | uint32(unix.ENOSYS)},
	}
	raw, err := bpf.Assemble(slices.Concat(ownArchOnly, program))
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return reader, errors.Join(binary.Write(writer, binary.NativeEndian, raw), writer.Close())
}
