package builtins

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var seqCommand = command.Command{
	Name:    "seq",
	Usage:   "[OPTION]... [FIRST [STEP]] LAST",
	Summary: "Print the numbers from FIRST to LAST, STEP apart; FIRST and STEP are 1 if left out.",
	Differences: []string{
		"Counting is exact at any size, where GNU seq rounds to about 19 digits.",
		"Only LAST may be infinite.",
	},
	Run: runSeq,
}

func runSeq(c *command.Call) error {
	var equalWidth bool
	var format *seqFormat
	separator := "\n"
	flags := c.Flags()
	flags.InOrder = true
	flags.IsOperand = func(arg string) bool { return arg[1] == '.' || '0' <= arg[1] && arg[1] <= '9' }
	flags.Func("-f, --format=FORMAT", "print with a printf format for one floating-point number", cmdline.Into(&format, parseSeqFormat))
	flags.String(&separator, "-s, --separator=STRING", "put STRING between the numbers instead of a newline")
	flags.Bool(&equalWidth, "-w, --equal-width", "pad with leading zeros to one width")
	operands := flags.Between(1, 3)
	numbers, err := parseSeqRange(operands)
	if err != nil {
		return err
	}
	switch {
	case format != nil && equalWidth:
		return errors.New("format string may not be specified when printing equal width strings")
	case format != nil:
		return numbers.print(c, separator, format.layout(numbers))
	case equalWidth:
		return numbers.print(c, separator, numbers.decimalLayout(numbers.width()))
	case numbers.isPlainCount():
		return seqCount(c, numbers.first.Int64(), numbers.last.Int64(), separator)
	}
	return numbers.print(c, separator, numbers.decimalLayout(0))
}

// A seqOperand is a number, with the shape that it was written in.
type seqOperand struct {
	value         *big.Rat // nil if infinite
	negative      bool
	whole, places int // columns before the point, and digits after it
}

var seqNumber = lazy.Regexp(`^-?(?:(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d{1,4}))?|0[xX][[:xdigit:].]+(?:[pP][-+]?\d{1,4})?)$`)

func parseSeqOperand(arg string) (seqOperand, error) {
	text := strings.TrimPrefix(strings.TrimLeft(arg, " \t\n"), "+")
	operand := seqOperand{negative: strings.HasPrefix(text, "-"), whole: len(text)}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		operand.value = new(big.Rat).SetInt64(n)
		return operand, nil
	}
	switch strings.ToLower(strings.TrimPrefix(text, "-")) {
	case "inf", "infinity":
		return operand, nil
	case "nan":
		return operand, fmt.Errorf("invalid ‘not-a-number’ argument: ‘%s’", arg)
	}
	parts := seqNumber().FindStringSubmatch(text)
	if parts != nil {
		operand.value, _ = new(big.Rat).SetString(text)
	}
	if operand.value == nil {
		return operand, fmt.Errorf("invalid floating point argument: ‘%s’", arg)
	}
	exponent, _ := strconv.Atoi(parts[3])
	exactPlaces, _ := operand.value.FloatPrec()
	operand.places = max(len(parts[2])-exponent, exactPlaces)
	operand.whole = max(len(parts[1])+exponent, 1)
	if operand.negative {
		operand.whole++
	}
	return operand, nil
}

// A seqRange counts in units of its last decimal place.
type seqRange struct {
	first, step, last *big.Int // last is nil if there is no end
	unit              *big.Int // 10 to the power of places
	whole, places     int
	negativeZero      bool
}

func parseSeqRange(args []string) (*seqRange, error) {
	switch len(args) {
	case 1:
		args = []string{"1", "1", args[0]}
	case 2:
		args = []string{args[0], "1", args[1]}
	}
	var operands [3]seqOperand
	for i, arg := range args {
		var err error
		if operands[i], err = parseSeqOperand(arg); err != nil {
			return nil, err
		}
	}
	first, step, last := operands[0], operands[1], operands[2]
	if first.value == nil || step.value == nil {
		return nil, command.Unsupported("an infinite FIRST or STEP", "give a number")
	}
	if step.value.Sign() == 0 {
		return nil, fmt.Errorf("invalid Zero increment value: ‘%s’", args[1])
	}
	return newSeqRange(first, step, last), nil
}

func newSeqRange(first, step, last seqOperand) *seqRange {
	r := &seqRange{whole: max(first.whole, last.whole), places: max(first.places, step.places)}
	r.unit = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(r.places)), nil)
	r.negativeZero = first.negative && first.value.Sign() == 0
	inUnits := func(x *big.Rat) *big.Int {
		n, remainder := new(big.Int).DivMod(new(big.Int).Mul(x.Num(), r.unit), x.Denom(), new(big.Int))
		if step.negative && remainder.Sign() != 0 {
			n.Add(n, big.NewInt(1))
		}
		return n
	}
	r.first, r.step = inUnits(first.value), inUnits(step.value)
	switch {
	case last.value != nil:
		r.last = inUnits(last.value)
	case last.negative != step.negative:
		r.last = new(big.Int).Sub(r.first, r.step)
	}
	return r
}

