// Package cmdline holds the flags and the checks of operands that many commands share.
package cmdline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// ZeroFlag declares -z, and returns the line delimiter that it decides.
func ZeroFlag(flags *command.Flags) *byte {
	delim := byte('\n')
	flags.On("-z, --zero-terminated", "lines end in NUL, not newline", func() { delim = 0 })
	return &delim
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
	return func(value string) (err error) {
		*p, err = Choice(flag, cmp.Or(value, usual), choices...)
		return err
	}
}

// SameInput reports whether two operands name one input, which may be a stream that cannot be read twice.
func SameInput(a, b string) bool {
	isStdin := func(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }
	return a == b || isStdin(a) && isStdin(b)
}
