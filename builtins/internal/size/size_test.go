package size

import (
	"errors"
	"math"
	"testing"
)

func TestParse(t *testing.T) {
	for _, test := range []struct {
		text string
		want int64
		err  error
	}{
		{"0", 0, nil}, {" +12", 12, nil}, {"2b", 1024, nil}, {"1k", 1024, nil}, {"K", 1024, nil},
		{"3KB", 3000, nil}, {"1kB", 1000, nil}, {"2MiB", 2 << 20, nil}, {"7E", 7 << 60, nil}, {"0Y", 0, nil},
		{"8E", math.MaxInt64, ErrRange}, {"99999999999999999999", math.MaxInt64, ErrRange},
		{"", 0, ErrSyntax}, {"-1", 0, ErrSyntax}, {"1.5K", 0, ErrSyntax}, {"1Ki", 0, ErrSyntax}, {"1B", 0, ErrSyntax},
	} {
		if got, err := Parse(test.text); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("Parse(%q) = %d, %v; want %d, %v", test.text, got, err, test.want, test.err)
		}
	}
}

func TestHuman(t *testing.T) {
	for _, test := range []struct {
		n    int64
		base int
		want string
	}{
		{0, 1024, "0"}, {1023, 1024, "1023"}, {1024, 1024, "1.0K"}, {1025, 1024, "1.1K"},
		{10239, 1024, "10K"}, {10241, 1024, "11K"}, {1023 << 10, 1024, "1023K"}, {1<<20 - 1, 1024, "1.0M"},
		{math.MaxInt64, 1024, "8.0E"}, {1000, 1000, "1.0k"}, {999001, 1000, "1.0M"}, {math.MaxInt64, 1000, "9.3E"},
	} {
		if got := Human(test.n, test.base); got != test.want {
			t.Errorf("Human(%d, %d) = %q, want %q", test.n, test.base, got, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1", "2KiB", "9Y", "b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, _ := Parse(text); n < 0 {
			t.Errorf("Parse(%q) = %d", text, n)
		}
	})
}
