package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/shell/command"
)

var numfmtCommand = command.Command{
	Name:        "numfmt",
	Usage:       "[OPTION]... [NUMBER]...",
	Summary:     "Convert numbers to or from forms such as 1.5K, from the operands or from stdin.",
	Help:        "UNIT is none, si (K is 1000), iec (K is 1024), iec-i (Ki is 1024) or, for --from, auto.",
	Differences: []string{"Arithmetic is exact at any size, where GNU numfmt rounds to about 19 digits."},
	Run:         runNumfmt,
}

type numfmt struct {
	from, to, round, invalid string
	fromUnit, toUnit         int64
	delimiter, suffix        string
	fields                   []cutRange
	header, padding          int
	lineEnd                  byte

	before, after    string // the number, in --format
	zeroWidth        int
	places           int // negative if --format gives none
	sawInvalidNumber bool
}

func (n *numfmt) declare(flags *command.Flags) {
	choice := func(target *string, spec, help string, choices ...string) {
		flags.Func(spec, help, cmdline.Choose(target, spec[:strings.Index(spec, "=")], "", choices...))
	}
	unit := func(target *int64, spec, help string) {
		flags.Func(spec, help, func(value string) (err error) {
			*target, err = size.Parse(value + numfmtUnitEnding(value))
			if err != nil || *target == 0 {
				return fmt.Errorf("invalid unit size: ‘%s’", value)
			}
			return nil
		})
	}
	choice(&n.from, "--from=UNIT", "read suffixes of this kind", "none", "auto", "si", "iec", "iec-i")
	choice(&n.to, "--to=UNIT", "write suffixes of this kind", "none", "si", "iec", "iec-i")
	choice(&n.round, "--round=METHOD", "from-zero (the default), towards-zero, up, down or nearest", "up", "down", "from-zero", "towards-zero", "nearest")
	choice(&n.invalid, "--invalid=MODE", "on a bad number: abort (the default), fail, warn or ignore", "abort", "fail", "warn", "ignore")
	unit(&n.fromUnit, "--from-unit=N", "input counts in units of N")
	unit(&n.toUnit, "--to-unit=N", "output counts in units of N")
	flags.String(&n.delimiter, "-d, --delimiter=X", "fields end at X instead of blanks")
	flags.String(&n.suffix, "--suffix=SUFFIX", "add SUFFIX to output, and allow it in input")
	flags.Func("--field=FIELDS", "convert these fields, such as 2,4-6, instead of the first", n.parseFields)
	flags.Func("--format=FORMAT", "print with a printf format that has one %f", n.parseFormat)
	flags.Func("--header[=N]", "pass the first N lines, or one, through", func(value string) (err error) {
		n.header, err = strconv.Atoi(cmp.Or(value, "1"))
		if err != nil || n.header < 1 {
			return fmt.Errorf("invalid header value ‘%s’", value)
		}
		return nil
	})
	flags.Func("--padding=N", "pad to N columns, on the right if N is negative", func(value string) (err error) {
		n.padding, err = strconv.Atoi(value)
		if err != nil || n.padding == 0 {
			return fmt.Errorf("invalid padding value ‘%s’", value)
		}
		return nil
	})
	flags.On("-z, --zero-terminated", "lines end in NUL", func() { n.lineEnd = 0 })
	flags.Accept("--grouping", "the locale does not group digits")
	flags.Accept("--debug", "there are no further warnings")
}

// numfmtUnitEnding completes K or Ki, which here mean what KB and KiB do elsewhere.
func numfmtUnitEnding(value string) string {
	if strings.TrimLeft(value, "0123456789") == "" {
		return ""
	}
	return "B"
}

func (n *numfmt) parseFields(list string) (err error) {
	if list == "-" {
		list = "1-"
	}
	n.fields, err = cutParseList(list, true)
	return err
}

