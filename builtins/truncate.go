package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/shell/command"
)

var truncateCommand = command.Command{
	Name:        "truncate",
	Usage:       "OPTION... FILE...",
	Summary:     "Set the size of files, cutting them or filling them with zeros.",
	Help:        "SIZE may start with + or - (by), < (at most), > (at least), / or % (round down or up to a multiple).",
	Differences: []string{"No file is sparse: its whole size counts against the limit on files."},
	Run:         runTruncate,
}

func runTruncate(c *command.Call) error {
	var text, reference string
	var noCreate, blocks bool
	f := c.Flags()
	f.String(&text, "-s, --size=SIZE", "the size, such as 0, 10K or +1M")
	f.String(&reference, "-r, --reference=FILE", "start from FILE's size")
	f.Bool(&noCreate, "-c, --no-create", "make no file")
	f.Bool(&blocks, "-o, --io-blocks", "count SIZE in blocks of 4096 bytes")
	names := f.AtLeast(1)
	if text == "" && reference == "" {
		return errors.New("you must specify either ‘--size’ or ‘--reference’")
	}
	resize, err := truncateParse(cmp.Or(text, "+0"), blocks)
	if err != nil {
		return err
	}
	if reference != "" {
		info, err := c.FS.Stat(reference)
		if err != nil {
			return fmt.Errorf("cannot stat %s: %s", files.Quote(reference), command.Reason(err))
		}
		fixed := resize(info.Size())
		resize = func(int64) int64 { return fixed }
	}
	for _, name := range names {
		truncateFile(c, name, noCreate, resize)
	}
	return nil
}

func truncateParse(text string, blocks bool) (resize func(old int64) int64, err error) {
	op, number := byte('='), text
	if strings.Contains("+-<>/%", text[:1]) {
		op, number = text[0], text[1:]
	}
	n, err := size.Parse(number)
	if err != nil || n > math.MaxInt64/files.BlockSize {
		return nil, fmt.Errorf("Invalid number: ‘%s’", text)
	}
	if n == 0 && (op == '/' || op == '%') {
		return nil, errors.New("division by zero")
	}
	if blocks {
		n *= files.BlockSize
	}
	return func(old int64) int64 {
		switch op {
		case '+':
			return old + n
		case '-':
			return max(old-n, 0)
		case '<':
			return min(old, n)
		case '>':
			return max(old, n)
		case '/':
			return old / n * n
		case '%':
			return (old + n - 1) / n * n
		}
		return n
	}, nil
}

func truncateFile(c *command.Call, name string, noCreate bool, resize func(int64) int64) {
	flags := os.O_WRONLY | os.O_CREATE
	if noCreate {
		flags = os.O_WRONLY
	}
	file, err := c.FS.OpenFile(name, flags, 0o666)
	if err != nil {
		if !noCreate || !errors.Is(err, fs.ErrNotExist) {
			c.Errorf("cannot open %s for writing: %s", files.Quote(name), command.Reason(err))
		}
		return
	}
	info, err := file.Stat()
	if err == nil {
		err = file.Truncate(resize(info.Size()))
	}
	files.Fail(c, "failed to truncate", name, cmp.Or(err, file.Close()))
}
