package shell

import (
	"slices"
	"strings"
)

// flags are the options given to a builtin.
type flags struct {
	on, off uint64 // a bit for each letter given after "-", and after "+"
	values  map[byte]string
}

func flagBit(letter byte) uint64 { return 1 << (letter - 'A') }

func (f flags) has(letter byte) bool { return f.on&flagBit(letter) != 0 }

func (f flags) hasAny(letters string) bool {
	return slices.ContainsFunc([]byte(letters), f.has)
}

// withFlags makes a builtin of a function that takes its options parsed by a spec.
func withFlags(spec string, run func(r *runner, f flags, operands []string) int) builtinFunc {
	return func(r *runner, args []string) int {
		f, operands, ok := r.parseFlags(args, spec)
		if !ok {
			return statusMisuse
		}
		return run(r, f, operands)
	}
}

// parseFlags reads options as getopts would. A spec that starts with "+" also
// takes them after a "+".
func (r *runner) parseFlags(args []string, spec string) (f flags, operands []string, ok bool) {
	for len(args) > 0 && len(args[0]) > 1 && (args[0][0] == '-' || args[0][0] == '+' && spec[0] == '+') {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			break
		} else if arg == "--help" {
			r.describeBuiltin(r.builtin)
			return f, nil, false
		}
		for i := 1; i < len(arg); i++ {
			letter := arg[i]
			at := strings.IndexByte(spec, letter)
			if at < 0 || letter < 'A' {
				r.fail("%c%c: invalid option", arg[0], letter)
				return f, nil, false
			}
			if arg[0] == '-' {
				f.on |= flagBit(letter)
			} else {
				f.off |= flagBit(letter)
			}
			if !strings.HasPrefix(spec[at+1:], ":") {
				continue
			}
			value := arg[i+1:]
			if value == "" && len(args) == 0 {
				r.fail("-%c: option requires an argument", letter)
				return f, nil, false
			} else if value == "" {
				value, args = args[0], args[1:]
			}
			if f.values == nil {
				f.values = map[byte]string{}
			}
			f.values[letter] = value
			break
		}
	}
	return f, args, true
}

// noFlags is the spec of a builtin that has none.
const noFlags = " "

func withoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}
