package builtins

import (
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/awk"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var awkCommand = command.Command{
	Name:    "awk",
	Usage:   "[OPTION]... PROGRAM [FILE | NAME=VALUE]...",
	Summary: "Run an awk program on each line of input: POSIX awk with the common extensions of gawk 5.2.",
	Help: `Extensions: gensub, match with an array, patsplit, asort, asorti, PROCINFO["sorted_in"],
arrays of arrays, strftime, mktime, systime, strtonum, bitwise functions, typeof, IGNORECASE,
FPAT, FIELDWIDTHS, a regular expression as RS, RT, BEGINFILE, ENDFILE, switch and @f().
system, getline and print run their commands in this shell.`,
	Differences: []string{
		"for (k in a) follows gawk's order, but may not after deletions from a large array.",
		"An integer k from for (k in a) always compares with a number as a number; in gawk it does so only until its first use as text.",
		"rand gives other numbers than gawk for the same seed.",
		"sin, cos, exp, log and fractional powers may differ in the 16th digit.",
		"--csv works as in gawk 5.3, and mawk and nawk behave as gawk.",
		"|&, @include, @load, @namespace, SYMTAB, FUNCTAB and PROCINFO's NONFATAL, READ_TIMEOUT and RETRY are refused, and PROCINFO has no process ids.",
		"mkbool, the functions that translate messages, and gawk's library files other than inplace do not exist.",
		"For a command that a signal ends, system and close give 128 plus the signal, not 256 plus it.",
		"sub and gsub that find no match in a field past the last, and a getline into one that reads nothing, leave NF as it is.",
		"After an empty match, gsub moves on by a character and not by a byte.",
		"length(a) of an unused a lets it become an array later, where gawk makes it a scalar.",
		"Warnings about dubious programs are not printed.",
	},
	FailStatus: awk.FatalStatus,
	Run:        runAwk,
}

func awkAlias(name string) command.Command {
	return command.Command{
		Name: name, Usage: awkCommand.Usage, Summary: "The same as awk.", Help: awkCommand.Help,
		FailStatus: awk.FatalStatus, Run: runAwk,
	}
}

func runAwk(c *command.Call) error {
	config := awk.Config{Origin: "cmd. line", Bytes: search.InCLocale(c)}
	var sources []string
	flags := c.Flags()
	flags.InOrder = true
	flags.Each("-F, --field-separator=FS", "split fields at FS", func(fs string) { config.Assignments = append(config.Assignments, "FS="+fs) })
	flags.List(&config.Assignments, "-v, --assign=NAME=VALUE", "set a variable before BEGIN")
	flags.Func("-f, --file=FILE", "read the program from FILE", func(name string) error {
		text, err := awkReadSource(c, name)
		config.Origin, sources = name, append(sources, text)
		return err
	})
	flags.List(&sources, "-e, --source=TEXT", "add TEXT to the program")
	var libraries string
	flags.Func("-i, --include=FILE", "add a library; -i inplace replaces each file with what is printed for it", func(name string) error {
		if strings.TrimSuffix(name, ".awk") == "inplace" {
			config.InPlace = true
			return nil
		}
		text, err := awkReadSource(c, name)
		libraries += text + "\n"
		return err
	})
	flags.Bool(&config.CSV, "-k, --csv", "read records and fields as CSV, with quotes")
	flags.Bool(&config.Bytes, "-b, --characters-as-bytes", "count bytes, not characters")
	flags.Accept("-r, --re-interval", "{n,m} always works")
	flags.Accept("-O, --optimize", "changes nothing")
	flags.Refuse("-M, --bignum", "use bc for big numbers")
	flags.Refuse("-n, --non-decimal-data", "call strtonum on the field")
	flags.Refuse("-P, --posix, -c, --traditional, -S, --sandbox, -L, --lint", "leave it out")
	flags.Refuse("-l, --load, -E, --exec, -W", "give the program with -f, and options by their own names")
	operands := flags.Operands()
	if sources == nil {
		if len(operands) == 0 {
			return errors.New("missing program; try 'awk --help'")
		}
		sources, operands = operands[:1], operands[1:]
	}
	config.Source, config.Operands = libraries+strings.Join(sources, "\n"), operands
	return awk.Run(c, config)
}

func awkReadSource(c *command.Call, name string) (string, error) {
	text, err := textio.ReadFile(c, name)
	if err != nil {
		return "", fmt.Errorf("fatal: cannot open source file `%s' for reading: %s", name, command.Reason(err))
	}
	return string(text), nil
}
