package order

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func newOrder(specs ...string) (*Order, error) {
	options := Options{Separator: Blanks}
	for _, spec := range specs {
		key, err := ParseKey(spec)
		if err != nil {
			return nil, err
		}
		options.Keys = append(options.Keys, key)
	}
	return New(options)
}

// checkSort holds the radix sort to a comparison sort.
func checkSort(t *testing.T, o *Order, data []byte) {
	t.Helper()
	var lines []*Line
	for text := range bytes.Lines(data) {
		line := new(Line)
		o.Load(line, text[:len(text)-1])
		lines = append(lines, line)
	}
	slices.SortStableFunc(lines, o.Compare)
	got := slices.Collect(o.Sort(data, '\n'))
	if !slices.EqualFunc(got, lines, func(text []byte, line *Line) bool { return string(text) == string(line.Text)+"\n" }) {
		t.Errorf("%q was sorted as %q", data, got)
	}
}

func TestSortAgreesWithCompare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "commonprefix", "\x00", "\xff", " ", "1", "20", "-", ".", "K", "\n", "\n"}
	for _, specs := range [][]string{nil, {"2"}, {"1n", "2,2r"}, {"1.2V"}, {"1h", "2g"}} {
		for _, reverse := range []bool{false, true} {
			o, err := newOrder(specs...)
			if err != nil {
				t.Fatal(err)
			}
			var data []byte
			for range 10000 {
				data = append(data, pieces[random.IntN(len(pieces))]...)
			}
			o.reverse = reverse
			checkSort(t, o, append(data, '\n'))
		}
	}
}

func FuzzSort(f *testing.F) {
	for _, spec := range []string{"1", "2.2b,3.1r", "1g", "1V", "1Mf"} {
		f.Add(spec, "b 0x1.p 2\n-1e-400 a\n.tar.gz")
	}
	f.Fuzz(func(t *testing.T, spec, text string) {
		if o, err := newOrder(spec); err == nil {
			checkSort(t, o, []byte(text+"\n"))
		}
	})
}

func BenchmarkSort(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var data []byte
	for range 150000 {
		data = fmt.Appendf(data, "user=u%d %d v1.%d\n", random.IntN(5000), random.IntN(1e6), random.IntN(100))
	}
	for _, specs := range [][]string{nil, {"2,2nr", "1,1"}, {"3V"}} {
		b.Run(fmt.Sprint(specs), func(b *testing.B) {
			o, _ := newOrder(specs...)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				o.Sort(data, '\n')
			}
		})
	}
}
