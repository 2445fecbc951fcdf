package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// keepHeapTight lets garbage reach a fixed size, and not Go's usual share of the live
// heap. That heap is mostly workspace files, which would otherwise cost double.
func keepHeapTight() {
	const garbageBytes = 24 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	current := 0
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(live)
		if percent := int(min(max(100*garbageBytes/max(live[0].Value.Uint64(), 1), 5), 300)); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		runtime.AddCleanup(new([32]byte), adjust, struct{}{}) // runs after the next collection
	}
	adjust(struct{}{})
}
