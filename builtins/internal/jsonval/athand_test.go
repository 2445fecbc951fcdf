package jsonval

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

// readAll returns every value and error, with its line, as jq --seq would meet them.
func readAll(d *Decoder) string {
	var out strings.Builder
	for {
		v, err := d.Next()
		d.count()
		fmt.Fprintln(&out, Text(v), err, d.newlines)
		if err != nil && (!d.Records || errors.Is(err, io.EOF)) {
			return out.String()
		}
	}
}

// wantSameAtHand compares the two ways to read a container. A byte at a time, none is ever at hand.
func wantSameAtHand(t *testing.T, text string, records bool) {
	t.Helper()
	text = " " + text // a byte order mark is only seen if it is read whole
	whole, pieces := NewDecoder(strings.NewReader(text)), NewDecoder(iotest.OneByteReader(strings.NewReader(text)))
	whole.buf = make([]byte, 0, 2*firstBufferSize)
	whole.Records, pieces.Records = records, records
	if got, want := readAll(whole), readAll(pieces); got != want {
		t.Fatalf("%q\ngot %s\nwant %s", text, got, want)
	}
}

func randomJSON(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	blank := func() string { return pick("", "", "", "", "", "", "", "", " ", "\n\t") }
	var parts []string
	switch kind := random.IntN(6); {
	case depth == 0 || kind < 2:
		return pick(`1`, `0`, `-1.50`, `1e999`, `nan`, `true`, `null`, `""`, `"a"`, `"\n\u00e9"`, `"more than sixteen bytes, é\"\\"`, "\"\xff\"")
	case kind == 2:
		for range random.IntN(4) {
			parts = append(parts, blank()+randomJSON(random, depth-1))
		}
		return "[" + strings.Join(parts, ",") + blank() + "]"
	}
	for _, key := range []string{`"a"`, `"b"`, `"\\b"`}[:random.IntN(4)] {
		if random.IntN(8) == 0 {
			key = pick(`"a"`, `"\u0061"`, `"\b"`, `""`, `"ab"`)
		}
		parts = append(parts, key+":"+blank()+randomJSON(random, depth-1))
	}
	return "{" + strings.Join(parts, ",") + blank() + "}"
}

func TestContainersAtHandReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for round := range 600 {
		records := round%5 == 0
		var text strings.Builder
		for range 1 + random.IntN(120) {
			if records {
				text.WriteByte(recordSeparator)
			}
			nesting := random.IntN(20) / 19 * (atHandDepth - 1)
			text.WriteString(strings.Repeat("[", nesting) + randomJSON(random, 3) + strings.Repeat("]", nesting) + "\n")
		}
		wantSameAtHand(t, text.String(), records)
		const marks = "{}[],:\" \\x1\x00\x1e"
		spoilt := []byte(text.String())
		spoilt[random.IntN(len(spoilt))] = marks[random.IntN(len(marks))]
		wantSameAtHand(t, string(spoilt), records)
	}
}

func TestRecordsThatShareALayoutStayApart(t *testing.T) {
	d := NewDecoder(strings.NewReader(strings.Repeat(`{"a":1,"b":2}`, 500)))
	all, err := All(d.Next)
	if err != nil || d.layouts == nil {
		t.Fatalf("no layout was used, or %v", err)
	}
	first, second := all.At(498).(*Object).With("c", true), all.At(499).(*Object).With("d", true)
	if got := Text(NewArray(first, second, all.At(497))); got != `[{"a":1,"b":2,"c":true},{"a":1,"b":2,"d":true},{"a":1,"b":2}]` {
		t.Error(got)
	}
}

func TestWideObjectsWithARepeatedKeyReadAsAnyOther(t *testing.T) {
	for keys := widestLayout - 2; keys <= widestLayout+2; keys++ {
		object := `{"k0":null`
		for i := range keys {
			object += fmt.Sprintf(`,"k%d":%d`, i, i)
		}
		wantSameAtHand(t, strings.Repeat(object+"}\n", 20), false)
	}
}
