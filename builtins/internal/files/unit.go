package files

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A Unit is how ls, du and df show a count of bytes.
type Unit struct {
	Bytes  int64
	Human  int // 1024 or 1000 for sizes such as 1.5K
	Suffix string
}

// Declare adds -h, --si and the flag for a block size, which is spelt as given.
func (u *Unit) Declare(f *command.Flags, blockSize string) {
	f.On("-h, --human-readable", "show sizes such as 1.5K and 234M", func() { *u = Unit{Bytes: 1, Human: 1024} })
	f.On("--si", "as -h, in powers of 1000", func() { *u = Unit{Bytes: 1, Human: 1000} })
	f.Func(blockSize, "count in units of SIZE, such as 1, K or 1M", func(text string) error {
		bytes, err := size.Parse(text)
		if err != nil || bytes <= 0 {
			return fmt.Errorf("invalid --block-size argument '%s'", text)
		}
		*u = (Unit{Bytes: bytes})
		if text[0] > '9' {
			u.Suffix = strings.Replace(strings.ToUpper(text[:1])+text[1:], "KB", "kB", 1)
		}
		return nil
	})
}

// Format shows bytes in the unit, rounded up.
func (u Unit) Format(bytes int64) string {
	if u.Human != 0 {
		return size.Human(bytes, u.Human)
	}
	return strconv.FormatInt(bytes/u.Bytes+min(bytes%u.Bytes, 1), 10) + u.Suffix
}
