// Package filetype tells the common kinds of file from their content, in the words of file(1).
package filetype

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
)

// A Type is what a file is.
type Type struct {
	Description, MIME string
	Charset           string
}

// SampleSize is how much of a file Identify needs.
const SampleSize = 7 << 20

const binaryCharset = "binary"

// Identify returns the type of a file that starts with data.
func Identify(data []byte) Type {
	switch len(data) {
	case 0:
		return Type{"empty", "inode/x-empty", binaryCharset}
	case 1:
		return Type{"very short file (no magic)", "application/octet-stream", binaryCharset}
	}
	encoding, isText := readText(data)
	for _, format := range formats {
		if end := format.offset + len(format.magic); end <= len(data) && string(data[format.offset:end]) == format.magic && (!isText || format.mayBeText) {
			description := format.description
			if format.details != nil {
				description += format.details(sample(data))
			}
			return Type{description, format.mime, cmp.Or(encoding.charset, binaryCharset)}
		}
	}
	if !isText {
		return Type{"data", "application/octet-stream", binaryCharset}
	}
	return identifyText(data, encoding)
}

type format struct {
	offset            int
	magic             string
	description, mime string
	details           func(sample) string
	mayBeText         bool
}

var formats = []format{
	{0, "\x1f\x8b", "gzip compressed data", "application/gzip", gzipDetails, false},
	{0, "BZh", "bzip2 compressed data", "application/x-bzip2", func(s sample) string { return ", block size = " + s.text(3, 4) + "00k" }, false},
	{0, "\xfd7zXZ\x00", "XZ compressed data", "application/x-xz", xzDetails, false},
	{0, "\x28\xb5\x2f\xfd", "Zstandard compressed data (v0.8+)", "application/zstd", nil, false},
	{0, "7z\xbc\xaf\x27\x1c", "7-zip archive data", "application/x-7z-compressed", nil, false},
	{0, "PK\x03\x04", "Zip archive data", "application/zip", zipDetails, false},
	{0, "PK\x05\x06", "Zip archive data (empty)", "application/zip", nil, false},
	{257, "ustar  \x00", "POSIX tar archive (GNU)", "application/x-tar", nil, false},
	{257, "ustar\x00", "POSIX tar archive", "application/x-tar", nil, false},
	{0, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "PNG image data", "image/png", pngDetails, false},
	{0, "GIF8", "GIF image data", "image/gif", gifDetails, true},
	{0, "\xff\xd8\xff", "JPEG image data", "image/jpeg", nil, true},
	{8, "WEBP", "RIFF (little-endian) data, Web/P image", "image/webp", nil, false},
	{8, "WAVE", "RIFF (little-endian) data, WAVE audio", "audio/x-wav", nil, false},
	{0, "II*\x00", "TIFF image data, little-endian", "image/tiff", nil, false},
	{0, "MM\x00*", "TIFF image data, big-endian", "image/tiff", nil, false},
	{0, "ID3", "Audio file with ID3", "audio/mpeg", nil, false},
	{4, "ftyp", "ISO Media", "video/mp4", nil, false},
	{0, "wOFF", "Web Open Font Format", "font/woff", nil, false},
	{0, "wOF2", "Web Open Font Format (Version 2)", "font/woff2", nil, false},
	{0, "%PDF-", "PDF document", "application/pdf", func(s sample) string { return ", version " + s.text(5, 8) }, true},
	{0, "SQLite format 3\x00", "SQLite 3.x database", "application/vnd.sqlite3", nil, false},
	{0, "PAR1", "Apache Parquet", "application/octet-stream", nil, false},
	{0, "\x00asm", "WebAssembly (wasm) binary module", "application/wasm", nil, false},
	{0, "\x7fELF", "ELF", "application/x-executable", elfDetails, false},
	{0, "\xcf\xfa\xed\xfe", "Mach-O 64-bit", "application/x-mach-binary", nil, false},
	{0, "MZ", "MS-DOS executable", "application/x-dosexec", nil, false},
}

// A sample is a file's start. Reading past its end gives zeros and empty text.
type sample []byte

func (s sample) text(from, to int) string { return string(s[min(from, len(s)):min(to, len(s))]) }

func (s sample) padded(at int) []byte { return []byte(s.text(at, at+4) + "\x00\x00\x00\x00") }
func (s sample) byteAt(at int) byte   { return s.padded(at)[0] }
func (s sample) little16(at int) int  { return int(binary.LittleEndian.Uint16(s.padded(at))) }

func gzipDetails(s sample) (details string) {
	const hasName, unix = 8, 3
	if name, _, _ := strings.Cut(s.text(10, 266), "\x00"); s.byteAt(3) == hasName {
		details += `, was "` + name + `"`
	}
	if seconds := binary.LittleEndian.Uint32(s.padded(4)); seconds != 0 {
		details += ", last modified: " + time.Unix(int64(seconds), 0).UTC().Format(time.ANSIC)
	}
	details += map[byte]string{2: ", max compression", 4: ", max speed"}[s.byteAt(8)]
	if s.byteAt(9) == unix {
		details += ", from Unix"
	}
	if len(s) > 10 && len(s) < SampleSize {
		details += fmt.Sprint(", original size modulo 2^32 ", binary.LittleEndian.Uint32(s[len(s)-4:]))
	}
	return details
}

func xzDetails(s sample) string {
	return ", checksum " + cmp.Or(map[byte]string{1: "CRC32", 4: "CRC64", 10: "SHA-256"}[s.byteAt(7)], "NONE")
}

func zipDetails(s sample) string {
	method := map[int]string{0: ", compression method=store", 8: ", compression method=deflate"}[s.little16(8)]
	return fmt.Sprintf(", at least v%d.%d to extract%s", s.byteAt(4)/10, s.byteAt(4)%10, method)
}

func pngDetails(s sample) string {
	colour := map[byte]string{0: " grayscale", 2: "/color RGB", 3: " colormap", 4: " gray+alpha", 6: "/color RGBA"}[s.byteAt(25)]
	order := "non-interlaced"
	if s.byteAt(28) != 0 {
		order = "interlaced"
	}
	return fmt.Sprintf(", %d x %d, %d-bit%s, %s", binary.BigEndian.Uint32(s.padded(16)), binary.BigEndian.Uint32(s.padded(20)), s.byteAt(24), colour, order)
}

func gifDetails(s sample) string {
	return fmt.Sprintf(", version %s, %d x %d", s.text(3, 6), s.little16(6), s.little16(8))
}

func elfDetails(s sample) string {
	if s.byteAt(5) != 1 {
		return fmt.Sprintf(" %d-bit MSB", 32*int(s.byteAt(4)))
	}
	kind := map[int]string{1: " relocatable", 2: " executable", 3: " shared object", 4: " core file"}[s.little16(16)]
	machine := map[int]string{3: ", Intel 80386", 40: ", ARM", 62: ", x86-64", 183: ", ARM aarch64"}[s.little16(18)]
	return fmt.Sprintf(" %d-bit LSB%s%s", 32*int(s.byteAt(4)), kind, machine)
}
