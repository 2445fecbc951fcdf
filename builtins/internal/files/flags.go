package files

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/shell/command"
)

// ErrMissingOperand is the error of a command that was given nothing to work on.
var ErrMissingOperand = errors.New("missing operand")

// Operands is Parse for a command that needs at least one operand.
func Operands(f *command.Flags) ([]string, error) {
	operands, err := f.Parse()
	if err == nil && len(operands) == 0 {
		err = ErrMissingOperand
	}
	return operands, err
}

// InvalidArgument is the error for a word that a flag does not know.
func InvalidArgument(word, flag string) error {
	return fmt.Errorf("invalid argument ‘%s’ for ‘%s’", word, flag)
}

// OneOf returns a flag's setter that takes one of some words.
func OneOf(value *string, flag string, words ...string) func(string) error {
	return func(word string) error {
		if *value = word; !slices.Contains(words, word) {
			return InvalidArgument(word, flag)
		}
		return nil
	}
}

// LineEnd adds a flag that ends lines with NUL, and returns where the choice will be.
func LineEnd(f *command.Flags, spec string) *string {
	end := "\n"
	f.On(spec, "end each line with NUL", func() { end = "\x00" })
	return &end
}

// CommandLineBytes is where GNU's xargs and find split a long list of arguments.
const CommandLineBytes = 128 << 10
