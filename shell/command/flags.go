package command

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"
)

// Flags parses a command's arguments as GNU getopt_long does: short flags
// combine, values may be attached, long names may be shortened, flags may follow
// operands, and "--" ends them. It answers --help itself.
//
// A flag is declared by its spellings as help shows them:
//
//	"-q, --quiet, --silent"       no value
//	"-n, --lines=NUM" or "-n NUM" a value
//	"-i, --in-place[=SUFFIX]"     a value only if it is attached
//	"--arg NAME VALUE"            two values
//	"-NUM"                        digits, as in head -5
type Flags struct {
	// InOrder makes the first operand end the flags, for commands that run others.
	InOrder bool

	// IsOperand, if set, is asked about each argument that looks like a flag, so
	// that seq can take -1 and chmod -x.
	IsOperand func(arg string) bool
	// OnOperand, if set, takes each operand in its turn, for commands in which what
	// an operand means depends on the flags before it.
	OnOperand func(arg string) error

	call  *Call
	flags []flag
}

type flag struct {
	spec, help string
	refused    bool
	target     any // *bool, *string, *int, func(), func(string), func(string) error, func(a, b string) error or nil
}

// Flags returns an empty set of flags for the call's arguments.
func (c *Call) Flags() *Flags {
	c.flags = &Flags{call: c, flags: *flagLists.Get().(*[]flag)}
	return c.flags
}

// flagLists spare a command in a loop from making room for its flags each time.
var flagLists = sync.Pool{New: func() any { return new([]flag) }}

func (f *Flags) release() {
	if f != nil {
		clear(f.flags)
		flagLists.Put(new(f.flags[:0]))
		f.flags = nil
	}
}

func (f *Flags) add(spec, help string, target any) {
	f.flags = append(f.flags, flag{spec: spec, help: help, target: target})
}

// Bool declares a flag that sets *p.
func (f *Flags) Bool(p *bool, spec, help string) { f.add(spec, help, p) }

// String declares a flag whose last value goes to *p.
func (f *Flags) String(p *string, spec, help string) { f.add(spec, help, p) }

// Int declares a flag whose last value, a whole number from 0 up, goes to *p.
func (f *Flags) Int(p *int, spec, help string) { f.add(spec, help, p) }

// On declares a flag without a value that calls do, in command-line order.
func (f *Flags) On(spec, help string, do func()) { f.add(spec, help, do) }

// Func declares a flag that hands each of its values to set, in command-line
// order. An optional value that is left out is "".
func (f *Flags) Func(spec, help string, set func(value string) error) { f.add(spec, help, set) }

// Each is Func for a setter that cannot fail.
func (f *Flags) Each(spec, help string, set func(value string)) { f.add(spec, help, set) }

// List declares a flag whose values are appended to *p.
func (f *Flags) List(p *[]string, spec, help string) {
	f.Each(spec, help, func(value string) { *p = append(*p, value) })
}

// Pair declares a flag that takes two values.
func (f *Flags) Pair(spec, help string, set func(a, b string) error) { f.add(spec, help, set) }

// Accept declares a flag that cannot change the answer here, and says why.
func (f *Flags) Accept(spec, why string) { f.add(spec, why, nil) }

// Refuse declares a flag of the real program that is [Unsupported] here.
func (f *Flags) Refuse(spec, instead string) {
	f.flags = append(f.flags, flag{spec: spec, help: instead, refused: true})
}

// A parseFailure unwinds a command whose command line has ended it.
type parseFailure struct{ err error }

// Operands applies the flags and returns the operands, or fallback if there are none.
// After a mistake or --help it does not return: the command ends as if Run had returned
// the error of [Flags.Parse]. Call it only on the command's own goroutine.
func (f *Flags) Operands(fallback ...string) []string {
	operands, err := f.Parse()
	if err != nil {
		f.end(err)
	}
	if len(operands) == 0 {
		return fallback
	}
	return operands
}

// AtLeast is Operands for a command that needs some.
func (f *Flags) AtLeast(least int) []string { return f.Between(least, math.MaxInt) }

// Between is Operands for a command that takes from least to most.
func (f *Flags) Between(least, most int) []string {
	operands := f.Operands()
	switch count := len(operands); {
	case count > most:
		f.end(fmt.Errorf("extra operand ‘%s’", operands[most]))
	case count < least && count == 0:
		f.end(errors.New("missing operand"))
	case count < least:
		f.end(fmt.Errorf("missing operand after ‘%s’", operands[count-1]))
	}
	return operands
}

func (f *Flags) end(err error) {
	f.call.Stdout.Flush()
	panic(parseFailure{err})
}

