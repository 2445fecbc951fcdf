package builtins

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/shell/command"
)

var ddCommand = command.Command{
	Name:    "dd",
	Usage:   "[OPERAND]...",
	Summary: "Copy bytes in blocks, from and to given places.",
	Help: `Operands: if=FILE of=FILE bs=N ibs=N obs=N count=N skip=N seek=N status=none|noxfer|progress
  conv=notrunc,ucase,lcase,swab,sync,excl,nocreat,fsync,fdatasync,noerror,sparse
  iflag=fullblock,count_bytes,skip_bytes  oflag=append,seek_bytes
N takes suffixes such as K, M and MB, and products such as 2x512.`,
	Differences: []string{"The conversions for EBCDIC and for records (block, unblock) are refused."},
	Run:         runDd,
}

type ddJob struct {
	c                 *command.Call
	input, output     string
	inSize, outSize   int64
	sameBlocks        bool // each block is written as it was read
	count, skip, seek int64
	status            string
	options           map[string]bool // the words of conv=, iflag= and oflag=

	wholeIn, partIn, written int64
	unpaired                 []byte // the last byte of an odd block, which swab pairs with the first of the next
}

func runDd(c *command.Call) (err error) {
	dd := ddJob{c: c, inSize: 512, outSize: 512, count: -1, options: map[string]bool{}}
	for _, operand := range c.Flags().Operands() {
		if err := dd.set(operand); err != nil {
			return err
		}
	}
	in := c.Stdin
	if dd.input != "" {
		if in, err = files.Open(c, dd.input); err != nil {
			return fmt.Errorf("failed to open %s: %s", files.Quote(dd.input), command.Reason(err))
		}
		defer in.Close()
	}
	out, finish, err := dd.openOutput()
	if err != nil {
		return fmt.Errorf("failed to open %s: %s", files.Quote(dd.output), command.Reason(err))
	}
	began := time.Now()
	if err := cmp.Or(dd.copy(out, in), finish()); err != nil {
		c.Errorf("%s", command.Describe(err))
	}
	dd.report(time.Since(began))
	return nil
}

var ddOptions = map[string]string{
	"conv":  "notrunc ucase lcase swab sync excl nocreat fsync fdatasync noerror sparse",
	"iflag": "fullblock count_bytes skip_bytes direct dsync sync nocache noatime binary",
	"oflag": "append seek_bytes direct dsync sync nocache noatime binary",
}

func (dd *ddJob) set(operand string) (err error) {
	key, value, _ := strings.Cut(operand, "=")
	switch key {
	case "if":
		dd.input = value
	case "of":
		dd.output = value
	case "bs", "ibs", "obs":
		return dd.setBlockSize(key, value)
	case "count":
		dd.count, err = dd.number(value, "count_bytes")
	case "skip", "iseek":
		dd.skip, err = dd.number(value, "skip_bytes")
	case "seek", "oseek":
		dd.seek, err = dd.number(value, "seek_bytes")
	case "status":
		return files.OneOf(&dd.status, key, "none", "noxfer", "progress")(value)
	case "conv", "iflag", "oflag":
		for option := range strings.SplitSeq(value, ",") {
			if !slices.Contains(strings.Fields(ddOptions[key]), option) {
				return command.Unsupported(key+"="+option, "try 'dd --help'")
			}
			dd.options[option] = dd.options[option] || option != "sync" || key == "conv"
		}
	default:
		return fmt.Errorf("unrecognized operand ‘%s’", operand)
	}
	return err
}

func (dd *ddJob) setBlockSize(key, value string) error {
	n, err := dd.number(value, "")
	switch {
	case err != nil || n == 0 || n > math.MaxInt32:
		return fmt.Errorf("invalid number: ‘%s’", value)
	case key == "bs":
		dd.inSize, dd.outSize, dd.sameBlocks = n, n, true
	case dd.sameBlocks:
	case key == "ibs":
		dd.inSize = n
	default:
		dd.outSize = n
	}
	return nil
}

// number reads a count. One that ends in B counts bytes, which turns the option on.
func (dd *ddJob) number(text, inBytes string) (int64, error) {
	product := int64(1)
	for factor := range strings.SplitSeq(text, "x") {
		if strings.HasSuffix(factor, "B") {
			dd.options[inBytes] = true
		}
		scale := int64(1)
		if digits := strings.TrimRight(factor, "cwB"); len(digits) == len(factor)-1 && strings.Trim(digits, "0123456789") == "" {
			factor, scale = digits, 1+int64(strings.Count(factor, "w"))
		}
		n, err := size.Parse(factor)
		if err != nil || n > 0 && product > math.MaxInt64/scale/n {
			return 0, fmt.Errorf("invalid number: ‘%s’", text)
		}
		product *= n * scale
	}
	return product, nil
}

// bytes returns a count of blocks in bytes, unless the option says that it is in bytes already.
func (dd *ddJob) bytes(count, blockSize int64, inBytes string) int64 {
	if dd.options[inBytes] {
		return count
	}
	return min(count, math.MaxInt64/blockSize) * blockSize
}

