package vfs

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Go collects garbage when the heap grows, so a server that falls idle would keep the
// memory of removed files for minutes. Once enough has been freed, by all trees
// together, it is collected and handed back to the system a moment later.
const (
	worthReturning = 32 << 20
	returnAfter    = 2 * time.Second
)

var freedBytes atomic.Int64

func noteFreed(bytes int64) {
	if total := freedBytes.Add(bytes); total >= worthReturning && total-bytes < worthReturning {
		time.AfterFunc(returnAfter, func() {
			freedBytes.Store(0)
			debug.FreeOSMemory()
		})
	}
}
