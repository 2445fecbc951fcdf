package regex

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var (
	basic    = Options{Syntax: Basic}
	extended = Options{Syntax: Extended}
	awk      = Options{Syntax: Awk}
	perl     = Options{Syntax: Perl}
)

var matchCases = []struct {
	opts          Options
	pattern, text string
	from          int
	want          []int
}{
	{basic, `a\|ab\|abc`, "xabcd", 0, []int{1, 4}},
	{basic, `\(a*\)b\1`, "aabaaa", 0, []int{0, 5, 0, 2}},
	{basic, `*a+^$b`, "*a+^$b", 0, []int{0, 6}},
	{basic, `^*`, "*", 0, []int{0, 1}},
	{basic, `a\{2,3\}`, "aaaa", 0, []int{0, 3}},
	{basic, `^a`, "aa", 1, nil},
	{basic, `\<é\w*\>`, "aé été", 0, []int{4, 9}},
	{basic, `\ba`, "aa a", 1, []int{3, 4}},
	{basic, `a.*`, "\xffab\xffc", 0, []int{1, 3}},
	{basic, `[]\]*`, `]\x`, 0, []int{0, 2}},
	{Options{Bytes: true}, `a.`, "aé", 0, []int{0, 2}},
	{Options{FoldCase: true}, `É[a-c]`, "éB", 0, []int{0, 3}},
	{Options{Multiline: true}, `^b.*$`, "a\nbc\nd", 0, []int{2, 4}},
	{Options{Syntax: Fixed, WholeWord: true}, `a.`, "ba. a.", 0, []int{4, 6}},
	{extended, `(a|ab)(c|bcd)?`, "abcd", 0, []int{0, 4, 0, 1, 1, 4}},
	{extended, `(a)|b`, "b", 0, []int{0, 1, -1, -1}},
	{extended, `a{1`, "a{1", 0, []int{0, 3}},
	{extended, `(a*)*b`, strings.Repeat("a", 5000), 0, nil},
	{extended, `x*`, "", 0, []int{0, 0}},
	{awk, `[\t\]]+\/\y`, "a\t]/b", 0, []int{1, 4}},
	{awk, `\303\251`, "é", 0, []int{0, 2}},
	{perl, `a|ab`, "ab", 0, []int{0, 1}},
	{perl, `id=\K\d+`, "id=42", 0, []int{3, 5}},
	{perl, `(?<=a|bc)x(?!y)`, "axy bcx", 0, []int{6, 7}},
	{perl, `<(.+?)>`, "<a><b>", 0, []int{0, 3, 1, 2}},
	{perl, `a++a`, "aaa", 0, nil},
	{perl, `(?i)(?<x>a)\k<x>`, "aA", 0, []int{0, 2, 0, 1}},
	{perl, `a$`, "a\n", 0, []int{0, 1}},
	{perl, `\{(?:[^{}]|(?R))*\}`, "{{a}{b}", 0, []int{1, 4}},
	{perl, `(?x) \p{Lu} \Q.*\E+ # note`, "É.**", 0, []int{0, 5}},
	{perl, `^(?=a)(a+)+b`, strings.Repeat("a", 5000), 0, nil},
}

func TestSubmatches(t *testing.T) {
	for _, c := range matchCases {
		re, err := Compile(c.pattern, c.opts)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		if got, err := re.SubmatchesString(c.text, c.from, nil); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s in %.20q: got %v, %v; want %v", c.pattern, c.text, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		opts          Options
		pattern, want string
	}{
		{basic, `\(a`, `Unmatched ( or \(`},
		{basic, `a\)`, `Unmatched ) or \)`},
		{basic, `[a`, badBracket},
		{basic, `a\{1`, `Unmatched \{`},
		{basic, `a\`, "Trailing backslash"},
		{basic, `\1`, "Invalid back reference"},
		{basic, `[z-a]`, "Invalid range end"},
		{basic, `[[:x:]]`, "Invalid character class name"},
		{extended, `a{2,1}`, badInterval},
		{extended, `((a{999}){999}){999}`, errTooBig.Error()},
		{Options{Syntax: Extended, Strict: true}, `*a`, nothingBefore},
		{perl, `(a`, "missing closing parenthesis"},
		{perl, `\2(a)`, "reference to non-existent subpattern"},
	} {
		if _, err := Compile(c.pattern, c.opts); err == nil || err.Error() != c.want {
			t.Errorf("%s: got %v, want %s", c.pattern, err, c.want)
		}
	}
}

func TestRunawayIsAnError(t *testing.T) {
	for _, pattern := range []string{`^(a+)+\1[bc]`, `(?R)`} {
		re, err := Compile(pattern, perl)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := re.MatchString(strings.Repeat("a", 60)); !errors.Is(err, ErrTooCostly) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestNeedles(t *testing.T) {
	for pattern, want := range map[string]string{
		`func \w+Error\(`:      "Error(",
		`TODO|FIXME`:           "TODO FIXME",
		`a(first|second)+`:     "first second",
		`Needle(a|b)`:          "Needle",
		`x(first|second)?`:     "x",
		`TODO|\w+`:             "",
		`ab|cd|ef|gh|ij|kl|mn`: "",
	} {
		re, err := Compile(pattern, Options{Syntax: Extended})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, needle := range re.Needles() {
			got = append(got, needle.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", pattern, got, want)
		}
	}
}
