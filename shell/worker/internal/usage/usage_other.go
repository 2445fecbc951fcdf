//go:build !linux && !windows

package usage

// Of returns the usage of the process pid.
func Of(pid int) (Usage, error) { return askPS(pid) }
