//go:build unix

package usage

import (
	"bytes"
	"os"
	"runtime"
	"testing"
)

func TestMemoryThatIsTouchedIsSeen(t *testing.T) {
	const size = 64 << 20
	held := bytes.Repeat([]byte{1}, size)
	readers := map[string]func(int) (Usage, error){"Of": Of}
	if _, err := os.Stat("/bin/ps"); err == nil {
		readers["askPS"] = askPS
	}
	for name, read := range readers {
		if used, err := read(os.Getpid()); err != nil || used.Memory < size || used.Memory > 16*size {
			t.Errorf("%s: %+v, %v", name, used, err)
		}
	}
	runtime.KeepAlive(held)
}
