//go:build !linux

package pids

// Here a process knows only of its own runs.

func publish(int) (withdraw func(), free bool) { return func() {}, true }

func published(int) bool { return false }
