package charset

import "testing"

func TestEveryEncodingReadsWhatItWrites(t *testing.T) {
	const sample = "az09éЖ€日😀"
	for _, name := range Names() {
		writer, reader := Lookup(name), Lookup(name)
		var encoded []byte
		var written, read []rune
		for _, r := range sample {
			var ok bool
			if encoded, ok = writer.Append(encoded, r); ok {
				written = append(written, r)
			}
		}
		for len(encoded) > 0 {
			r, size := reader.Decode(encoded)
			if encoded = encoded[max(size, 1):]; r != Nothing {
				read = append(read, r)
			}
		}
		if string(read) != string(written) || len(read) < len("az09") {
			t.Errorf("%s: wrote %q, read %q", name, string(written), string(read))
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfe\x3d\xd8"))
	f.Add([]byte("\x81\x30\x81"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, e := range table() {
			codec := e.codec()
			for rest := text; len(rest) > 0; {
				r, size := codec.Decode(rest)
				if r == Incomplete {
					break
				}
				if size < 1 || size > len(rest) {
					t.Fatalf("%s took %d bytes of %q", e.names, size, rest)
				}
				rest = rest[size:]
			}
		}
	})
}
