package shell

import (
	"fmt"
	"strings"
)

// describeOption words an option's state for a person, or as the command that restores it.
func (r *runner) describeOption(entry optionName, ofSet, reusable bool) string {
	on := r.options[entry.option]
	pick := func(yes, no string) string { return map[bool]string{true: yes, false: no}[on] }
	switch {
	case !reusable:
		return fmt.Sprintf("%-15s\t%s", entry.name, pick("on", "off"))
	case ofSet:
		return pick("set -o ", "set +o ") + entry.name
	}
	return pick("shopt -s ", "shopt -u ") + entry.name
}

func runSet(r *runner, args []string) int {
	if len(args) == 0 {
		return r.listVariables()
	}
	for len(args) > 0 && args[0] != "" && (args[0][0] == '-' || args[0][0] == '+') {
		arg, on := args[0], args[0][0] == '-'
		args = args[1:]
		if arg == "--" {
			r.args, r.params = args, r.fields
			return 0
		} else if arg == "-" {
			r.options[optXTrace], r.options[optVerbose] = false, false
			break
		}
		for _, letter := range []byte(arg[1:]) {
			var status int
			switch {
			case letter != 'o':
				status = r.setLetter(letter, on)
			case len(args) == 0 || strings.IndexAny(args[0], "-+") == 0:
				status = r.listOptions(setOptions, true, !on, func(bool) bool { return true })
			default:
				status, args = r.setNamed(setOptions, args[0], on), args[1:]
			}
			if status != 0 {
				return status
			}
		}
	}
	if len(args) > 0 {
		r.args, r.params = args, r.fields
	}
	return 0
}

func (r *runner) listOptions(table optionTable, ofSet, reusable bool, wanted func(on bool) bool) int {
	var lines []string
	for _, entry := range table {
		if wanted(r.options[entry.option]) {
			lines = append(lines, r.describeOption(entry, ofSet, reusable))
		}
	}
	return r.printLines(lines)
}

func runShopt(r *runner, f flags, names []string) (status int) {
	table, changes := shoptOptions, f.has('s') || f.has('u')
	if f.has('o') {
		table = setOptions
	}
	switch {
	case f.has('s') && f.has('u'):
		return r.fail("cannot set and unset shell options simultaneously")
	case len(names) == 0 && !f.has('q'):
		return r.listOptions(table, f.has('o'), f.has('p'), func(on bool) bool { return !changes || on == f.has('s') })
	}
	for _, name := range names {
		switch option, known := table.find(name); {
		case !known:
			status = r.fail("%s: invalid shell option name", name)
		case changes:
			status = max(status, r.setNamed(table, name, f.has('s')))
		default:
			status = max(status, statusOf(r.options[option]))
			if !f.has('q') {
				r.print(r.describeOption(optionName{name, option}, f.has('o'), f.has('p')) + "\n")
			}
		}
	}
	return status
}
