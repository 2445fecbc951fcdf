package patch

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Format is a format of diff's.
type Format int

// The formats. A git header without hunks counts as Unified.
const (
	Unified Format = iota
	Copied
	Normal
)

// State is what a patch says of its file on one side of the change.
type State int

// The states, by how surely the file has nothing in it.
const (
	Present State = iota
	Empty         // or absent
	Absent
)

// A Side is the file before or after the change.
type Side struct {
	Name  string // empty if the patch has none, or has /dev/null
	Stamp string // what follows the name
	State State
	Mode  fs.FileMode // from a git header, with git's type bits; else 0
}

// A File is the part of a patch that is about one file.
type File struct {
	Sides  [2]Side
	Index  string // the name on an Index: line
	Format Format
	Hunks  []*Hunk
	Err    error // what is wrong with the text after the last of Hunks

	Git, Rename, Copy, Binary bool

	Leading    []string // the lines before the first hunk
	Line       int      // the number of the line after them
	Indent     int
	StrippedCR bool
	CutShort   bool // its last line had no newline, so it may be incomplete and was not used
}

type parser struct {
	lines  []string
	next   int
	file   *File
	keepCR bool
}

// Parse returns the patches in text, passing over whatever lies between them. It
// stops after one that has an error. Unless keepCR is set, a patch whose header
// has CRLF line ends loses its CRs.
func Parse(text string, keepCR bool) (files []*File) {
	p := parser{lines: slices.Collect(strings.Lines(text)), keepCR: keepCR}
	for p.header() {
		files = append(files, p.file)
		p.hunks()
		if p.file.Err != nil || p.file.CutShort {
			break
		}
	}
	return files
}

// header reads up to the first hunk of the next patch, and reports whether there is one.
func (p *parser) header() bool {
	p.file = new(File)
	start, extended := p.next, false
	for ; p.next < len(p.lines); p.next++ {
		text := strings.TrimLeft(p.lines[p.next], " \t")
		if extended && strings.HasPrefix(text, "diff --git ") {
			break
		}
		if p.startsHunk(text) {
			p.file.Indent, extended = indentWidth(strings.TrimSuffix(p.lines[p.next], text)), true
			break
		}
		extended = p.headerLine(text) || extended
	}
	p.file.Leading, p.file.Line = p.lines[start:p.next], p.next+1
	return extended
}

func indentWidth(blanks string) (width int) {
	for _, b := range blanks {
		width++
		if b == '\t' {
			width = (width + 7) / 8 * 8
		}
	}
	return width
}

func (p *parser) startsHunk(text string) bool {
	following := ""
	if p.next+1 < len(p.lines) {
		following = strings.TrimLeft(p.lines[p.next+1], " \t")
	}
	switch _, _, isCommand := parseCommand(text); {
	case strings.HasPrefix(text, "@@ -"):
		p.file.Format = Unified
		return true
	case strings.HasPrefix(text, "********") && strings.HasPrefix(following, "*** "):
		p.file.Format = Copied
	case isCommand && (strings.HasPrefix(following, "< ") || strings.HasPrefix(following, "> ")):
		p.file.Format = Normal
	default:
		return false
	}
	p.file.StrippedCR = !p.keepCR && strings.HasSuffix(text, "\r\n")
	return true
}

// headerLine takes in one line, and reports whether it makes a patch even without hunks.
func (p *parser) headerLine(text string) bool {
	f := p.file
	crlf := strings.HasSuffix(text, "\r\n")
	word, rest, _ := strings.Cut(strings.TrimRight(text, "\r\n"), " ")
	switch word {
	case "***":
		f.Sides[0].setName(rest)
	case "---":
		if p.next > 0 && strings.HasPrefix(strings.TrimLeft(p.lines[p.next-1], " \t"), "*** ") {
			f.Sides[1].setName(rest)
		} else {
			f.Sides[0].setName(rest)
		}
	case "+++":
		f.Sides[1].setName(rest)
		f.StrippedCR = crlf && !p.keepCR
	case "Index:":
		f.Index, _ = cutName(rest)
	case "diff":
		if names, ok := strings.CutPrefix(rest, "--git "); ok {
			*f = File{Git: true}
			f.Sides[0].Name, names = cutWord(names)
			f.Sides[1].Name, _ = cutWord(names)
		}
	default:
		return f.Git && f.gitLine(word, rest)
	}
	return false
}

func (f *File) gitLine(word, rest string) bool {
	digits := rest[strings.LastIndexByte(rest, ' ')+1:]
	number, _ := strconv.ParseUint(digits, 8, 32)
	switch mode, whole := fs.FileMode(number), strings.HasPrefix(rest, "file mode "); {
	case word == "new" && whole:
		f.Sides[0].State, f.Sides[1].Mode = Absent, mode
	case word == "deleted" && whole:
		f.Sides[1].State, f.Sides[0].Mode = Absent, mode
	case word == "old" && strings.HasPrefix(rest, "mode "):
		f.Sides[0].Mode = mode
	case word == "new" && strings.HasPrefix(rest, "mode "):
		f.Sides[1].Mode = mode
	case word == "rename":
		f.Rename = true
	case word == "copy":
		f.Copy = true
	case word == "GIT" && rest == "binary patch":
		f.Binary = true
	default:
		return word == "index"
	}
	return true
}

func (s *Side) setName(text string) {
	s.Name, s.Stamp = cutName(text)
	// diff -N dates a missing file at the epoch.
	stamp, err := time.Parse("2006-01-02 15:04:05 -0700", strings.TrimSpace(s.Stamp))
	if err != nil {
		stamp, err = time.Parse(time.ANSIC, strings.TrimSpace(s.Stamp))
	}
	if s.Name == "/dev/null" {
		s.Name, s.State = "", Absent
	} else if err == nil && stamp.Sub(time.Unix(0, 0)).Abs() < 25*time.Hour {
		s.State = Absent
	}
}

// cutName takes a name that may hold spaces if it is quoted or a tab follows it.
func cutName(text string) (name, rest string) {
	text = strings.TrimLeft(text, " \t")
	if tab := strings.IndexByte(text, '\t'); tab >= 0 && text[0] != '"' {
		return strings.TrimRight(text[:tab], " "), text[tab:]
	}
	return cutWord(text)
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		word, _ = strconv.Unquote(quoted)
		return word, text[len(quoted):]
	}
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
