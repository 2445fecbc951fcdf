// Package confine takes from a worker process all that it does not need, as far
// as the operating system allows.
package confine

// A Step is one protection, and why it is not in force if it is not.
type Step struct {
	Name string
	Err  error
}

const (
	nameMemory   = "kernel memory cap (RLIMIT_DATA)"
	nameLandlock = "Landlock (no host files)"
	nameSeccomp  = "seccomp allowlist (no open, socket, exec or signals to others)"
)
