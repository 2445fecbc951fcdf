package builtins

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

var dateCommand = command.Command{
	Name:    "date",
	Usage:   "[OPTION]... [+FORMAT]",
	Summary: "Print the present time, or another, by a strftime FORMAT in the zone that TZ names.",
	Help: `DATE may be ISO 8601, RFC 5322, @SECONDS, or words such as 'Jan 5 3pm EST',
'last friday', '2 days ago' and '2024-03-01 + 1 month'.`,
	Differences: []string{
		"Flags and widths apply to %O conversions as to the plain ones, and are ignored in %%.",
		"A conversion with a width above 100,000 is printed as it was written.",
		"A TZ rule with daylight time and no dates follows those of the United States.",
	},
	Run: runDate,
}

var (
	dateISOFormats = [][2]string{
		{"date", "%F"}, {"hours", "%FT%H%:z"}, {"minutes", "%FT%R%:z"}, {"seconds", "%FT%T%:z"}, {"ns", "%FT%T,%N%:z"},
	}
	dateRFC3339Formats = [][2]string{{"date", "%F"}, {"seconds", "%F %T%:z"}, {"ns", "%F %T.%N%:z"}}
)

type dateOptions struct {
	formats []string
	sources map[byte]string // the values of -d, -f and -r
	utc     bool
}

func (o *dateOptions) parse(c *command.Call) error {
	source := func(letter byte) func(string) { return func(value string) { o.sources[letter] = value } }
	precision := func(flag string, formats [][2]string) func(string) error {
		return func(value string) error {
			for _, format := range formats {
				if strings.HasPrefix(format[0], value) {
					o.formats = append(o.formats, format[1])
					return nil
				}
			}
			return files.InvalidArgument(value, flag)
		}
	}
	flags := c.Flags()
	flags.Each("-d, --date=DATE", "print DATE instead of now", source('d'))
	flags.Each("-f, --file=FILE", "print the DATE on each line of FILE", source('f'))
	flags.Each("-r, --reference=FILE", "print when FILE was last changed", source('r'))
	flags.Func("-I, --iso-8601[=UNIT]", "ISO 8601, down to date, hours, minutes, seconds or ns", precision("--iso-8601", dateISOFormats))
	flags.Func("--rfc-3339=UNIT", "RFC 3339, down to date, seconds or ns", precision("--rfc-3339", dateRFC3339Formats))
	flags.On("-R, --rfc-email, --rfc-2822, --rfc-822", "as in a mail header", func() { o.formats = append(o.formats, "%a, %d %b %Y %T %z") })
	flags.Bool(&o.utc, "-u, --utc, --uct, --universal", "read and print in UTC, whatever TZ says")
	flags.Refuse("-s, --set=DATE", "the clock cannot be set; -d prints another date")
	flags.Refuse("--debug", "leave it out")
	flags.Refuse("--resolution", "the clock counts nanoseconds")
	operands := flags.Between(0, 1)
	switch {
	case len(o.sources) > 1:
		return errors.New("the options to specify dates for printing are mutually exclusive")
	case len(operands) == 1 && !strings.HasPrefix(operands[0], "+"):
		return fmt.Errorf("the argument ‘%s’ lacks a leading '+'", operands[0])
	case len(operands) == 1:
		o.formats = append(o.formats, operands[0][1:])
	case len(o.formats) == 0:
		o.formats = []string{"%a %b %e %T %Z %Y"}
	}
	if len(o.formats) > 1 {
		return errors.New("multiple output formats specified")
	}
	return nil
}

func runDate(c *command.Call) error {
	o := dateOptions{sources: map[byte]string{}}
	if err := o.parse(c); err != nil {
		return err
	}
	now := dates.Now(c.Shell.LookupEnv)
	if o.utc {
		now = now.UTC()
	}
	show := func(t time.Time, err error) {
		if err != nil {
			c.Errorf("%s", err)
			return
		}
		c.Stdout.WriteString(dates.Format(t, o.formats[0]))
		c.Stdout.WriteByte('\n')
	}
	if name, ok := o.sources['f']; ok {
		textio.EachLine(c, []string{name}, '\n', func(line []byte, _ bool) { show(dates.Parse(string(line), now)) })
		return nil
	}
	if name, ok := o.sources['r']; ok {
		info, err := c.FS.Stat(name)
		if err != nil {
			return err
		}
		now = info.ModTime().In(now.Location())
	}
	if text, ok := o.sources['d']; ok {
		show(dates.Parse(text, now))
	} else {
		show(now, nil)
	}
	return nil
}
