package find

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// printTo is -fprint, -fprint0, -fls and -fprintf.
func (p *parser) printTo(kind, name string) (test, error) {
	out, err := p.output(name)
	if err != nil {
		return nil, err
	}
	return p.print(kind, out)
}

func (p *parser) output(name string) (io.Writer, error) {
	if name == "/dev/stdout" {
		return p.c.Stdout, nil
	}
	if out, ok := p.outputs[name]; ok {
		return out, nil
	}
	file, err := p.c.FS.Create(name)
	if err != nil {
		return nil, fmt.Errorf("‘%s’: %s", name, command.Reason(err))
	}
	out := bufio.NewWriter(file)
	p.outputs[name] = out
	p.atEnd = append(p.atEnd, func() {
		p.fail(name, cmp.Or(out.Flush(), file.Close()))
	})
	return out, nil
}

func (p *parser) print(kind string, out io.Writer) (test, error) {
	p.acts = true
	switch kind {
	case "print":
		return printName(out, "\n"), nil
	case "print0":
		return printName(out, "\x00"), nil
	case "ls":
		return p.onDetails(func(e *files.Entry) bool { p.printListing(out, e); return true }), nil
	}
	format, err := p.value("-fprintf")
	if err != nil {
		return nil, err
	}
	return p.printf(out, format)
}

// printName, like the other actions that print, leaves a failed write to the output's Flush.
func printName(out io.Writer, end string) test {
	return func(e *files.Entry) bool {
		_, _ = io.WriteString(out, e.Path)
		_, _ = io.WriteString(out, end)
		return true
	}
}

func (s *search) printListing(out io.Writer, e *files.Entry) {
	inode, name := files.Inode(e.Info), files.Escape(e.Path, ` "`)
	if files.IsLink(e.Info) {
		name += " -> " + files.Escape(s.target(e), ` "`)
	}
	_, _ = fmt.Fprintf(out, "%9d %6d %s %3d %-8s %-8s %8d %s %s\n",
		inode.Number, files.Allocated(e.Info)/1024, files.ModeString(e.Info.Mode()), inode.Links,
		files.Owner, files.Owner, e.Info.Size(), files.ListingStyle.Format(e.Info.ModTime(), s.now), name)
}

// A piece of a -printf format is literal text, then perhaps a directive.
type piece struct {
	text       []byte
	spec       cformat.Spec
	verb, part byte // as in %T and Y
}

func (p piece) needsDetails() bool { return strings.IndexByte("\x00pPHfhdyYl", p.verb) < 0 }

func (p *parser) printf(out io.Writer, format string) (test, error) {
	p.acts = true
	pieces, err := p.parseFormat(format)
	var line []byte
	printLine := func(e *files.Entry) bool {
		line = line[:0]
		for _, piece := range pieces {
			line = append(line, piece.text...)
			switch piece.verb {
			case 0:
			case 'd':
				line = piece.spec.AppendInt(line, 'd', int64(e.Depth))
			case 'm':
				line = piece.spec.AppendInt(line, 'o', int64(files.Bits(e.Info.Mode())))
			default:
				line = piece.spec.AppendText(line, p.field(e, piece.verb, piece.part))
			}
		}
		_, _ = out.Write(line)
		return true
	}
	if slices.ContainsFunc(pieces, piece.needsDetails) {
		return p.onDetails(printLine), err
	}
	return printLine, err
}

func (p *parser) parseFormat(format string) (pieces []piece, err error) {
	var next piece
	for format != "" && !strings.HasPrefix(format, `\c`) {
		char, rest := format[0], format[1:]
		switch {
		case char == '\\':
			if escaped, after, ok := cformat.CutEscape(rest); ok {
				char, rest = escaped, after
			} else {
				p.c.Warnf("warning: unrecognized escape `%.2s'", format)
			}
		case strings.HasPrefix(format, "%%"):
			rest = rest[1:]
		case char == '%':
			spec, after := cformat.Cut(rest, nil)
			switch {
			case after == "" || len(after) == 1 && strings.Contains("ACT", after):
				return nil, errors.New("error: % at end of format string")
			case strings.Contains("BDFSZ", after[:1]):
				return nil, command.Unsupported("%"+after[:1]+" in -printf", "files here have no birth time, device or context")
			case strings.Contains("ACT", after[:1]):
				pieces, next, format = append(pieces, piece{next.text, spec, after[0], after[1]}), piece{}, after[2:]
				continue
			case strings.Contains("abcdfgGhHiklmMnpPstuUyY", after[:1]):
				pieces, next, format = append(pieces, piece{next.text, spec, after[0], 0}), piece{}, after[1:]
				continue
			}
			p.c.Warnf("warning: unrecognized format directive `%%%c'", after[0])
		}
		next.text, format = append(next.text, char), rest
	}
	return append(pieces, next), nil
}

func (s *search) field(e *files.Entry, verb, part byte) string {
	switch verb {
	case 'p':
		return e.Path
	case 'P':
		return strings.TrimPrefix(e.Path[len(s.start):], "/")
	case 'H':
		return s.start
	case 'f':
		if name := files.Base(e.Path); name == "/" || !strings.HasSuffix(e.Path, "/") {
			return name
		}
		return files.Base(e.Path) + "/"
	case 'h':
		if last := strings.LastIndexByte(files.TrimSlashes(e.Path), '/'); last >= 0 {
			return e.Path[:last]
		}
		return "."
	case 'l':
		return s.target(e)
	case 's':
		return strconv.FormatInt(e.Info.Size(), 10)
	case 'b':
		return strconv.FormatInt(files.Allocated(e.Info)/512, 10)
	case 'k':
		return strconv.FormatInt(files.Allocated(e.Info)/1024, 10)
	case 'i':
		return strconv.FormatUint(files.Inode(e.Info).Number, 10)
	case 'n':
		return strconv.Itoa(files.Inode(e.Info).Links)
	case 'M':
		return files.ModeString(e.Info.Mode())
	case 'u', 'g':
		return files.Owner
	case 'U', 'G':
		return strconv.Itoa(files.OwnerID)
	case 'y':
		return string(files.TypeLetter(e.Info.Mode()))
	case 'Y':
		return s.targetType(*e)
	}
	return formatTime(clocks[verb|0x20].Of(e.Info).In(s.now.Location()), part) // %t has no entry, and so is Modified
}

func (s *search) targetType(e files.Entry) string {
	switch err := e.Follow(s.c.FS); {
	case errors.Is(err, syscall.ELOOP):
		return "L"
	case err != nil:
		return "N"
	}
	return string(files.TypeLetter(e.Info.Mode()))
}

// timeFormats are those in which find adds ten places to the seconds.
var timeFormats = map[byte]string{
	0: "%a %b %e %H:%M:%S.%N0 %Y", '@': "%s.%N0", '+': "%Y-%m-%d+%H:%M:%S.%N0",
	'S': "%S.%N0", 'T': "%H:%M:%S.%N0", 'X': "%H:%M:%S.%N0",
}

func formatTime(t time.Time, part byte) string {
	return dates.Format(t, cmp.Or(timeFormats[part], "%"+string(rune(part))))
}
