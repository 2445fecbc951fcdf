// Package charset reads and writes characters in the encodings that iconv knows.
// Unlike the transformers of x/text, it says exactly which input was not valid.
package charset

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// What Decode returns in place of a character.
const (
	Invalid    rune = -1 - iota
	Incomplete      // the text ends within a character
	Nothing         // a byte order mark
)

// A Codec is one encoding, for one stream.
type Codec interface {
	// Decode returns the first character of text, which is not empty, and its length.
	Decode(text []byte) (r rune, size int)

	// Append appends a character, or reports that the encoding lacks it.
	Append(to []byte, r rune) ([]byte, bool)
}

type entry struct {
	names string // the usual one first
	codec func() Codec
}

func table() []entry {
	single := func(names string, m *charmap.Charmap) entry {
		return entry{names, func() Codec { return singleByte{m, strings.HasPrefix(names, "ISO")} }}
	}
	multi := func(names string, e encoding.Encoding) entry {
		return entry{names, func() Codec { return &multiByte{decoder: e.NewDecoder(), encoder: e.NewEncoder()} }}
	}
	wide := func(names string, w wideUnits) entry { return entry{names, func() Codec { return &w }} }
	return []entry{
		{"UTF-8", func() Codec { return utf8Codec{} }},
		{"ASCII US-ASCII ANSI_X3.4-1968", func() Codec { return ascii{} }},
		wide("UTF-16 UNICODE", wideUnits{size: 2, marked: true}),
		wide("UTF-16LE", wideUnits{size: 2}), wide("UTF-16BE", wideUnits{size: 2, big: true}),
		wide("UCS-2 UCS-2LE", wideUnits{size: 2, basic: true}), wide("UCS-2BE", wideUnits{size: 2, basic: true, big: true}),
		wide("UTF-32", wideUnits{size: 4, marked: true}),
		wide("UTF-32LE UCS-4LE WCHAR_T", wideUnits{size: 4}), wide("UTF-32BE UCS-4 UCS-4BE", wideUnits{size: 4, big: true}),
		single("ISO-8859-1 LATIN1 L1 CP819", charmap.ISO8859_1), single("ISO-8859-2 LATIN2 L2", charmap.ISO8859_2),
		single("ISO-8859-3 LATIN3", charmap.ISO8859_3), single("ISO-8859-4 LATIN4", charmap.ISO8859_4),
		single("ISO-8859-5 CYRILLIC", charmap.ISO8859_5), single("ISO-8859-6 ARABIC", charmap.ISO8859_6),
		single("ISO-8859-7 GREEK", charmap.ISO8859_7), single("ISO-8859-8 HEBREW", charmap.ISO8859_8),
		single("ISO-8859-9 LATIN5", charmap.ISO8859_9), single("ISO-8859-10 LATIN6", charmap.ISO8859_10),
		single("ISO-8859-13 LATIN7", charmap.ISO8859_13), single("ISO-8859-14 LATIN8", charmap.ISO8859_14),
		single("ISO-8859-15 LATIN9", charmap.ISO8859_15), single("ISO-8859-16 LATIN10", charmap.ISO8859_16),
		single("WINDOWS-874 CP874", charmap.Windows874), single("WINDOWS-1250 CP1250", charmap.Windows1250),
		single("WINDOWS-1251 CP1251", charmap.Windows1251), single("WINDOWS-1252 CP1252 MS-ANSI", charmap.Windows1252),
		single("WINDOWS-1253 CP1253", charmap.Windows1253), single("WINDOWS-1254 CP1254", charmap.Windows1254),
		single("WINDOWS-1255 CP1255", charmap.Windows1255), single("WINDOWS-1256 CP1256", charmap.Windows1256),
		single("WINDOWS-1257 CP1257", charmap.Windows1257), single("WINDOWS-1258 CP1258", charmap.Windows1258),
		single("IBM037 CP037 EBCDIC-CP-US", charmap.CodePage037), single("IBM1047 CP1047", charmap.CodePage1047),
		single("IBM437 CP437", charmap.CodePage437), single("IBM850 CP850", charmap.CodePage850),
		single("IBM852 CP852", charmap.CodePage852), single("IBM866 CP866", charmap.CodePage866),
		single("KOI8-R", charmap.KOI8R), single("KOI8-U", charmap.KOI8U), single("MACINTOSH MAC", charmap.Macintosh),
		multi("SHIFT_JIS SJIS CP932 WINDOWS-31J", japanese.ShiftJIS), multi("EUC-JP", japanese.EUCJP),
		multi("EUC-KR CP949 UHC", korean.EUCKR), multi("BIG5 CP950", traditionalchinese.Big5),
		multi("GBK CP936 GB2312 EUC-CN", simplifiedchinese.GBK), multi("GB18030", simplifiedchinese.GB18030),
	}
}

