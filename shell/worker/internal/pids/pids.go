// Package pids gives each run a range of process ids that no other run has, so
// that a script can tell a stale pid file from a live one.
package pids

import (
	"math"
	"math/rand/v2"
	"sync"
)

// rangeSize is how many subshells a run can start before its ids reach the next range.
const rangeSize = 10_000

var claimed sync.Map // the first ids of the ranges that this process holds

// Claim returns the first id of a free range, and what gives it back. The choice
// is random, so that the id of a run that has ended is unlikely to come again.
func Claim() (first int, release func()) {
	for {
		first = (1 + rand.IntN(math.MaxInt32/rangeSize-1)) * rangeSize
		if _, taken := claimed.LoadOrStore(first, nil); taken {
			continue
		}
		if withdraw, free := publish(first); free {
			return first, sync.OnceFunc(func() {
				withdraw()
				claimed.Delete(first)
			})
		}
		claimed.Delete(first)
	}
}

// Running reports whether the run that an id belongs to still holds its range.
func Running(pid int) bool {
	first := pid - pid%rangeSize
	_, ours := claimed.Load(first)
	return ours || published(first)
}
