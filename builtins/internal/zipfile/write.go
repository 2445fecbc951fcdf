package zipfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

func (p *packer) save() error {
	if p.name == "-" {
		return p.write(p.c.Stdout)
	}
	return files.Replace(p.c, cmp.Or(p.output, p.name), p.write)
}

func (p *packer) write(to io.Writer) error {
	out := zip.NewWriter(bufio.NewWriterSize(to, textio.ChunkSize))
	for _, m := range p.members {
		err := p.c.Ctx.Err()
		switch {
		case m.deleted:
			p.say("deleting: %s\n", m.name)
		case m.file != nil:
			err = p.writeFile(out, m)
		default:
			err = out.Copy(m.old)
		}
		if err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(p.members, func(m *member) bool { return !m.deleted }) {
		p.say("\tzip warning: zip file empty\n")
	}
	comment := p.old.Comment
	if p.comment {
		p.say("enter new zip file comment (end with .):\n")
		text, err := textio.ReadFile(p.c, "-")
		if err != nil {
			return err
		}
		comment, _, _ = strings.Cut(string(text), "\n.\n")
	}
	return cmp.Or(out.SetComment(strings.TrimSuffix(comment, "\n")), out.Close())
}

func (p *packer) content(e *files.Entry) ([]byte, error) {
	switch {
	case e.Info.IsDir():
		return nil, nil
	case files.IsLink(e.Info):
		target, err := p.c.FS.Readlink(e.Path)
		return []byte(target), err
	}
	return textio.ReadFile(p.c, e.Path)
}

func (p *packer) writeFile(out *zip.Writer, m *member) error {
	data, err := p.content(m.file)
	if err != nil {
		p.c.Warnf("could not open for reading: %s: %s", m.source, command.Reason(err))
		p.status, m.file = statusUnreadable, nil
		if m.old != nil {
			return out.Copy(m.old)
		}
		return nil
	}
	header := p.header(m)
	header.CRC32, header.UncompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data))
	verb, method := "  adding", "stored"
	if packed := p.deflate(m.name, data); packed != nil {
		data, header.Method, method = packed, zip.Deflate, "deflated"
	}
	header.CompressedSize64 = uint64(len(data))
	if p.freshen {
		verb = "freshening"
	} else if m.old != nil {
		verb = "updating"
	}
	p.say("%s: %s (%s %.0f%%)\n", verb, m.name, method, saving(header.UncompressedSize64, header.CompressedSize64))
	entry, err := out.CreateRaw(header)
	if err == nil {
		_, err = entry.Write(data)
	}
	return err
}

// header does what CreateHeader would, which cannot tell beforehand whether deflating pays.
func (p *packer) header(m *member) *zip.FileHeader {
	const version, utf8Flag, timeField = 20, 0x800, "UT\x05\x00\x01"
	mode, modified := m.file.Info.Mode(), m.file.Info.ModTime()
	if m.source == "-" {
		mode, modified = 0o600, p.now
	}
	header := &zip.FileHeader{Name: m.name, ReaderVersion: version, CreatorVersion: 30,
		Extra: binary.LittleEndian.AppendUint32([]byte(timeField), uint32(modified.Unix()))}
	header.SetMode(mode)
	_, offset := modified.In(p.now.Location()).Zone()
	local := max(modified.Unix()+int64(offset), time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	header.SetModTime(time.Unix(local, 0)) //nolint:staticcheck // the only way to the fields that CreateRaw writes
	if utf8.ValidString(m.name) {
		header.Flags = utf8Flag
	}
	return header
}

// deflate returns nil where data is better stored as it is.
func (p *packer) deflate(name string, data []byte) []byte {
	hasSuffix := func(suffix string) bool { return suffix != "" && strings.HasSuffix(name, suffix) }
	if len(data) == 0 || p.level == 0 || slices.ContainsFunc(strings.Split(p.stored, ":"), hasSuffix) {
		return nil
	}
	var packed bytes.Buffer
	if p.compressor == nil {
		p.compressor, _ = flate.NewWriter(nil, p.level) // the level is a digit
	}
	p.compressor.Reset(&packed)
	_, _ = p.compressor.Write(data)
	_ = p.compressor.Close()
	if shortest := trimmed(packed.Bytes(), data); len(shortest) < len(data) {
		return shortest
	}
	return nil
}

// trimmed drops the empty block with which package flate ends a stream, if only one block
// comes before it. In a small file those bytes decide whether deflating pays.
func trimmed(packed, data []byte) []byte {
	const emptyBlock, small = 5, 16 << 10
	for cut := emptyBlock; cut > 0 && cut < len(packed) && len(data) < small; cut-- {
		shorter := slices.Clone(packed[:len(packed)-cut])
		shorter[0] |= 1 // marks the first block as the last
		if again, err := io.ReadAll(flate.NewReader(bytes.NewReader(shorter))); err == nil && bytes.Equal(again, data) {
			return shorter
		}
	}
	return packed
}