func bare(name string) string { return strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", "") }

// Lookup returns a new Codec for an encoding, or nil. Case, dashes and underscores do not count.
func Lookup(name string) Codec {
	name = bare(strings.ToUpper(name))
	for _, e := range table() {
		if slices.Contains(strings.Fields(bare(e.names)), name) {
			return e.codec()
		}
	}
	return nil
}

// Names returns every name that Lookup knows.
func Names() (names []string) {
	for _, e := range table() {
		names = append(names, strings.Fields(e.names)...)
	}
	return slices.Sorted(slices.Values(names))
}

type utf8Codec struct{}

func (utf8Codec) Decode(text []byte) (rune, int) {
	r, size := utf8.DecodeRune(text)
	switch {
	case r != utf8.RuneError || size > 1:
		return r, size
	case utf8.FullRune(text):
		return Invalid, 1
	}
	return Incomplete, 0
}

func (utf8Codec) Append(to []byte, r rune) ([]byte, bool) { return utf8.AppendRune(to, r), true }

type ascii struct{}

func (ascii) Decode(text []byte) (rune, int) {
	if text[0] >= utf8.RuneSelf {
		return Invalid, 1
	}
	return rune(text[0]), 1
}

func (ascii) Append(to []byte, r rune) ([]byte, bool) {
	if r >= utf8.RuneSelf {
		return to, false
	}
	return append(to, byte(r)), true
}

type singleByte struct {
	table    *charmap.Charmap
	controls bool // 0x80 to 0x9f stand for themselves, which some of the tables leave out
}

func (s singleByte) Decode(text []byte) (rune, int) {
	if s.controls && text[0] < 0xa0 {
		return rune(text[0]), 1
	}
	if r := s.table.DecodeByte(text[0]); r != utf8.RuneError {
		return r, 1
	}
	return Invalid, 1
}

func (s singleByte) Append(to []byte, r rune) ([]byte, bool) {
	if s.controls && r < 0xa0 {
		return append(to, byte(r)), true
	}
	if b, ok := s.table.EncodeRune(r); ok && r != utf8.RuneError {
		return append(to, b), true
	}
	return to, false
}

type multiByte struct {
	decoder *encoding.Decoder
	encoder *encoding.Encoder
	in, out [8]byte
}

func (m *multiByte) Decode(text []byte) (rune, int) {
	for size := 1; size <= min(len(text), len(m.in)); size++ {
		if n, used, _ := m.decoder.Transform(m.out[:], text[:size], false); used > 0 {
			if bytes.ContainsRune(m.out[:n], utf8.RuneError) {
				return Invalid, 1
			}
			r, _ := utf8.DecodeRune(m.out[:n])
			return r, used
		}
	}
	return Incomplete, 0
}

func (m *multiByte) Append(to []byte, r rune) ([]byte, bool) {
	n, _, err := m.encoder.Transform(m.out[:], utf8.AppendRune(m.in[:0], r), true)
	return append(to, m.out[:n]...), err == nil
}
