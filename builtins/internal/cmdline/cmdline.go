// Package cmdline holds the flags and the checks of operands that many commands share.
package cmdline

import (
	"errors"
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

// Operands parses the flags and checks the number of operands.
func Operands(flags *command.Flags, least, most int) ([]string, error) {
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
	data, err := textio.ReadFile(c, list)
	if err != nil {
		return nil, fmt.Errorf("cannot open '%s' for reading: %s", list, command.Reason(err))
	}
	if len(data) == 0 {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), nil
}

// AppendTo returns a flag's setter that collects its values.
func AppendTo(list *[]string) func(string) error {
	return func(value string) error { *list = append(*list, value); return nil }
}

// SameInput reports whether two operands name one input, which may be a stream that cannot be read twice.
func SameInput(a, b string) bool {
	isStdin := func(name string) bool { return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0" }
	return a == b || isStdin(a) && isStdin(b)
}
