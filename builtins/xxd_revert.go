package builtins

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

func (d *xxdDumper) revertFile(c *command.Call, input, output string) error {
	if d.binary || d.include || d.little || d.skip > 0 {
		return command.Unsupported("-r with -b, -e, -i or -s", "revert a plain or an ordinary dump")
	}
	in, err := c.Open(input)
	if err != nil {
		return err
	}
	defer in.Close()
	if output == "-" {
		return d.revert(in, c.Stdout)
	}
	file, err := c.FS.OpenFile(output, os.O_WRONLY|os.O_CREATE, 0o666) // it patches the file
	if err != nil {
		return err
	}
	defer file.Close()
	return d.revert(in, file)
}

func (d *xxdDumper) revert(in io.Reader, out io.Writer) error {
	d.settleLayout()
	reader := lines.NewReader(in, '\n')
	digits := xxdDigits{plain: d.plain, high: -1, gap: xxdLastGap}
	var data []byte
	for line, more := reader.Next(); more; line, more = reader.Next() {
		if !d.plain {
			offset, rest := xxdCutOffset(line)
			if rest == nil {
				continue
			} else if err := d.moveTo(out, offset); err != nil {
				return err
			}
			line, digits.high, digits.gap = rest, -1, 1
		}
		data = digits.appendLine(data[:0], line)
		if !d.plain {
			data = data[:min(len(data), d.columns)]
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
		d.offset += int64(len(data))
	}
	return reader.Err()
}

const xxdHexDigits = "0123456789abcdefABCDEF"

// xxdCutOffset takes a line's first number and the character after it. rest is nil if either is missing.
func xxdCutOffset(line []byte) (offset int64, rest []byte) {
	line = line[max(bytes.IndexAny(line, xxdHexDigits), 0):]
	rest = bytes.TrimLeft(line, xxdHexDigits)
	offset, err := strconv.ParseInt(string(line[:len(line)-len(rest)]), 16, 64)
	if err != nil || len(rest) == 0 {
		return 0, nil
	}
	return offset, rest[1:]
}

// xxdLastGap is the gap at which the rest of a line counts as a comment.
const xxdLastGap = 3

// xxdDigits pairs hex digits. In a plain dump, blanks and line ends do not count.
type xxdDigits struct {
	plain bool
	high  int // a digit that waits for its pair, or -1
	gap   int // the other characters in a row, where the end of a pair counts as one
}

func (x *xxdDigits) appendLine(data, line []byte) []byte {
	for _, c := range line {
		digit := strings.IndexByte(xxdHexDigits, c)
		if digit >= 16 {
			digit -= len("abcdef")
		}
		switch {
		case c == '\r' || x.plain && (c == ' ' || c == '\t'):
		case digit < 0:
			x.high = -1
			x.gap++
			if x.gap == xxdLastGap { // once past it, anything may come before the next digit
				return data
			}
		case x.high < 0:
			x.high, x.gap = digit, 0
		default:
			data = append(data, byte(x.high<<4|digit))
			x.high, x.gap = -1, 1
		}
	}
	return data
}

func (d *xxdDumper) moveTo(out io.Writer, offset int64) (err error) {
	gap := offset - d.offset
	d.offset = offset
	if file, ok := out.(io.Seeker); ok && gap != 0 {
		_, err = file.Seek(offset, io.SeekStart)
		return err
	} else if gap < 0 {
		return errors.New("Sorry, cannot seek backwards.")
	}
	for ; gap > 0 && err == nil; gap -= 4096 {
		_, err = out.Write(make([]byte, min(gap, 4096)))
	}
	return err
}
