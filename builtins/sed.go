package builtins

import (
	"errors"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/builtins/internal/sed"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var sedCommand = command.Command{
	Name: "sed", Usage: "[OPTION]... SCRIPT [FILE]...", Summary: "Edit a stream of lines with a script.",
	Help: "Addresses: N, $, /RE/, \\cREc, FIRST~STEP, A,B, A,+N, A,~N, 0,/RE/ and a following !.\n" +
		"Commands: { } = a b c d D e F g G h H i l n N p P q Q r R s t T w W x y z : #",
	Differences: []string{
		"--posix changes only what n and N print at the end of the input; the GNU extensions stay on.",
		"-i holds each file's new content in memory until the script has finished with that file.",
		"After an empty match, s///g moves on by a character and not by a byte.",
		"With -z, the M flag still anchors ^ and $ at newlines.",
	},
	Run: runSed,
}

func runSed(c *command.Call) error {
	opts := sed.Options{Delim: '\n', Width: 70, Bytes: search.InCLocale(c)}
	_, opts.POSIX = c.Shell.LookupEnv("POSIXLY_CORRECT")
	var pieces []sed.Piece
	f := c.Flags()
	f.Bool(&opts.Quiet, "-n, --quiet, --silent", "print only what the script asks for")
	f.Each("-e, --expression=SCRIPT", "add SCRIPT to the commands", func(text string) { pieces = append(pieces, sed.Piece{Text: text}) })
	f.Func("-f, --file=FILE", "add the commands in FILE", func(name string) error {
		text, err := sedReadScript(c, name)
		pieces = append(pieces, sed.Piece{Text: text, File: name})
		return err
	})
	f.Bool(&opts.Extended, "-E, -r, --regexp-extended", "use extended regular expressions")
	f.Each("-i, --in-place[=SUFFIX]", "edit the files, and keep backups if SUFFIX is given", func(suffix string) {
		opts.InPlace, opts.Separate, opts.Backup = true, true, suffix
	})
	f.Bool(&opts.FollowLinks, "--follow-symlinks", "with -i, edit what a link leads to and keep the link")
	f.Bool(&opts.Separate, "-s, --separate", "start line numbers and $ afresh in each file")
	f.On("-z, --null-data, --zero-terminated", "lines end in NUL", func() { opts.Delim = 0 })
	f.Int(&opts.Width, "-l, --line-length=NUM", "where the l command wraps")
	f.Bool(&opts.Unbuffered, "-u, --unbuffered", "read no further than the script needs")
	f.Bool(&opts.POSIX, "--posix", "N at the end of the input prints nothing")
	f.Bool(&opts.Sandbox, "--sandbox", "reject the e, r and w commands")
	f.Accept("-b, --binary", "line ends are never converted")
	f.Refuse("--debug", "use the l and = commands to see what the script does")
	operands := f.Operands()
	if len(pieces) == 0 {
		if len(operands) == 0 {
			return errors.New("no script given; usage: sed [OPTION]... SCRIPT [FILE]...")
		}
		pieces, operands = []sed.Piece{{Text: operands[0]}}, operands[1:]
	}
	script, err := sed.Parse(pieces, opts)
	if err == nil {
		err = script.Run(c, operands)
	} else {
		c.MarkFailure(err.Error())
	}
	if fatal, ok := errors.AsType[sed.Fatal](err); ok && c.Ctx.Err() == nil {
		c.Warnf("%s", fatal)
		return command.Exit(sed.StatusFatal)
	}
	return err
}

func sedReadScript(c *command.Call, name string) (string, error) {
	text, err := textio.ReadFile(c, name)
	if err != nil {
		c.Warnf("couldn't open file %s: %s", name, command.Reason(err))
		return "", command.Exit(sed.StatusFatal)
	}
	return string(text), nil
}
