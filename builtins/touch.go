package builtins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

var touchCommand = command.Command{
	Name:    "touch",
	Usage:   "[OPTION]... FILE...",
	Summary: "Set the times of files, and make those that are missing.",
	Run:     runTouch,
}

type touchOptions struct {
	access, modify, noCreate, noFollow bool
	date, stamp, reference             string
}

func runTouch(c *command.Call) error {
	var opts touchOptions
	f := c.Flags()
	f.Bool(&opts.access, "-a", "set only the time of access")
	f.Bool(&opts.modify, "-m", "set only the time of modification")
	f.Func("--time=WORD", "atime is -a, and mtime is -m", func(word string) error {
		var clock files.Clock
		err := clock.Set(word)
		opts.access, opts.modify = opts.access || clock == files.Accessed, opts.modify || clock != files.Accessed
		return err
	})
	f.Bool(&opts.noCreate, "-c, --no-create", "make no file")
	f.String(&opts.date, "-d, --date=DATE", "use DATE, as date -d reads it")
	f.String(&opts.stamp, "-t STAMP", "use [[CC]YY]MMDDhhmm[.ss]")
	f.String(&opts.reference, "-r, --reference=FILE", "use FILE's times")
	f.Bool(&opts.noFollow, "-h, --no-dereference", "do not follow symbolic links")
	f.Accept("-f", "it has no meaning")
	names := f.Operands()
	accessed, modified, err := opts.times(c)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("missing file operand")
	}
	for _, name := range names {
		files.Fail(c, "cannot touch", name, opts.touch(c.FS, name, accessed, modified))
	}
	return nil
}

func (o *touchOptions) touch(fsys command.FS, name string, accessed, modified time.Time) error {
	setTimes := fsys.Chtimes
	if name == "-" {
		name = "/dev/stdout"
	} else if o.noFollow {
		setTimes = fsys.Lchtimes
	}
	err := setTimes(name, accessed, modified)
	switch {
	case !errors.Is(err, fs.ErrNotExist) || o.noFollow && !o.noCreate:
		return err
	case o.noCreate:
		return nil
	}
	file, err := fsys.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil || o.date+o.stamp+o.reference == "" {
		return err
	}
	return fsys.Chtimes(name, accessed, modified)
}

// times returns the times to set; one that is to stay is zero.
func (o *touchOptions) times(c *command.Call) (accessed, modified time.Time, err error) {
	now := dates.Now(c.Shell.LookupEnv)
	accessed, modified = now, now
	if o.stamp != "" && o.date+o.reference != "" {
		return now, now, errors.New("cannot specify times from more than one source")
	}
	if o.reference != "" {
		info, err := files.Describe(c.FS, o.reference, !o.noFollow)
		if err != nil {
			return now, now, fmt.Errorf("failed to get attributes of %s: %s", files.Quote(o.reference), command.Reason(err))
		}
		accessed, modified = files.Accessed.Of(info).In(now.Location()), info.ModTime().In(now.Location())
	}
	for _, t := range []*time.Time{&accessed, &modified} {
		if o.stamp != "" {
			*t, err = touchParseStamp(o.stamp, now)
		} else if o.date != "" {
			*t, err = dates.Parse(o.date, *t)
		}
		if err != nil {
			return now, now, fmt.Errorf("invalid date format ‘%s’", o.date+o.stamp)
		}
	}
	if o.access && !o.modify {
		modified = time.Time{}
	} else if o.modify && !o.access {
		accessed = time.Time{}
	}
	return accessed, modified, nil
}

func touchParseStamp(stamp string, now time.Time) (time.Time, error) {
	minutes, seconds, found := strings.Cut(stamp, ".")
	if !found {
		seconds = "00"
	}
	layout := "200601021504.05"
	switch len(minutes) {
	case len("MMDDhhmm"):
		minutes = strconv.Itoa(now.Year()) + minutes
	case len("YYMMDDhhmm"):
		layout = layout[2:]
	}
	return time.ParseInLocation(layout, minutes+"."+seconds, now.Location())
}
