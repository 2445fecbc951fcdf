// Package cmdline holds the flags and the checks of operands that many commands share.
package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// ZeroFlag declares -z, and returns the line delimiter that it decides.
func ZeroFlag(flags *command.Flags) *byte {
	delim := byte('\n')
	flags.On("-z, --zero-terminated", "lines end in NUL, not newline", func() { delim = 0 })
	return &delim
}

// Into returns a flag's setter that stores what parse makes of the value.
func Into[T any](p *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*p, err = parse(text)
		return err
	}
}

// Operand returns operand i, or fallback if there are not that many.
func Operand(operands []string, i int, fallback string) string {
	if i < len(operands) {
		return operands[i]
	}
	return fallback
}

// Choice returns the one of choices that value is the start of.
func Choice(flag, value string, choices ...string) (string, error) {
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

// NamesFrom reads the NUL-ended file names of --files0-from.
func NamesFrom(c *command.Call, list string, operands []string) ([]string, error) {
	if len(operands) > 0 {
		return nil, fmt.Errorf("extra operand '%s'\nfile operands cannot be combined with --files0-from", operands[0])
	}
	names, err := textio.ReadRecords(c, list, "\x00")
	if err != nil {
		return nil, fmt.Errorf("cannot open '%s' for reading: %s", list, command.Reason(err))
	}
	return names, nil
}

// Choose returns a flag's setter that stores a [Choice]. A value that is left out is usual.
func Choose(p *string, flag, usual string, choices ...string) func(string) error {
	return Into(p, func(value string) (string, error) { return Choice(flag, cmp.Or(value, usual), choices...) })
}

// SameInput reports whether two operands name one input, which may be a stream that cannot be read twice.
func SameInput(a, b string) bool {
	isStdin := func(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }
	return a == b || isStdin(a) && isStdin(b)
}

// RefuseOldForm returns a [command.Flags.OnOperand] for operands that GNU's tool takes for an old
// spelling of a flag. After "--" they are files.
func RefuseOldForm(c *command.Call, form func() *regexp.Regexp, instead string) func(string) error {
	return func(operand string) error {
		end := slices.Index(c.Args, "--")
		if !strings.HasPrefix(operand, "+") || end >= 0 && slices.Contains(c.Args[end:], operand) || !form().MatchString(operand) {
			return nil
		}
		return command.Unsupported("the old form "+operand, instead+", or ./"+operand+" for a file")
	}
}

// SideBySide opens operands whose lines are read in step, and calls use with them. Those that are "-" share one reader.
func SideBySide(c *command.Call, names []string, delim byte, use func([]*lines.Reader) error) error {
	stdin := lines.NewReader(c.Stdin, delim)
	readers := slices.Repeat([]*lines.Reader{stdin}, len(names))
	for i, name := range names {
		if name == "-" {
			continue
		}
		in, err := c.Open(name)
		if err != nil {
			return err
		}
		defer in.Close()
		readers[i] = lines.NewReader(in, delim)
	}
	return use(readers)
}

// Tab reads the value of -t for sort and join: a byte, or \0.
func Tab(text string) (string, error) {
	if text == `\0` {
		return "\x00", nil
	}
	if len(text) > 1 {
		return "", fmt.Errorf("multi-character tab ‘%s’", strings.ReplaceAll(text, `\`, `\\`))
	}
	return text, nil
}

// Forever is the longest [Duration]. Two of them can be added.
const Forever = 100 * 365 * 24 * time.Hour

// Duration reads a time such as 0.5, 2m or infinity.
func Duration(text string) (time.Duration, error) {
	number, unit := strings.TrimLeft(text, " \t\n"), 1.0
	if last := len(number) - 1; last > 0 {
		if i := strings.IndexByte("smhd", number[last]); i >= 0 {
			number, unit = number[:last], [...]float64{1, 60, 3600, 86400}[i]
		}
	}
	n, err := strconv.ParseFloat(number, 64)
	if errors.Is(err, strconv.ErrSyntax) || n < 0 || math.IsNaN(n) || strings.Contains(number, "_") {
		return 0, fmt.Errorf("invalid time interval ‘%s’", text)
	}
	return time.Duration(math.Ceil(min(n*unit, Forever.Seconds()) * float64(time.Second))), nil
}
