package changes

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // git names its objects so
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/vfs"
)

// A Format is a way to print changes.
type Format string

// The formats.
const (
	Patch      Format = "patch"
	Readable   Format = "readable" // the patch, without the bytes of binary files
	Stat       Format = "stat"
	NameStatus Format = "name-status"
)

// maxText is the size beyond which a file counts as binary.
const maxText = 16 << 20

// Print writes the changes. Where several overlays have any, a comment names each.
func (sets Sets) Print(ctx context.Context, w io.Writer, format Format) error {
	sets = sets.Changed()
	for _, s := range sets {
		if s.Err != nil {
			return s.Err
		}
		p := printer{Set: s, ctx: ctx, format: format}
		if len(sets) > 1 {
			p.printf("# %s\n", quote(s.Guest))
		}
		for _, c := range s.Files {
			p.width = max(p.width, len([]rune(c.label())))
		}
		for i, c := range s.Files {
			if err := cmp.Or(ctx.Err(), p.print(c)); err != nil {
				return err
			}
			if format == Stat && i == len(s.Files)-1 {
				p.printf(" %s changed, %s(+), %s(-)\n", Counted(len(s.Files), "file"), Counted(p.added, "insertion"), Counted(p.removed, "deletion"))
			}
			if _, err := p.out.WriteTo(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// Counted returns "1 file" or "2 files".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	} else if strings.HasSuffix(noun, "sh") {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// String returns the change as git's --name-status has it.
func (c Change) String() string {
	switch {
	case c.old == nil:
		return "A\t" + quote(c.Path)
	case c.new == nil:
		return "D\t" + quote(c.Path)
	case c.From != c.Path:
		return fmt.Sprintf("R%03d\t%s\t%s", c.similarity, quote(c.From), quote(c.Path))
	case c.old.Mode.Type() != c.new.Mode.Type():
		return "T\t" + quote(c.Path)
	}
	return "M\t" + quote(c.Path)
}

func (c Change) label() string {
	if c.From != c.Path {
		return quote(c.From) + " => " + quote(c.Path)
	}
	return quote(c.Path)
}

// quote writes a name as git does with core.quotePath off, and escapes what would not show too.
func quote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r == '"' || r == '\\' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if i := strings.IndexByte("\"\\\t\n", b); i >= 0 {
			quoted = append(quoted, '\\', `"\tn`[i])
		} else if b < ' ' || b > '~' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}

type printer struct {
	*Set
	ctx    context.Context
	format Format
	out    bytes.Buffer

	width, removed, added int // for Stat
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func (p *printer) print(c Change) error {
	switch {
	case p.format == NameStatus:
		p.printf("%s\n", c)
		return nil
	case p.format != Stat && c.old != nil && c.new != nil && c.old.Mode.Type() != c.new.Mode.Type():
		return cmp.Or(p.print(Change{From: c.Path, Path: c.Path, old: c.old}), p.print(Change{From: c.Path, Path: c.Path, new: c.new}))
	}
	script, err := p.compare(c)
	switch {
	case err != nil:
		return err
	case p.format != Stat:
		return p.patch(c, script)
	case script == nil:
		p.printf(" %-*s | Bin\n", p.width, c.label())
		return nil
	}
	removed, added := script.Counts()
	p.removed, p.added = p.removed+removed, p.added+added
	marks := func(mark string, n int) string { return strings.Repeat(mark, (n*40+39)/max(removed+added, 40)) }
	p.printf("%s\n", strings.TrimRight(fmt.Sprintf(" %-*s | %d %s%s", p.width, c.label(), removed+added, marks("+", added), marks("-", removed)), " "))
	return nil
}

// compare returns nil for a binary file that has changed.
func (p *printer) compare(c Change) (*diff.Script, error) {
	if c.old != nil && c.new != nil && p.sameContent(c) {
		return &diff.Script{}, nil
	}
	if c.old != nil && c.old.Size > maxText {
		return nil, nil //nolint:nilnil // see above
	}
	before, oldErr := p.read(c.old)
	after, err := p.after(c)
	err = cmp.Or(oldErr, err)
	if err != nil || isBinary(before) || isBinary(after) {
		return nil, err
	}
	return diff.Compare(p.ctx, before, after, &diff.Options{Horizon: 3})
}

func isBinary(data []byte) bool { return len(data) > maxText || bytes.IndexByte(data, 0) >= 0 }

func (p *printer) patch(c Change, script *diff.Script) error {
	names, mode := [2]string{quote("a/" + c.From), quote("b/" + c.Path)}, ""
	p.printf("diff --git %s %s\n", names[0], names[1])
	switch {
	case c.old == nil:
		names[0] = "/dev/null"
		p.printf("new file mode %s\n", gitMode(c.new.Mode))
	case c.new == nil:
		names[1] = "/dev/null"
		p.printf("deleted file mode %s\n", gitMode(c.old.Mode))
	case gitMode(c.old.Mode) != gitMode(c.new.Mode):
		p.printf("old mode %s\nnew mode %s\n", gitMode(c.old.Mode), gitMode(c.new.Mode))
	default:
		mode = " " + gitMode(c.new.Mode)
	}
	if c.From != c.Path {
		p.printf("similarity index %d%%\nrename from %s\nrename to %s\n", c.similarity, quote(c.From), quote(c.Path))
	}
	if script != nil && !script.Differs() && c.old != nil && c.new != nil {
		return nil
	}
	oldID, oldErr := p.blobID(c.old)
	newID, newErr := p.blobID(c.new)
	if script != nil {
		oldID, newID = oldID[:7], newID[:7]
	}
	p.printf("index %s..%s%s\n", oldID, newID, mode)
	switch {
	case script == nil && (p.format == Readable || c.new == nil):
		p.printf("Binary files %s and %s differ\n", names[0], names[1])
	case script == nil:
		after, err := p.after(c)
		p.literal(after)
		return cmp.Or(oldErr, err)
	case script.Differs():
		for i, name := range names {
			if strings.Contains(name, " ") {
				names[i] += "\t"
			}
		}
		(&diff.Printer{Out: &p.out, Context: 3}).Unified(script, names)
	}
	return cmp.Or(oldErr, newErr)
}

func (p *printer) blobID(v *vfs.Version) (string, error) {
	none := strings.Repeat("0", 2*sha1.Size)
	file, err := p.open(v)
	if v == nil || err != nil {
		return none, err
	}
	defer file.Close()
	hash := sha1.New() //nolint:gosec // as above
	fmt.Fprintf(hash, "blob %d\x00", v.Size)
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// literal prints a file deflated, in git's base 85, each line after a letter for its length.
func (p *printer) literal(data []byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write(data)
	_ = packer.Close()
	p.printf("GIT binary patch\nliteral %d\n", len(data))
	for line := range slices.Chunk(packed.Bytes(), 52) {
		p.out.WriteByte(digits[9+len(line)])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
				p.out.WriteByte(digits[binary.BigEndian.Uint32(padded[:])/unit%85])
			}
		}
		p.out.WriteByte('\n')
	}
	p.out.WriteByte('\n')
}