func (dd *ddJob) openOutput() (out io.Writer, finish func() error, err error) {
	if dd.output == "" && dd.seek == 0 {
		return dd.c.Stdout, func() error { return nil }, nil
	}
	flags := os.O_WRONLY | os.O_CREATE
	if dd.options["nocreat"] {
		flags = os.O_WRONLY
	}
	for option, flag := range map[string]int{"excl": os.O_EXCL, "append": os.O_APPEND} {
		if dd.options[option] {
			flags |= flag
		}
	}
	cut := !dd.options["notrunc"] && dd.output != ""
	if cut && dd.seek == 0 {
		flags |= os.O_TRUNC
	}
	file, err := dd.c.FS.OpenFile(cmp.Or(dd.output, "/dev/stdout"), flags, 0o666)
	if err != nil {
		return nil, nil, err
	}
	if start := dd.bytes(dd.seek, dd.outSize, "seek_bytes"); start > 0 {
		_, err = file.Seek(start, io.SeekCurrent)
		if err == nil && cut {
			err = file.Truncate(start)
		}
		if err != nil {
			return nil, nil, errors.Join(err, file.Close())
		}
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	return buffered, func() error { return cmp.Or(buffered.Flush(), file.Close()) }, nil
}

func (dd *ddJob) copy(out io.Writer, in *command.Input) error {
	if skip := dd.bytes(dd.skip, dd.inSize, "skip_bytes"); skip > 0 {
		if _, err := in.Seek(skip, io.SeekCurrent); err != nil {
			if _, err := io.CopyN(io.Discard, in, skip); err != nil {
				dd.c.Warnf("%s: cannot skip to specified offset", files.Quote(cmp.Or(dd.input, "standard input")))
			}
		}
	}
	var from io.Reader = in
	if dd.count >= 0 {
		from = io.LimitReader(from, dd.bytes(dd.count, dd.inSize, "count_bytes"))
	}
	kind, _ := in.Kind()
	whole := kind != fs.ModeNamedPipe || dd.options["fullblock"]
	if whole || dd.inSize == 1 {
		from = bufio.NewReaderSize(from, 64<<10)
	}
	block := make([]byte, dd.inSize)
	for dd.count < 0 || dd.options["count_bytes"] || dd.wholeIn+dd.partIn < dd.count {
		least := 1
		if whole {
			least = len(block)
		}
		n, err := io.ReadAtLeast(from, block, least)
		if n == 0 && errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := dd.write(out, dd.convert(block, n)); err != nil {
			return err
		}
	}
	return dd.write(out, dd.unpaired)
}

func (dd *ddJob) write(out io.Writer, data []byte) error {
	n, err := out.Write(data)
	dd.written += int64(n)
	return err
}

// convert counts a block of which n bytes were read, and returns what to write.
func (dd *ddJob) convert(block []byte, n int) []byte {
	if n == len(block) {
		dd.wholeIn++
	} else {
		dd.partIn++
	}
	if dd.options["sync"] {
		clear(block[n:])
		n = len(block)
	}
	block = block[:n]
	if upper, lower := dd.options["ucase"], dd.options["lcase"]; upper || lower {
		for i, char := range block {
			if upper && 'a' <= char && char <= 'z' || lower && 'A' <= char && char <= 'Z' {
				block[i] ^= 0x20
			}
		}
	}
	if !dd.options["swab"] {
		return block
	}
	if len(dd.unpaired) > 0 {
		block = append(dd.unpaired, block...)
	}
	even := len(block) &^ 1
	for i := 0; i < even; i += 2 {
		block[i], block[i+1] = block[i+1], block[i]
	}
	dd.unpaired = bytes.Clone(block[even:])
	return block[:even]
}

func (dd *ddJob) report(took time.Duration) {
	if dd.status == "none" {
		return
	}
	wholeOut, partOut := dd.written/dd.outSize, min(dd.written%dd.outSize, 1)
	if dd.sameBlocks && !dd.options["sync"] {
		wholeOut, partOut = dd.wholeIn, dd.partIn
	}
	text := fmt.Sprintf("%d+%d records in\n%d+%d records out\n", dd.wholeIn, dd.partIn, wholeOut, partOut)
	if dd.status != "noxfer" {
		text += files.Count(int(dd.written), "byte", "bytes")
		if dd.written >= 1024 {
			text += fmt.Sprintf(" (%s, %s)", ddAmount(float64(dd.written), 1000), ddAmount(float64(dd.written), 1024))
		} else if dd.written >= 1000 {
			text += " (1.0 kB)"
		}
		seconds := max(took.Seconds(), 1e-9)
		text += fmt.Sprintf(" copied, %.6g s, %s/s\n", seconds, ddAmount(float64(dd.written)/seconds, 1000))
	}
	_, _ = io.WriteString(dd.c.Stderr, text)
}

func ddAmount(bytes, base float64) string {
	units := []string{"kB", "MB", "GB", "TB"}
	if base == 1024 {
		units = []string{"KiB", "MiB", "GiB", "TiB"}
	}
	for bytes /= base; bytes >= base && len(units) > 1; bytes /= base {
		units = units[1:]
	}
	if bytes < 9.95 {
		return fmt.Sprintf("%.1f %s", bytes, units[0])
	}
	return fmt.Sprintf("%.0f %s", bytes, units[0])
}
