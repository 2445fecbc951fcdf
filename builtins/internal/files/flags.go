package files

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/shell/command"
)

// ErrMissingOperand is the error of a command that was given nothing to work on.
var ErrMissingOperand = errors.New("missing operand")

// InvalidArgument is the error for a word that a flag does not know.
func InvalidArgument(word, flag string) error {
	return fmt.Errorf("invalid argument ‘%s’ for ‘%s’", word, flag)
}

// OneOf returns a flag's setter that takes one of some words.
func OneOf(value *string, flag string, words ...string) func(string) error {
	return func(word string) error {
		*value = word
		if !slices.Contains(words, word) {
			return InvalidArgument(word, flag)
		}
		return nil
	}
}

// ByWord returns a flag's setter that takes what a word stands for.
func ByWord[T any](value *T, flag string, meanings map[string]T) func(string) error {
	return func(word string) error {
		meaning, known := meanings[word]
		if !known {
			return InvalidArgument(word, flag)
		}
		*value = meaning
		return nil
	}
}

// AppendLines returns a flag's setter that adds the lines of a file to a list.
func AppendLines(c *command.Call, list *[]string) func(string) error {
	return func(name string) error {
		more, err := ReadNames(c, name, '\n')
		*list = append(*list, more...)
		return err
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
