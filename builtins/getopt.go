package builtins

import (
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

var getoptCommand = command.Command{
	Name:       "getopt",
	Usage:      "[OPTION]... -o LETTERS [--] ARG...",
	Summary:    `Put a script's arguments in standard form, for eval set -- "$(getopt …)".`,
	Help:       "A colon after a letter or a name means that it takes a value; two, that it may.",
	FailStatus: 2,
	Run:        runGetopt,
}

type getoptParser struct {
	*command.Call
	name, letters                string
	long                         []string
	quiet, unquoted, alternative bool

	rest, words []string
	failed      bool
}

func runGetopt(c *command.Call) error {
	p := &getoptParser{Call: c, name: "getopt", unquoted: len(c.Args) > 0 && !strings.HasPrefix(c.Args[0], "-")}
	var hasLetters, silent, test bool
	f := c.Flags()
	f.InOrder = true
	f.Each("-o, --options=LETTERS", "the short options", func(letters string) { p.letters, hasLetters = letters, true })
	f.Each("-l, --longoptions=NAMES", "the long options, with commas between", func(names string) {
		p.long = append(p.long, strings.Fields(strings.ReplaceAll(names, ",", " "))...)
	})
	f.String(&p.name, "-n, --name=NAME", "the name for messages")
	f.Bool(&p.alternative, "-a, --alternative", "let long options start with one dash")
	f.Bool(&p.quiet, "-q, --quiet", "print no messages")
	f.Bool(&silent, "-Q, --quiet-output", "print no result")
	f.Bool(&p.unquoted, "-u, --unquoted", "do not quote the result")
	f.Bool(&test, "-T, --test", "exit 4, to show that long options work")
	f.Func("-s, --shell=SHELL", "sh or bash", func(shell string) error {
		if shell != "sh" && shell != "bash" {
			return command.Unsupported("quoting for "+shell, "use bash")
		}
		return nil
	})
	p.rest = f.Operands()
	switch {
	case test:
		return command.Exit(4)
	case !hasLetters && len(p.rest) == 0:
		return errors.New("missing optstring argument")
	case !hasLetters:
		p.letters = p.next()
	}
	p.parse()
	if !silent {
		c.Stdout.WriteString(" " + strings.Join(p.words, " ") + "\n")
	}
	return command.ExitIf(p.failed)
}

func (p *getoptParser) next() string {
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg
}

func (p *getoptParser) parse() {
	_, posix := p.Shell.LookupEnv("POSIXLY_CORRECT")
	stopEarly, inPlace := posix || strings.HasPrefix(p.letters, "+"), strings.HasPrefix(p.letters, "-")
	p.letters = strings.TrimLeft(p.letters, "+-")
	p.quiet = p.quiet || strings.HasPrefix(p.letters, ":")
	var operands []string
	for done := false; len(p.rest) > 0; {
		switch arg := p.next(); {
		case done:
			operands = append(operands, arg)
		case arg == "--":
			done = true
		case strings.HasPrefix(arg, "--"):
			p.parseLong("--", arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			p.parseDash(arg[1:])
		case inPlace:
			p.addValue(arg)
		default:
			operands, done = append(operands, arg), stopEarly
		}
	}
	p.words = append(p.words, "--")
	for _, operand := range operands {
		p.addValue(operand)
	}
}

func (p *getoptParser) parseDash(text string) {
	isLetter := strings.Contains(p.letters, text[:1])
	if p.alternative && (!isLetter || len(text) > 1 && len(p.candidates(text)) > 0) {
		p.parseLong("-", text)
		return
	}
	for text != "" {
		letter := text[:1]
		text = text[1:]
		_, after, known := strings.Cut(p.letters, letter)
		switch {
		case !known || letter == ":":
			p.complain("invalid option -- '%s'", letter)
		case !strings.HasPrefix(after, ":"):
			p.words = append(p.words, "-"+letter)
		default:
			if !p.addWithValue("-"+letter, text, text != "" || strings.HasPrefix(after, "::")) {
				p.complain("option requires an argument -- '%s'", letter)
			}
			return
		}
	}
}

// candidates returns the long options, with their colons, that text may stand for.
func (p *getoptParser) candidates(text string) (found []string) {
	name, _, _ := strings.Cut(text, "=")
	for _, spec := range p.long {
		if strings.TrimRight(spec, ":") == name {
			return []string{spec}
		} else if strings.HasPrefix(spec, name) {
			found = append(found, spec)
		}
	}
	return found
}

func (p *getoptParser) parseLong(dashes, text string) {
	found := p.candidates(text)
	if len(found) == 0 {
		p.complain("unrecognized option '%s%s'", dashes, text)
		return
	} else if len(found) > 1 {
		choices := strings.ReplaceAll(strings.Join(found, "' '"+dashes), ":", "")
		p.complain("option '%s%s' is ambiguous; possibilities: '%[1]s%[3]s'", dashes, text, choices)
		return
	}
	_, value, attached := strings.Cut(text, "=")
	switch name := strings.TrimRight(found[0], ":"); {
	case name == found[0] && attached:
		p.complain("option '%s%s' doesn't allow an argument", dashes, name)
	case name == found[0]:
		p.words = append(p.words, "--"+name)
	case !p.addWithValue("--"+name, value, attached || strings.HasSuffix(found[0], "::")):
		p.complain("option '%s%s' requires an argument", dashes, name)
	}
}

// addWithValue takes the value from the next argument unless it is settled.
func (p *getoptParser) addWithValue(option, value string, settled bool) bool {
	if !settled {
		if len(p.rest) == 0 {
			return false
		}
		value = p.next()
	}
	p.words = append(p.words, option)
	p.addValue(value)
	return true
}

func (p *getoptParser) addValue(value string) {
	if !p.unquoted {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	p.words = append(p.words, value)
}

func (p *getoptParser) complain(format string, args ...any) {
	p.failed = true
	if !p.quiet {
		_, _ = fmt.Fprintf(p.Stderr, "%s: %s\n", p.name, fmt.Sprintf(format, args...))
	}
}
