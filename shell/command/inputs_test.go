package command_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/toolpipe/toolpipe/shell/command"
)

// partsFS gives one file a batch, and counts the batches.
type partsFS struct {
	command.FS
	parts atomic.Int32
}

func (f *partsFS) ReadSmall([]string) [][]byte {
	f.parts.Add(1)
	return [][]byte{{'x'}}
}

// fetchedAhead returns how many parts a command has fetched by its first file, at which it calls meanwhile.
func fetchedAhead(meanwhile func()) (parts int32) {
	files := new(partsFS)
	trial{shell: &standIn{files: files}}.run(func(c *command.Call) error {
		for range c.Inputs(slices.Repeat([]string{"f"}, 2000), nil) {
			synctest.Wait()
			parts = files.parts.Load()
			meanwhile()
			break
		}
		return nil
	})
	return parts
}

func TestOnlyOneCommandAtATimeFetchesFarAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var second int32
		first := fetchedAhead(func() { second = fetchedAhead(func() {}) })
		later := fetchedAhead(func() {})
		if first != 21 || second != 6 || later != first {
			t.Errorf("%d parts, %d beside that, and %d after it", first, second, later)
		}
	})
}
