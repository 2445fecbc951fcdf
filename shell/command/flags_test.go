package command_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/shell/command"
)

// echoFlags returns a command that prints what it parsed, in order.
func echoFlags(adjust func(*command.Flags)) func(*command.Call) error {
	return func(c *command.Call) error {
		var seen []string
		note := func(name string) func(string) error {
			return func(value string) error {
				if seen = append(seen, name+"="+value); value == "bad" {
					return errors.New("bad value")
				}
				return nil
			}
		}
		var quiet bool
		var count int
		var color string
		flags := c.Flags()
		flags.On("-a, --all", "all", func() { seen = append(seen, "all") })
		flags.On("--all-files", "all files", func() { seen = append(seen, "files") })
		flags.Bool(&quiet, "-q, --quiet, --quieter", "quiet")
		flags.Int(&count, "-n, --lines=NUM", "lines")
		flags.String(&color, "--color=WHEN", "colour")
		flags.Func("-e PATTERN", "pattern", note("e"))
		flags.Func("-i, --in-place[=SUFFIX]", "in place", note("i"))
		flags.Func("-NUM", "digits", note("digits"))
		flags.Pair("--arg NAME VALUE", "pair", func(name, value string) error { return note(name)(value) })
		flags.Accept("-u", "it changes nothing")
		flags.Refuse("-z, --zap=HOW", "use -a")
		adjust(flags)
		operands, err := flags.Parse()
		if err == nil {
			c.Stdout.Printf("%s|%v %d %s|%s", strings.Join(seen, " "), quiet, count, color, strings.Join(operands, " "))
		}
		return err
	}
}

var plainFlags = echoFlags(func(*command.Flags) {})

func TestFlagsParse(t *testing.T) {
	for args, want := range map[string]string{
		"":                        "|false 0 |",
		"x -a y -":                "all|false 0 |x y -",
		"-aqua":                   "all all|true 0 |",
		"-n5":                     "|false 5 |",
		"-qn 5 -n 7":              "|true 7 |",
		"--lines=3 --color never": "|false 3 never|",
		"--li 3 --col=":           "|false 3 |",
		"--all":                   "all|false 0 |",
		"--all-":                  "files|false 0 |",
		"--qui":                   "|true 0 |",
		"-e -a -e=x -e --":        "e=-a e==x e=--|false 0 |",
		"-i x -i.bak -ai~":        "i= i=.bak all i=~|false 0 |x",
		"--in-place x --in=.b":    "i= i=.b|false 0 |x",
		"-12 -a34q":               "digits=12 all digits=34|true 0 |",
		"--arg k -v x":            "k=-v|false 0 |x",
		"-a -- -q -- --help":      "all|false 0 |-q -- --help",
	} {
		if got := (trial{}).run(plainFlags, strings.Fields(args)...); got.stdout != want || got.status != 0 {
			t.Errorf("%q gave %+v, want %q", args, got, want)
		}
	}
}

func TestFlagsErrors(t *testing.T) {
	for _, test := range []struct {
		args, message string
		noted         bool
	}{
		{"-x", "invalid option -- 'x'", true},
		{"-aé", "invalid option -- 'é'", true},
		{"-N", "invalid option -- 'N'", true},
		{"--nothing", "unrecognized option '--nothing'", true},
		{"--a", "option '--a' is ambiguous", true},
		{"--all=1", "option '--all' doesn't allow an argument", true},
		{"-n", "option '-n' requires an argument", true},
		{"--arg k", "option '--arg' requires two arguments", true},
		{"-az", "-z is not supported; use -a", true},
		{"-n x", "invalid number for -n: 'x'", false},
		{"--lines=-1", "invalid number for --lines: '-1'", false},
		{"-e bad", "bad value", false},
	} {
		got := trial{failStatus: 2}.run(plainFlags, strings.Fields(test.args)...)
		if got.status != 2 || got.stdout != "" || !strings.HasPrefix(got.stderr, "demo: "+test.message) || (len(got.notes) == 1) != test.noted {
			t.Errorf("%q gave %+v, want %q, noted: %v", test.args, got, test.message, test.noted)
		}
	}
}

