// Package stack spares a short-lived goroutine the cost of growing step by step.
package stack

import "runtime"

// Reserve grows a new goroutine's stack once, while there is nothing on it to copy.
//
//go:noinline
func Reserve() {
	var room [8 << 10]byte
	runtime.KeepAlive(&room)
}