func (n *numfmt) parseFormat(text string) error {
	spec, err := cformat.ParseSingle(text)
	if err != nil {
		return err
	}
	if spec.Verb != 'f' || spec.Plus || spec.Alternate {
		return fmt.Errorf("invalid format ‘%s’, directive must be %%[0]['][-][N][.][N]f", text)
	}
	n.before, n.after, n.places = spec.Before, spec.After, spec.Precision
	switch {
	case spec.Width == 0:
	case spec.Left:
		n.padding = -spec.Width
	case spec.Zero:
		n.zeroWidth = spec.Width
	default:
		n.padding = spec.Width
	}
	return nil
}

func runNumfmt(c *command.Call) error {
	n := numfmt{from: "none", to: "none", round: "from-zero", invalid: "abort", fromUnit: 1, toUnit: 1, places: -1, lineEnd: '\n'}
	flags := c.Flags()
	n.declare(flags)
	operands := flags.Operands()
	if len(n.delimiter) > 1 {
		return errors.New("the delimiter must be a single character")
	}
	if n.fields == nil {
		n.fields = []cutRange{{0, 1}}
	}
	for i := 0; i < len(operands) && !n.aborted(); i++ {
		n.convertLine(c, operands[i], true)
	}
	if len(operands) == 0 {
		if err := n.convertStdin(c); err != nil {
			return err
		}
	}
	if n.sawInvalidNumber && (n.invalid == "abort" || n.invalid == "fail") {
		return command.Exit(2)
	}
	return nil
}

func (n *numfmt) aborted() bool { return n.sawInvalidNumber && n.invalid == "abort" }

func (n *numfmt) convertStdin(c *command.Call) error {
	reader := lines.NewReader(c.Stdin, n.lineEnd)
	for line, ok := reader.Next(); ok && !n.aborted(); line, ok = reader.Next() {
		n.header--
		if n.header < 0 {
			n.convertLine(c, string(line), reader.Terminated())
			continue
		}
		c.Stdout.Write(line)
		if reader.Terminated() {
			c.Stdout.WriteByte(n.lineEnd)
		}
	}
	return reader.Err()
}

func (n *numfmt) convertLine(c *command.Call, line string, terminated bool) {
	for index, more := 1, true; more; index++ {
		var field string
		field, line, more = n.cutField(line)
		if n.selects(index) {
			field = n.convertOrKeep(c, field, index)
		}
		if n.aborted() {
			return
		}
		c.Stdout.WriteString(field)
		if more {
			c.Stdout.WriteString(cmp.Or(n.delimiter, " "))
		}
	}
	if terminated {
		c.Stdout.WriteByte(n.lineEnd)
	}
}

func (n *numfmt) convertOrKeep(c *command.Call, field string, index int) string {
	converted, err := n.convert(field, index)
	if err == nil {
		return converted
	}
	n.sawInvalidNumber = true
	if n.invalid != "ignore" {
		c.Warnf("%s", err)
	}
	return field
}

func (n *numfmt) selects(field int) bool {
	return slices.ContainsFunc(n.fields, func(r cutRange) bool { return r.start < field && field <= r.end })
}

// cutField leaves all the blanks before a field with it, but for the one that ended the last.
func (n *numfmt) cutField(line string) (field, rest string, more bool) {
	if n.delimiter != "" {
		return strings.Cut(line, n.delimiter)
	}
	word := strings.TrimLeft(line, " \t\n")
	if end := strings.IndexAny(word, " \t\n"); end >= 0 {
		return line[:len(line)-len(word)+end], word[end+1:], true
	}
	return line, "", false
}

func (n *numfmt) convert(field string, index int) (string, error) {
	field = strings.TrimSuffix(field, n.suffix)
	word := strings.TrimLeft(field, " \t")
	value, places, err := n.parseNumber(word)
	if err != nil {
		return "", err
	}
	value.Mul(value, big.NewRat(n.fromUnit, n.toUnit))
	text, err := n.formatNumber(value, places)
	padding := n.padding
	if padding == 0 && n.delimiter == "" && (index > 1 || word != field) {
		padding = len(field)
	}
	spec := cformat.Spec{Left: padding < 0, Width: max(padding, -padding), Precision: -1}
	return string(spec.AppendText([]byte(n.before), text+n.suffix)) + n.after, err
}

