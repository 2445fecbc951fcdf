package search

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// ReadLines returns the lines of a file of patterns.
func ReadLines(c *command.Call, name string) ([]string, error) {
	lines, err := textio.ReadRecords(c, name, "\n")
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, command.Reason(err))
	}
	return lines, nil
}

// InCLocale reports whether the environment asks for bytes in place of UTF-8.
func InCLocale(c *command.Call) bool {
	for _, name := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if value, _ := c.Shell.LookupEnv(name); value != "" {
			return value == "C" || value == "POSIX"
		}
	}
	return false
}

// TooCostly is the error for a search that gave up, which must never read as "no matches".
func TooCostly(name string) error {
	return command.Unsupported(name+": this much backtracking", "simplify the pattern's nested repeats")
}

// When says whether a part of the output, such as the file's name, is printed.
type When int

// Auto leaves it to the number of inputs and the other flags.
const (
	Auto When = iota
	Always
	Never
)

// ContextFlag returns the setter of -A, -B or -C.
func ContextFlag(lines *int) func(string) error {
	return func(text string) (err error) {
		*lines, err = strconv.Atoi(strings.TrimSpace(text))
		if *lines < 0 || err != nil && !errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s: invalid context length argument", text)
		}
		return nil
	}
}
