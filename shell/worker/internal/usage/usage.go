// Package usage reads how much memory and CPU time another process has used.
package usage

import "time"

// Usage is what a process holds now and has spent so far.
type Usage struct {
	Memory int64 // resident bytes
	CPU    time.Duration
}