const numfmtSuffixes = "KMGTPEZY"

func numfmtPower(base int64, exponent int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(exponent)), nil))
}

func (n *numfmt) parseNumber(word string) (value *big.Rat, places int, err error) {
	suffix := strings.TrimLeft(strings.TrimPrefix(word, "-"), "0123456789.")
	digits := word[:len(word)-len(suffix)]
	value, ok := new(big.Rat).SetString(digits)
	if !ok || strings.HasSuffix(digits, ".") {
		return nil, 0, fmt.Errorf("invalid number: ‘%s’", word)
	}
	suffix = strings.TrimLeft(suffix, " \t")
	if suffix == "" && n.from != "iec-i" {
		_, fraction, _ := strings.Cut(digits, ".")
		return value, len(fraction), nil
	}
	letter, binary := strings.CutSuffix(suffix, "i")
	power := strings.Index(numfmtSuffixes, letter) + 1
	switch {
	case n.from == "iec-i" && !binary:
		return nil, 0, fmt.Errorf("missing 'i' suffix in input: ‘%s’ (e.g Ki/Mi/Gi)", word)
	case len(letter) != 1 || power == 0 || binary && (n.from == "si" || n.from == "iec"):
		return nil, 0, fmt.Errorf("invalid suffix in input: ‘%s’", word)
	case n.from == "none":
		return nil, 0, fmt.Errorf("rejecting suffix in input: ‘%s’ (consider using --from)", word)
	case binary || n.from == "iec":
		return value.Mul(value, numfmtPower(1024, power)), 0, nil
	}
	return value.Mul(value, numfmtPower(1000, power)), 0, nil
}

func (n *numfmt) formatNumber(value *big.Rat, places int) (string, error) {
	if n.places >= 0 {
		places = n.places
	}
	if n.to == "none" {
		return n.decimal(n.rounded(value, places), places), nil
	}
	base, power := big.NewRat(1024, 1), 0
	if n.to == "si" {
		base.SetInt64(1000)
	}
	below := func(limit *big.Rat) bool { return new(big.Rat).Abs(value).Cmp(limit) < 0 }
	scaleDown := func() {
		for ; !below(base); power++ {
			value.Quo(value, base)
		}
	}
	scaleDown()
	ten, kept := big.NewRat(10, 1), min(3*power, n.places)
	if n.places < 0 && below(ten) {
		kept = 1
	}
	value = n.rounded(value, max(kept, 0))
	scaleDown()
	places = max(n.places, 0)
	if n.places < 0 && power > 0 && below(ten) {
		places = 1
	}
	switch text := n.decimal(value, places); {
	case power > len(numfmtSuffixes):
		return "", errors.New("value too large to be printed (cannot handle values > 999Y)")
	case power == 0:
		return text, nil
	case n.to == "iec-i":
		return text + numfmtSuffixes[power-1:power] + "i", nil
	default:
		return text + numfmtSuffixes[power-1:power], nil
	}
}

func (n *numfmt) decimal(value *big.Rat, places int) string {
	spec := cformat.Spec{Zero: true, Width: n.zeroWidth, Precision: places, Verb: 'f'}
	bits := uint(value.Num().BitLen() + 4*places + 64)
	return string(spec.AppendBig(nil, new(big.Float).SetPrec(bits).SetRat(value)))
}

func (n *numfmt) rounded(value *big.Rat, places int) *big.Rat {
	unit := numfmtPower(10, places)
	scaled := new(big.Rat).Mul(value, unit)
	units, rest := new(big.Int).QuoRem(scaled.Num(), scaled.Denom(), new(big.Int))
	sign := rest.Sign()
	if n.round == "from-zero" || n.round == "up" && sign > 0 || n.round == "down" && sign < 0 ||
		n.round == "nearest" && rest.Lsh(rest, 1).CmpAbs(scaled.Denom()) >= 0 {
		units.Add(units, big.NewInt(int64(sign)))
	}
	return scaled.Quo(scaled.SetInt(units), unit)
}
