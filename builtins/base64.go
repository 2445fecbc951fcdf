package builtins

import (
	"encoding/base32"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

var (
	base64Command = baseCodec{base64.StdEncoding.AppendEncode, baseLetters + "abcdefghijklmnopqrstuvwxyz0123456789+/", 6, 4}.command("base64")
	base32Command = baseCodec{base32.StdEncoding.AppendEncode, baseLetters + "234567", 5, 8}.command("base32")
)

const baseLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// A baseCodec writes bytes as groups of digits of so many bits each.
type baseCodec struct {
	encode      func(dst, src []byte) []byte
	alphabet    string
	bits, group int
}

func (b baseCodec) command(name string) command.Command {
	return command.Command{
		Name:    name,
		Usage:   "[OPTION]... [FILE]",
		Summary: "Encode data as " + name + ", or decode it.",
		Run:     b.run,
	}
}

func (b baseCodec) run(c *command.Call) (err error) {
	var decode, lenient bool
	wrap := 76
	f := c.Flags()
	f.Bool(&decode, "-d, --decode", "decode")
	f.Bool(&lenient, "-i, --ignore-garbage", "when decoding, skip what is not in the alphabet")
	f.Int(&wrap, "-w, --wrap=COLS", "break lines at COLS (76); 0 writes no newline at all")
	for _, in := range c.Inputs(f.Between(0, 1), nil) {
		if decode {
			d := newBaseDecoder(b, c.Stdout, lenient)
			_, err = io.Copy(d, in)
			if err == nil && d.digits+d.padding > 0 {
				err = errBaseInput
			}
		} else {
			err = b.encodeAll(c.Stdout, in, wrap)
		}
	}
	return err
}

func (b baseCodec) encodeAll(out *command.Output, in io.Reader, wrap int) error {
	block := make([]byte, 15<<10) // whole groups in either base
	var text []byte
	for column := 0; ; {
		n, err := io.ReadFull(in, block)
		text = b.encode(text[:0], block[:n])
		rest := text
		for ; wrap > 0 && column+len(rest) >= wrap; column = 0 {
			out.Write(rest[:wrap-column])
			out.WriteByte('\n')
			rest = rest[wrap-column:]
		}
		out.Write(rest)
		column += len(rest)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			if wrap > 0 && column > 0 {
				out.WriteByte('\n')
			}
			return nil
		} else if err != nil {
			return err
		}
	}
}

var errBaseInput = errors.New("invalid input")

// A baseDecoder writes each byte as soon as it has its bits, so that, as with the
// GNU tools, input without its padding is decoded in full before it is refused.
type baseDecoder struct {
	baseCodec
	out     *command.Output
	lenient bool
	values  [256]int8

	digits, padding int // in this group
	held            uint
}

func newBaseDecoder(b baseCodec, out *command.Output, lenient bool) *baseDecoder {
	d := &baseDecoder{baseCodec: b, out: out, lenient: lenient}
	for c := range d.values {
		d.values[c] = int8(strings.IndexByte(b.alphabet, byte(c)))
	}
	return d
}

func (d *baseDecoder) Write(text []byte) (int, error) {
	for i, c := range text {
		switch value := d.values[c]; {
		case value >= 0 && d.padding == 0:
			d.held = d.held<<d.bits | uint(value)
			d.digits++
			if spare := d.digits * d.bits % 8; spare < d.bits {
				d.out.WriteByte(byte(d.held >> spare))
			}
		case c == '=' && d.digits > 0 && d.digits*d.bits%8 < d.bits:
			d.padding++
		case c != '\n' && (!d.lenient || c == '=' || value >= 0):
			return i, errBaseInput
		}
		if d.digits+d.padding == d.group {
			d.digits, d.padding = 0, 0
		}
	}
	return len(text), nil
}
