// Package budget bounds what the files of several workspaces take together.
package budget

import (
	"errors"
	"sync/atomic"
)

// ErrFull goes with vfs.ErrQuota when it is the shared budget that has no room.
var ErrFull = errors.New("together with other trees")

// A Budget is a number of bytes that trees share. It is safe for concurrent use.
type Budget struct{ room atomic.Int64 }

// New returns a budget of totalBytes.
func New(totalBytes int64) *Budget {
	b := &Budget{}
	b.room.Store(totalBytes)
	return b
}

// Room returns how many bytes are left.
func (b *Budget) Room() int64 { return b.room.Load() }

// Take counts bytes as used, or gives them back if negative.
func (b *Budget) Take(bytes int64) { b.room.Add(-bytes) }
