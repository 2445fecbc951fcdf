package zipfile

import (
	"archive/zip"
	"cmp"
	"fmt"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

func (u *unpacker) totals() (size, packed uint64, count string) {
	for _, entry := range u.entries {
		size, packed = size+entry.UncompressedSize64, packed+entry.CompressedSize64
	}
	return size, packed, files.Count(len(u.entries), "file", "files")
}

// list is unzip's -l and -v.
func (u *unpacker) list() {
	size, packed, count := u.totals()
	head := "  Length      Date    Time    Name\n---------  ---------- -----   ----\n"
	foot := fmt.Sprintf("---------                     -------\n%9d                     %s\n", size, count)
	if u.mode == 'v' {
		head = " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name\n--------  ------  ------- ---- ---------- ----- --------  ----\n"
		foot = fmt.Sprintf("--------          -------  ---%28s-------\n%8d %16d %3.0f%%%28[1]s%[5]s\n", "", size, packed, saving(size, packed), count)
	}
	if u.quiet > 1 {
		head, foot = "", ""
	}
	u.c.Stdout.WriteString(head)
	for _, entry := range u.entries {
		h := &entry.FileHeader
		when := timeOf(h, u.zone).Format("2006-01-02 15:04")
		if u.mode == 'l' {
			u.c.Stdout.Printf("%9d  %s   %s\n", h.UncompressedSize64, when, nameOf(h))
			continue
		}
		method := cmp.Or(map[uint16]string{zip.Store: "Stored", zip.Deflate: "Defl:N", methodBzip2: "BZip2"}[h.Method], "Unk")
		u.c.Stdout.Printf("%8d  %-7s%8d %3.0f%% %s %08x  %s\n", h.UncompressedSize64, method, h.CompressedSize64,
			saving(h.UncompressedSize64, h.CompressedSize64), when, h.CRC32, nameOf(h))
	}
	u.c.Stdout.WriteString(foot)
}

// Zipinfo runs zipinfo.
func Zipinfo(c *command.Call) error {
	var names, long, header, totals bool
	u, f := &unpacker{c: c}, c.Flags()
	f.Bool(&names, "-1, -2", "list only the names")
	f.Bool(&long, "-l", "list the compressed sizes too")
	f.Bool(&header, "-h", "print only the header")
	f.Bool(&totals, "-t", "print only the totals")
	f.Accept("-s", "the default")
	f.Refuse("-m, -v, -T, -z", "use -l, or unzip -v")
	return u.eachArchive(f, func() { u.inform(names, long, header, totals) })
}

func (u *unpacker) inform(names, long, header, totals bool) {
	c := u.c
	listing, whole := names || long || !header && !totals || len(u.included.globs) > 0, !names && len(u.included.globs)+len(u.excluded.globs) == 0
	if header || listing && whole {
		c.Stdout.Printf("Archive:  %s\nZip file size: %d bytes, number of entries: %d\n", u.name, u.size, len(u.File))
	}
	for _, entry := range u.entries {
		if names {
			c.Stdout.WriteString(nameOf(&entry.FileHeader) + "\n")
		} else if listing {
			u.describe(&entry.FileHeader, long)
		}
	}
	if size, packed, count := u.totals(); totals || listing && whole {
		c.Stdout.Printf("%s, %d bytes uncompressed, %d bytes compressed:  %.1f%%\n", count, size, packed, saving(size, packed))
	}
	for _, pattern := range u.included.unmatched() {
		u.warn(statusNoMatch, "caution: filename not matched:  %s", pattern)
	}
}

func (u *unpacker) describe(h *zip.FileHeader, long bool) {
	system, packed := cmp.Or(map[uint16]string{0: "fat", 3: "unx"}[h.CreatorVersion>>8], "???"), ""
	if long {
		packed = fmt.Sprintf(" %8d", h.CompressedSize64)
	}
	u.c.Stdout.Printf("%s %4.1f %s %8d bx%s %s %s %s\n", files.ModeString(h.Mode()), float64(h.CreatorVersion&0xff)/10, system, h.UncompressedSize64,
		packed, cmp.Or(map[uint16]string{zip.Store: "stor", zip.Deflate: "defN", methodBzip2: "bzp2"}[h.Method], "u???"),
		timeOf(h, u.zone).Format("06-Jan-02 15:04"), nameOf(h))
}
