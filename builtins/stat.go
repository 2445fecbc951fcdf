package builtins

import (
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

var statCommand = command.Command{
	Name:    "stat",
	Usage:   "[OPTION]... FILE...",
	Summary: "Describe files.",
	Help: `FORMAT takes %n name, %N quoted name, %s size, %F type, %a and %A permissions, %f raw mode,
%h links, %i number, %U %G %u %g owner, %b %B %o blocks, %x %y %z times of access,
modification and change, and %X %Y %Z for those in seconds.`,
	Differences: []string{"Files have no birth time, and all are on device 0.", "Reading a file does not change its time of access."},
	Run:         runStat,
}

const (
	statTerse   = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n"
	statDetails = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n" +
		"Device: %d,%d\tInode: %-11i Links: %h\n" +
		"Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n" +
		"Access: %x\nModify: %y\nChange: %z\n Birth: %w\n"
)

type statSubject struct {
	name, target string
	info         fs.FileInfo
	zone         *time.Location
}

func runStat(c *command.Call) error {
	var follow, escapes bool
	var format *string
	f := c.Flags()
	f.Each("-c, --format=FORMAT", "print FORMAT and a newline for each file", func(text string) { format, escapes = new(text+"\n"), false })
	f.Each("--printf=FORMAT", "as -c, with backslash escapes and no newline", func(text string) { format, escapes = &text, true })
	f.On("-t, --terse", "print all on one line", func() { format, escapes = new(statTerse), false })
	f.Bool(&follow, "-L, --dereference", "describe what symbolic links lead to")
	f.Refuse("-f, --file-system", "this is GNU's stat, where a format follows -c, as in stat -c %s FILE")
	names := f.AtLeast(1)
	zone := dates.Now(c.Shell.LookupEnv).Location()
	for _, name := range names {
		s := statSubject{name: name, zone: zone}
		var err error
		if name == "-" {
			s.info, err = c.FS.Stat("/dev/stdin")
		} else if s.info, err = files.Describe(c.FS, name, follow); err == nil && files.IsLink(s.info) {
			s.target, err = c.FS.Readlink(name)
		}
		switch {
		case err != nil:
			files.Fail(c, "cannot statx", name, err)
		case format != nil:
			c.Stdout.Write(s.expand(*format, escapes))
		default:
			c.Stdout.Printf("  File: %s\n%s", s.link(func(name string) string { return name }), s.expand(statDetails, false))
		}
	}
	return nil
}

func (s statSubject) link(quote func(string) string) string {
	if s.target == "" {
		return quote(s.name)
	}
	return quote(s.name) + " -> " + quote(s.target)
}

func (s statSubject) expand(format string, escapes bool) (text []byte) {
	for format != "" {
		char, rest := format[0], format[1:]
		if escaped, after, ok := statCutEscape(rest); char == '\\' && escapes && ok {
			char, rest = escaped, after
		} else if spec, after := cformat.Cut(rest, nil); char == '%' && after != "" && after != "\n" {
			if strings.HasSuffix(strings.TrimSuffix(rest, after), ".") && strings.Contains("XYZ", after[:1]) {
				spec.Precision = 9 // a bare point asks for nanoseconds
			}
			text, format = s.appendField(text, spec, after[0]), after[1:]
			continue
		}
		text, format = append(text, char), rest
	}
	return text
}

func statCutEscape(text string) (char byte, rest string, ok bool) {
	switch {
	case strings.HasPrefix(text, "x"):
		code, size := cformat.Digits(text[1:], 16, 2)
		return byte(code), text[1+size:], size > 0
	case strings.HasPrefix(text, "e"):
		return '\x1b', text[1:], true
	case strings.HasPrefix(text, `"`):
		return '"', text[1:], true
	}
	return cformat.CutEscape(text)
}

var statClocks = map[byte]files.Clock{'x': files.Accessed, 'y': files.Modified, 'z': files.Changed}

func (s statSubject) appendField(text []byte, spec cformat.Spec, verb byte) []byte {
	mode, inode := s.info.Mode(), files.Inode(s.info)
	number := func(n int64) []byte { return spec.AppendInt(text, 'u', n) }
	switch verb {
	case '%':
		return append(text, '%')
	case 'n':
		return spec.AppendText(text, s.name)
	case 'N':
		return spec.AppendText(text, s.link(files.Quote))
	case 'F':
		return spec.AppendText(text, files.TypeName(s.info))
	case 'A':
		return spec.AppendText(text, files.ModeString(mode))
	case 'a':
		return spec.AppendInt(text, 'o', int64(files.Bits(mode)))
	case 'f':
		kind := strings.IndexByte(" pc d b f l s", files.TypeLetter(mode)) // each stands at its number in st_mode
		return spec.AppendInt(text, 'x', int64(kind)<<12|int64(files.Bits(mode)))
	case 's':
		return number(s.info.Size())
	case 'b':
		return number(files.Allocated(s.info) / 512)
	case 'B':
		return number(512)
	case 'o':
		return number(files.BlockSize)
	case 'h':
		return number(int64(inode.Links))
	case 'i':
		return number(int64(inode.Number))
	case 'u', 'g':
		return number(files.OwnerID)
	case 'U', 'G':
		return spec.AppendText(text, files.Owner)
	case 'd', 'D', 'r', 'R', 't', 'T', 'W':
		return number(0)
	case 'm':
		return spec.AppendText(text, "/")
	case 'w':
		return spec.AppendText(text, "-")
	case 'x', 'y', 'z':
		return spec.AppendText(text, dates.Format(statClocks[verb].Of(s.info).In(s.zone), files.FullTime))
	case 'X', 'Y', 'Z':
		return statAppendSeconds(text, spec, statClocks[verb|0x20].Of(s.info))
	}
	return append(text, '?')
}

func statAppendSeconds(text []byte, spec cformat.Spec, t time.Time) []byte {
	places := spec.Precision
	spec.Precision = -1
	if places <= 0 {
		return spec.AppendInt(text, 'd', t.Unix())
	}
	fraction := fmt.Sprintf("%09d", t.Nanosecond()) + strings.Repeat("0", max(places-9, 0))
	return spec.AppendText(text, fmt.Sprintf("%d.%s", t.Unix(), fraction[:places]))
}