func TestFlagsOperandRules(t *testing.T) {
	inOrder := echoFlags(func(f *command.Flags) { f.InOrder = true })
	if got, want := (trial{}).run(inOrder, "-a", "ls", "-q", "--"), "all|false 0 |ls -q --"; got.stdout != want {
		t.Errorf("InOrder gave %q, want %q", got.stdout, want)
	}
	negatives := echoFlags(func(f *command.Flags) { f.IsOperand = func(arg string) bool { return arg == "-1" } })
	if got, want := (trial{}).run(negatives, "-1", "-2"), "digits=2|false 0 |-1"; got.stdout != want {
		t.Errorf("IsOperand gave %q, want %q", got.stdout, want)
	}
}

func TestAMistakeInTheOperandsEndsTheCommand(t *testing.T) {
	pair := func(c *command.Call) error {
		c.Stdout.WriteString(strings.Join(c.Flags().Between(2, 2), "+"))
		return nil
	}
	for args, want := range map[string]string{
		"a b":       "a+b||0",
		"":          "|demo: missing operand\n|2",
		"a":         "|demo: missing operand after ‘a’\n|2",
		"a b c":     "|demo: extra operand ‘c’\n|2",
		"a b -x":    "|demo: invalid option -- 'x'; try 'demo --help'\n|2",
		"--version": "demo (toolpipe)\n||0",
	} {
		out := trial{failStatus: 2}.run(pair, strings.Fields(args)...)
		if got := fmt.Sprintf("%s|%s|%d", out.stdout, out.stderr, out.status); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestOperandsComeInTheirTurn(t *testing.T) {
	out := trial{}.run(func(c *command.Call) error {
		flags := c.Flags()
		flags.Each("-C DIR", "folder", func(dir string) { c.Stdout.Printf("(%s)", dir) })
		flags.OnOperand = func(arg string) error {
			c.Stdout.WriteString(arg)
			return nil
		}
		flags.Operands()
		return nil
	}, "a", "-C", "--", "b", "-Cd", "--", "-C", "--")
	if want := "a(--)b(d)-C--"; out.stdout != want {
		t.Errorf("got %q, want %q", out.stdout, want)
	}
}

func TestHelp(t *testing.T) {
	got := trial{}.run(plainFlags, "x", "--help", "--nothing")
	rest := got.stdout
	for _, want := range []string{
		"Usage: demo [FILE]...\nShow things.\n", "-n, --lines=NUM", "it changes nothing", "More words.",
		"Not supported:", "-z, --zap=HOW", "Differences:", "It is made up.",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found || got.status != 0 {
			t.Fatalf("%q is missing or out of place in %+v", want, got)
		}
	}
	if got := (trial{}).run(plainFlags, "--version"); got.stdout != "demo (toolpipe)\n" || got.status != 0 {
		t.Errorf("--version gave %+v", got)
	}
}

func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"-aqn5\x00x", "--in=.b\x00--\x00-", "--arg\x00a", "-12e", "--=", "-\xff"} {
		f.Add(seed)
	}
	shell := newStandIn()
	f.Fuzz(func(t *testing.T, joined string) {
		args := strings.Split(joined, "\x00")
		original := slices.Clone(args)
		shell.notes = nil
		if got := (trial{shell: shell}).run(plainFlags, args...); (got.status != 0) != (got.stderr != "") || !slices.Equal(args, original) {
			t.Errorf("%q gave %+v", original, got)
		}
		got := trial{shell: shell}.run(plainFlags, append([]string{"--"}, args...)...)
		if want := fmt.Sprintf("|false 0 |%s", strings.Join(args, " ")); got.stdout != want {
			t.Errorf("after --, %q gave %+v", args, got)
		}
	})
}
