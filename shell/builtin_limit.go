package shell

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

func runUmask(r *runner, f flags, args []string) int {
	if len(args) > 0 {
		mask, ok := parseUmask(args[0], r.umask)
		if !ok {
			return r.fail("%s: invalid mode", args[0])
		}
		r.umask = mask
		if !f.has('S') {
			return 0
		}
	}
	text, reusable := fmt.Sprintf("%04o", uint32(r.umask)), "umask "
	if f.has('S') {
		allowed := (fs.ModePerm &^ r.umask).String()
		text = strings.ReplaceAll("u="+allowed[1:4]+",g="+allowed[4:7]+",o="+allowed[7:], "-", "")
		reusable += "-S "
	}
	if f.has('p') {
		text = reusable + text
	}
	return r.print(text + "\n")
}

func parseUmask(text string, mask fs.FileMode) (fs.FileMode, bool) {
	if n, err := strconv.ParseUint(text, 8, 12); err == nil {
		return fs.FileMode(n) & fs.ModePerm, true
	}
	bitsOf := func(letters string, bits map[rune]fs.FileMode) (mode fs.FileMode) {
		for _, letter := range letters {
			mode |= bits[letter]
		}
		return mode
	}
	for clause := range strings.SplitSeq(text, ",") {
		rest := strings.TrimLeft(clause, "ugoa")
		if strings.IndexAny(rest, "+-=") != 0 || strings.Trim(rest[1:], "rwx") != "" {
			return 0, false
		}
		who := bitsOf(clause[:len(clause)-len(rest)], map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777})
		if who == 0 {
			who = fs.ModePerm
		}
		switch what := who & bitsOf(rest, map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111}); rest[0] {
		case '+':
			mask &^= what
		case '-':
			mask |= what
		default:
			mask = (mask | who) &^ what
		}
	}
	return mask, true
}

// runUlimit answers for a process that has no limits of that kind: the real ones
// are in the config, and no script can change them.
func runUlimit(r *runner, f flags, operands []string) int {
	switch {
	case len(operands) > 0 || f.has('a'):
		return r.refuse("setting or listing limits with ulimit", "use timeout, or the limits in toolpipe's config")
	case f.has('n'):
		return r.print(fmt.Sprintln(maxFD + 1))
	case f.has('u'):
		return r.print(fmt.Sprintln(cap(r.sh.slots)))
	case f.has('c'):
		return r.print("0\n")
	}
	return r.print("unlimited\n")
}
