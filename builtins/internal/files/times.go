package files

import (
	"io/fs"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A Clock is one of a file's times.
type Clock int

// The times that a file has.
const (
	Modified Clock = iota
	Accessed
	Changed
)

// Of returns that time of a file.
func (clock Clock) Of(info fs.FileInfo) time.Time {
	switch clock {
	case Accessed:
		return Inode(info).Accessed
	case Changed:
		return Inode(info).Changed
	}
	return info.ModTime()
}

// Set reads the value of --time.
func (clock *Clock) Set(word string) error {
	if word == "birth" || word == "creation" {
		return command.Unsupported("--time="+word, "files have no birth time; try ctime")
	}
	return ByWord(clock, "--time", map[string]Clock{
		"": Modified, "mtime": Modified, "modify": Modified, "modification": Modified,
		"atime": Accessed, "access": Accessed, "use": Accessed, "ctime": Changed, "status": Changed,
	})(word)
}

// FullTime is the format in which stat shows a time.
const FullTime = "%Y-%m-%d %H:%M:%S.%N %z"

// A TimeStyle is a date format for the last six months, and one for other times.
type TimeStyle struct{ Recent, Old string }

// ListingStyle is the style of ls -l.
var ListingStyle = TimeStyle{"%b %e %H:%M", "%b %e  %Y"}

// Set reads the value of --time-style.
func (s *TimeStyle) Set(word string) error {
	word = strings.TrimPrefix(word, "posix-")
	switch {
	case word == "full-iso":
		*s = TimeStyle{FullTime, FullTime}
	case word == "long-iso":
		*s = TimeStyle{"%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M"}
	case word == "iso":
		*s = TimeStyle{"%m-%d %H:%M", "%Y-%m-%d "}
	case word == "locale":
		*s = ListingStyle
	case strings.HasPrefix(word, "+"):
		var two bool
		s.Old, s.Recent, two = strings.Cut(word[1:], "\n")
		if !two {
			s.Recent = s.Old
		}
	default:
		return InvalidArgument(word, "time style")
	}
	return nil
}

// Format shows t in the zone of now.
func (s TimeStyle) Format(t, now time.Time) string {
	const sixMonths = 15778476 * time.Second
	format := s.Old
	if now.Sub(t) < sixMonths && (!t.After(now) || !t.After(time.Now())) {
		format = s.Recent
	}
	return dates.Format(t.In(now.Location()), format)
}