// Parse is Operands for a command that has to see the error. Return it from Run.
func (f *Flags) Parse() (operands []string, err error) {
	rest, ended := f.call.Args, false
	for len(rest) > 0 && err == nil {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == "--" && !ended:
			ended = true
		case ended || len(arg) < 2 || arg[0] != '-' || f.IsOperand != nil && f.IsOperand(arg):
			operands, ended = append(operands, arg), ended || f.InOrder
			if f.OnOperand != nil {
				err = f.OnOperand(arg)
			}
		case arg[1] == '-':
			rest, err = f.parseLong(arg, rest)
		default:
			rest, err = f.parseShort(arg[1:], rest)
		}
	}
	return operands, err
}

func (f *Flags) parseLong(arg string, rest []string) ([]string, error) {
	name, value, attached := strings.Cut(arg, "=")
	found, err := f.findLong(name)
	if err != nil {
		return nil, err
	}
	if attached && !found.takesValue() {
		return nil, f.misuse("option '%s' doesn't allow an argument", name)
	}
	return f.apply(found, name, value, attached, rest)
}

func (f *Flags) findLong(name string) (*flag, error) {
	if exact := f.find(name); exact != nil {
		return exact, nil
	}
	switch name {
	case "--help":
		f.printHelp()
		return nil, Exit(0)
	case "--version":
		f.call.Stdout.Printf("%s (toolpipe)\n", f.call.cmd.Name)
		return nil, Exit(0)
	}
	var found *flag
	for i := range f.flags {
		for spelling := range f.flags[i].spellings() {
			if !strings.HasPrefix(spelling, name) {
				continue
			}
			if found != nil && found != &f.flags[i] {
				return nil, f.misuse("option '%s' is ambiguous", name)
			}
			found = &f.flags[i]
		}
	}
	if found == nil {
		return nil, f.misuse("unrecognized option '%s'", name)
	}
	return found, nil
}

func (f *Flags) parseShort(letters string, rest []string) (_ []string, err error) {
	for letters != "" && err == nil {
		name := "-" + letters[:1]
		found := f.find(name)
		if digits := leadingDigits(letters); found == nil && digits != "" {
			found = f.find("-NUM")
			if found != nil {
				rest, err = f.apply(found, "-"+digits, digits, true, rest)
				letters = letters[len(digits):]
				continue
			}
		}
		if found == nil {
			return nil, f.misuse("invalid option -- '%c'", []rune(letters)[0])
		}
		letters = letters[1:]
		if found.takesValue() {
			return f.apply(found, name, letters, letters != "", rest)
		}
		rest, err = f.apply(found, name, "", false, rest)
	}
	return rest, err
}

func leadingDigits(s string) string { return s[:len(s)-len(strings.TrimLeft(s, "0123456789"))] }

func (f *Flags) find(name string) *flag {
	for i := range f.flags {
		if !strings.Contains(f.flags[i].spec, name) {
			continue
		}
		for spelling := range f.flags[i].spellings() {
			if spelling == name {
				return &f.flags[i]
			}
		}
	}
	return nil
}

// apply sets one flag, and returns the arguments that its values left over.
func (f *Flags) apply(fl *flag, name, value string, attached bool, rest []string) ([]string, error) {
	if fl.refused {
		return nil, Unsupported(name, fl.help)
	}
	if !attached && fl.needsValue() {
		if len(rest) == 0 {
			return nil, f.misuse("option '%s' requires an argument", name)
		}
		value, rest = rest[0], rest[1:]
	}
	switch target := fl.target.(type) {
	case *bool:
		*target = true
	case *string:
		*target = value
	case *int:
		n, err := strconv.Atoi(strings.TrimLeft(value, " \t"))
		if err != nil || n < 0 {
			return nil, fmt.Errorf("invalid number for %s: '%s'", name, value)
		}
		*target = n
	case func():
		target()
	case func(string):
		target(value)
	case func(string) error:
		return rest, target(value)
	case func(a, b string) error:
		if len(rest) == 0 {
			return nil, f.misuse("option '%s' requires two arguments", name)
		}
		return rest[1:], target(value, rest[0])
	}
	return rest, nil
}

func (f *Flags) misuse(format string, args ...any) error {
	return &refusal{fmt.Sprintf(format, args...) + "; try '" + f.call.cmd.Name + " --help'"}
}

func (fl *flag) spellings() iter.Seq[string] {
	return func(yield func(string) bool) {
		for spelling := range strings.SplitSeq(fl.spec, ", ") {
			if end := strings.IndexAny(spelling, "= ["); end >= 0 {
				spelling = spelling[:end]
			}
			if !yield(spelling) {
				return
			}
		}
	}
}

// valueMark returns what follows the last spelling's name: '=', ' ', '[' or 0.
func (fl *flag) valueMark() byte {
	last := fl.spec
	if comma := strings.LastIndex(last, ", "); comma >= 0 {
		last = last[comma+2:]
	}
	if at := strings.IndexAny(last, "= ["); at >= 0 {
		return last[at]
	}
	return 0
}

func (fl *flag) takesValue() bool { return fl.valueMark() != 0 }
func (fl *flag) needsValue() bool { return fl.takesValue() && fl.valueMark() != '[' }
