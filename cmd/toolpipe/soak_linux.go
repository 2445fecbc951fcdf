//go:build soak

package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// In the soak's build, SIGUSR1 makes the server print its goroutines and live heap.
func init() {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		for range asked {
			runtime.GC()
			runtime.GC() // the first leaves what sync.Pools held
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			fmt.Println(runtime.NumGoroutine(), memory.HeapAlloc)
		}
	}()
}
