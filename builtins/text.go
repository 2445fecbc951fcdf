package builtins

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

const textChunkSize = 128 << 10

var textChunks = sync.Pool{New: func() any { return new([textChunkSize]byte) }}

// textEachChunk hands use all of a stream, a read at a time. use may change the bytes.
func textEachChunk(in io.Reader, use func(chunk []byte)) error {
	buf := textChunks.Get().(*[textChunkSize]byte)
	defer textChunks.Put(buf)
	for {
		n, err := in.Read(buf[:])
		if n > 0 {
			use(buf[:n])
		}
		if err != nil {
			return textUnlessEOF(err)
		}
	}
}

func textUnlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func textCopy(out textWriter, in io.Reader) error {
	return textEachChunk(in, func(chunk []byte) { out.Write(chunk) })
}

// textAppendAll appends all of an input to data.
func textAppendAll(data []byte, in *command.Input) ([]byte, error) {
	err := textEachChunk(in, func(chunk []byte) {
		if len(chunk) > cap(data)-len(data) {
			// append grows by a quarter, which would copy a large input many times.
			room := len(data) + len(chunk)
			if len(chunk) == textChunkSize {
				_, size := in.Kind()
				room = max(room, int(size))
			}
			data = append(make([]byte, 0, len(data)+room+1), data...)
		}
		data = append(data, chunk...)
	})
	return data, err
}

// textReadFile returns all of a file operand.
func textReadFile(c *command.Call, name string) ([]byte, error) {
	in, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return textAppendAll(nil, in)
}

// textEachInput calls use on each file operand, and reports those that fail.
func textEachInput(c *command.Call, names []string, use func(in *command.Input) error) {
	for name, in := range c.Inputs(names, nil) {
		if err := use(in); err != nil {
			c.Errorf("%s: %s", name, command.Reason(err))
		}
	}
}

// textEachLine calls use on each line of each file operand. ended is false for a
// last line that lacks its delimiter.
func textEachLine(c *command.Call, names []string, delim byte, use func(line []byte, ended bool)) {
	reader := lines.NewReader(nil, delim)
	textEachInput(c, names, func(in *command.Input) error {
		reader.Reset(in)
		for line, ok := reader.Next(); ok; line, ok = reader.Next() {
			use(line, reader.Terminated())
		}
		return reader.Err()
	})
}

// A textWriter is stdout or a buffered file. Either deals with a failed write itself.
type textWriter interface {
	Write(p []byte) (int, error)
	WriteString(s string) (int, error)
	WriteByte(b byte) error
}

// textWriteTo lets write fill the named file, or stdout if the name is empty.
func textWriteTo(c *command.Call, name string, write func(out textWriter) error) error {
	if name == "" {
		return write(c.Stdout)
	}
	return textWriteFile(c, name, os.O_TRUNC, write)
}

// textWriteFile lets write fill a file; how is os.O_TRUNC or os.O_APPEND.
func textWriteFile(c *command.Call, name string, how int, write func(out textWriter) error) error {
	file, err := c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|how, 0o666)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 32<<10)
	return cmp.Or(write(out), out.Flush(), file.Close())
}

// textZeroFlag declares -z, and returns the line delimiter that it decides.
func textZeroFlag(flags *command.Flags) *byte {
	delim := byte('\n')
	flags.On("-z, --zero-terminated", "lines end in NUL, not newline", func() { delim = 0 })
	return &delim
}

// textOperands parses the flags and checks the number of operands.
func textOperands(flags *command.Flags, least, most int) ([]string, error) {
	operands, err := flags.Parse()
	switch {
	case err != nil:
		return nil, err
	case len(operands) > most:
		return nil, fmt.Errorf("extra operand ‘%s’", operands[most])
	case len(operands) >= least:
		return operands, nil
	case len(operands) == 0:
		return nil, errors.New("missing operand")
	}
	return nil, fmt.Errorf("missing operand after ‘%s’", operands[len(operands)-1])
}

// textOperand returns operand i, or fallback if there are not that many.
func textOperand(operands []string, i int, fallback string) string {
	if i < len(operands) {
		return operands[i]
	}
	return fallback
}

// textChoice returns the one of choices that value is the start of.
func textChoice(flag, value string, choices ...string) (string, error) {
	var found []string
	for _, choice := range choices {
		if choice == value {
			return choice, nil
		}
		if strings.HasPrefix(choice, value) {
			found = append(found, choice)
		}
	}
	if len(found) != 1 {
		return "", fmt.Errorf("invalid argument ‘%s’ for ‘%s’; use one of %s", value, flag, strings.Join(choices, ", "))
	}
	return found[0], nil
}

// textNamesFrom reads the NUL-ended file names of --files0-from.
func textNamesFrom(c *command.Call, list string, operands []string) ([]string, error) {
	if len(operands) > 0 {
		return nil, fmt.Errorf("extra operand '%s'\nfile operands cannot be combined with --files0-from", operands[0])
	}
	data, err := textReadFile(c, list)
	if err != nil {
		return nil, fmt.Errorf("cannot open '%s' for reading: %s", list, command.Reason(err))
	}
	if len(data) == 0 {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), nil
}

// textWriteNumber writes n, padded on the left with blanks to width.
func textWriteNumber(out textWriter, n int64, width int) {
	var digits [20]byte
	at := len(digits)
	for rest := n; at == len(digits) || rest > 0; rest /= 10 {
		at--
		digits[at] = byte('0' + rest%10)
	}
	textRepeat(out, ' ', width-(len(digits)-at))
	for _, digit := range digits[at:] {
		out.WriteByte(digit)
	}
}

func textRepeat(out textWriter, b byte, times int) {
	for range times {
		out.WriteByte(b)
	}
}

func textIsBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\n' }

// textCompareFolded compares bytes with ASCII letters taken as capitals.
func textCompareFolded(a, b []byte) int {
	upper := func(b byte) byte {
		if b >= 'a' && b <= 'z' {
			return b - 'a' + 'A'
		}
		return b
	}
	for i := range min(len(a), len(b)) {
		if order := cmp.Compare(upper(a[i]), upper(b[i])); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// textSave writes data to a file; how is os.O_TRUNC or os.O_APPEND.
func textSave(c *command.Call, name string, how int, data []byte) error {
	return textWriteFile(c, name, how, func(out textWriter) error { out.Write(data); return nil })
}

// textAppendTo returns a flag's setter that collects its values.
func textAppendTo(list *[]string) func(string) error {
	return func(value string) error { *list = append(*list, value); return nil }
}

// textShellQuote quotes a word if a shell would need that.
func textShellQuote(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\n\r!\"$&'()*;<=>?[\\^`|") && word[0] != '#' && word[0] != '~' {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