func (r *seqRange) width() int { return r.whole + r.places + min(r.places, 1) }

func (r *seqRange) isPlainCount() bool {
	return r.places == 0 && !r.negativeZero && r.last != nil && r.last.IsInt64() &&
		r.first.IsInt64() && r.first.Sign() >= 0 && r.step.IsInt64() && r.step.Int64() == 1
}

// A seqLayout appends the number n, which is the index-th of its range.
type seqLayout func(dst []byte, n *big.Int, index int64) []byte

const seqChunk = 32 << 10

func (r *seqRange) print(c *command.Call, separator string, layout seqLayout) error {
	var buf []byte
	var index int64
	for n := new(big.Int).Set(r.first); r.last == nil || n.Cmp(r.last) != r.step.Sign(); n.Add(n, r.step) {
		if index > 0 {
			buf = append(buf, separator...)
		}
		buf = layout(buf, n, index)
		index++
		if len(buf) >= seqChunk {
			if err := c.Ctx.Err(); err != nil {
				return err
			}
			c.Stdout.Write(buf)
			buf = buf[:0]
		}
	}
	if index > 0 {
		c.Stdout.Write(append(buf, '\n'))
	}
	return nil
}

func (r *seqRange) decimalLayout(width int) seqLayout {
	var digits []byte
	return func(dst []byte, n *big.Int, index int64) []byte {
		if n.IsInt64() {
			digits = strconv.AppendInt(digits[:0], n.Int64(), 10)
		} else {
			digits = n.Append(digits[:0], 10)
		}
		unsigned, negative := bytes.CutPrefix(digits, []byte("-"))
		wanted := width - min(r.places, 1)
		if negative || index == 0 && r.negativeZero {
			dst = append(dst, '-')
			wanted--
		}
		for range max(wanted, r.places+1) - len(unsigned) {
			dst = append(dst, '0')
		}
		dst = append(dst, unsigned...)
		if r.places > 0 {
			point := len(dst) - r.places
			dst = append(dst[:point+1], dst[point:]...)
			dst[point] = '.'
		}
		return dst
	}
}

// seqCount counts up by one, on the digits themselves.
func seqCount(c *command.Call, first, last int64, separator string) error {
	if first > last {
		return nil
	}
	item := append(strconv.AppendInt(nil, first, 10), separator...)
	for left := last - first; left > 0; left-- {
		if left%seqChunk == 0 && c.Ctx.Err() != nil {
			return c.Ctx.Err()
		}
		c.Stdout.Write(item)
		at := len(item) - len(separator) - 1
		for ; at >= 0 && item[at] == '9'; at-- {
			item[at] = '0'
		}
		if at >= 0 {
			item[at]++
		} else {
			item = append([]byte{'1'}, item...)
		}
	}
	c.Stdout.Write(append(item[:len(item)-len(separator)], '\n'))
	return nil
}

type seqFormat struct{ cformat.Single }

func parseSeqFormat(text string) (*seqFormat, error) {
	f, err := cformat.ParseSingle(text)
	switch {
	case err != nil:
		return nil, err
	case f.Verb == 0:
		return nil, fmt.Errorf("format ‘%s’ ends in %%", text)
	case strings.IndexByte("efgaEFGA", f.Verb) < 0:
		return nil, fmt.Errorf("format ‘%s’ has unknown %%%c directive", text, f.Verb)
	}
	return &seqFormat{f}, nil
}

// layout works fractions out in x86's long double, so that halves round as in GNU seq.
func (f *seqFormat) layout(r *seqRange) seqLayout {
	long := func() *big.Float { return new(big.Float).SetPrec(cformat.LongDoubleBits) }
	first := long().SetRat(new(big.Rat).SetFrac(r.first, r.unit))
	step := long().SetRat(new(big.Rat).SetFrac(r.step, r.unit))
	return func(dst []byte, n *big.Int, index int64) []byte {
		dst = append(dst, f.Before...)
		switch {
		case index == 0 && r.negativeZero:
			dst = f.AppendFloat(dst, math.Copysign(0, -1))
		case r.places == 0 && n.BitLen() <= 53 && f.Verb|0x20 != 'a':
			dst = f.AppendFloat(dst, float64(n.Int64()))
		default:
			x := long().SetInt64(index)
			dst = f.AppendBig(dst, x.Add(first, x.Mul(x, step)))
		}
		return append(dst, f.After...)
	}
}
