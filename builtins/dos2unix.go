package builtins

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var (
	dos2unixCommand = command.Command{
		Name:        "dos2unix",
		Usage:       "[OPTION]... [FILE]...",
		Summary:     "Turn CRLF line ends into LF, in place or from stdin to stdout.",
		Differences: dos2unixDifferences,
		Run:         func(c *command.Call) error { return (&dos2unixRun{c: c, format: "Unix"}).run() },
	}
	unix2dosCommand = command.Command{
		Name:        "unix2dos",
		Usage:       "[OPTION]... [FILE]...",
		Summary:     "Turn LF line ends into CRLF, in place or from stdin to stdout.",
		Differences: dos2unixDifferences,
		Run:         func(c *command.Call) error { return (&dos2unixRun{c: c, format: "DOS", keepMark: true}).run() },
	}
	dos2unixDifferences = []string{"UTF-16 files are skipped as binary; convert them with iconv first."}
)

const dos2unixMark = "\ufeff"

type dos2unixRun struct {
	c      *command.Call
	format string

	keepMark, addMark, addEnd, double     bool
	force, quiet, keepDate, follow, pairs bool
	toStdout                              bool
}

func (d *dos2unixRun) run() error {
	flags := d.c.Flags()
	flags.Bool(&d.keepMark, "-b, --keep-bom", "keep a byte order mark")
	flags.On("-r, --remove-bom", "remove a byte order mark", func() { d.keepMark, d.addMark = false, false })
	flags.Bool(&d.addMark, "-m, --add-bom", "add a byte order mark")
	flags.Bool(&d.addEnd, "-e, --add-eol", "end the last line")
	flags.Bool(&d.double, "-l, --newline", "double each converted line end")
	flags.Bool(&d.force, "-f, --force", "convert binary files too")
	flags.On("-s, --safe", "skip binary files, as by default", func() { d.force = false })
	flags.Bool(&d.keepDate, "-k, --keepdate", "keep the file's time")
	flags.Bool(&d.follow, "-F, --follow-symlink", "convert what a link points to")
	flags.Bool(&d.pairs, "-n, --newfile", "the operands are pairs of input and output")
	flags.On("-o, --oldfile", "convert in place, as by default", func() { d.pairs = false })
	flags.Bool(&d.toStdout, "-O, --to-stdout", "print the result")
	flags.Bool(&d.quiet, "-q, --quiet", "print no messages")
	flags.Refuse("-i, --info[=FLAGS]", `count CRLF lines with grep -c $'\r$'`)
	flags.Refuse("-c, --convmode=MODE", "use iconv or tr")
	names := flags.Operands()
	step := 1
	if d.pairs {
		step = 2
	}
	if len(names)%step != 0 {
		return errors.New("target of file " + names[len(names)-1] + " not specified in new-file mode")
	}
	if len(names) == 0 {
		return d.convertFile("-", "-")
	}
	for pair := range slices.Chunk(names, step) {
		if err := d.convertFile(pair[0], pair[step-1]); err != nil {
			d.c.Errorf("%s", command.Describe(err))
		}
	}
	return nil
}

func (d *dos2unixRun) say(format string, args ...any) {
	if !d.quiet {
		d.c.Warnf(format, args...)
	}
}

func (d *dos2unixRun) convertFile(from, to string) error {
	printing := to == "-" || d.toStdout
	if _, err := d.c.FS.Readlink(to); err == nil && !d.follow && !printing {
		d.say("Skipping symbolic link %s.", to)
		return nil
	}
	data, err := textio.ReadFile(d.c, from)
	if err != nil {
		return err
	}
	binary := func(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' && b != '\f' }
	switch skip := !d.force && slices.ContainsFunc(data, binary); {
	case skip && printing:
		return errors.New("Skipping binary file " + from)
	case skip:
		d.say("Skipping binary file %s", from)
		return nil
	case printing:
		d.c.Stdout.Write(d.convert(data))
		return nil
	case d.pairs:
		d.say("converting file %s to file %s in %s format...", from, to, d.format)
	default:
		d.say("converting file %s to %s format...", from, d.format)
	}
	info, err := d.c.FS.Stat(from)
	if err == nil {
		err = textio.Save(d.c, to, d.convert(data))
	}
	if err == nil && d.keepDate {
		err = d.c.FS.Chtimes(to, time.Now(), info.ModTime())
	}
	return err
}

func (d *dos2unixRun) convert(data []byte) (converted []byte) {
	data, marked := bytes.CutPrefix(data, []byte(dos2unixMark))
	if d.addMark || marked && d.keepMark {
		converted = []byte(dos2unixMark)
	}
	lineEnd := "\n"
	if d.format == "DOS" {
		lineEnd = "\r\n"
	}
	for line := range bytes.Lines(data) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		wasDOS := false
		if ended {
			text, wasDOS = bytes.CutSuffix(text, []byte("\r"))
		}
		converted = append(converted, text...)
		if ended || d.addEnd {
			converted = append(converted, lineEnd...)
		}
		if d.double && ended && (wasDOS || d.format == "DOS") {
			converted = append(converted, lineEnd...)
		}
	}
	return converted
}
