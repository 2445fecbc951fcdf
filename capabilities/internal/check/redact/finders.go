package redact

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/policy"
)

// A finder returns the start and end of each piece of one kind of data in a text.
type finder struct {
	prefix string // of its tokens, such as EMAIL
	find   func(text string) [][]int
}

var (
	builtinFinders = map[string]func(string) [][]int{"email": findEmails, "phone": findPhones, "card": findCards}
	redactionName  = lazy.Regexp(`^[A-Za-z][\w-]*$`)
)

// Compile checks a policy's redactions. An error names the key that is wrong.
func Compile(redactions []policy.Redaction) (Kinds, error) {
	var finders []finder
	for i, r := range redactions {
		f := finder{prefix: strings.ToUpper(strings.ReplaceAll(r.Name, "-", "_")), find: builtinFinders[r.Name]}
		if !redactionName().MatchString(r.Name) {
			return nil, fmt.Errorf("policy.redact[%d].name is %q; it must be a letter, then letters, digits, _ or -", i, r.Name)
		}
		if r.Pattern != "" {
			re, err := regexp.Compile(r.Pattern)
			if err != nil {
				return nil, fmt.Errorf("policy.redact[%d].pattern: %w", i, err)
			}
			if re.MatchString("") {
				return nil, fmt.Errorf("policy.redact[%d].pattern matches the empty string", i)
			}
			f.find = func(text string) [][]int { return re.FindAllStringIndex(text, -1) }
		}
		if f.find == nil {
			return nil, fmt.Errorf(`policy.redact[%d]: %q needs a pattern; only "email", "phone" and "card" are built in`, i, r.Name)
		}
		finders = append(finders, f)
	}
	return finders, nil
}

var emailDomain = lazy.Regexp(`^(?:[\p{Latin}\p{Cyrillic}\p{Greek}\d-]+\.)+(?:xn--[a-z\d-]+|[\p{Latin}\p{Cyrillic}\p{Greek}]{2,})`)

// findEmails works outward from each @, which is far quicker than one expression.
func findEmails(text string) (spans [][]int) {
	for from := 0; ; {
		at := strings.IndexByte(text[from:], '@')
		if at < 0 {
			return spans
		}
		at += from
		start := at
		for start > from {
			r, size := utf8.DecodeLastRuneInString(text[from:start])
			if !strings.ContainsRune("._%+-'", r) && !unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Digit) {
				break
			}
			start -= size
		}
		start = at - len(strings.TrimLeft(text[start:at], ".'-+"))
		from = at + 1
		if domain := emailDomain().FindString(text[from:min(len(text), from+255)]); start < at && domain != "" {
			from += len(domain)
			spans = append(spans, []int{start, from})
		}
	}
}

var (
	// A bare row of digits is taken for an id: a phone number shows a +, an area code or groups.
	phoneNumber = lazy.Regexp(`^(?:\+[1-9]\d{0,14}(?:[ .-]?\(\d{1,4}\)\d{0,8})?(?:[ .-]\d{1,12}){0,5}` +
		`|(?:1[ .-]?)?\(\d{2,5}\)[ .-]?\d{3,4}[ .-]?\d{3,4}` +
		`|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}` +
		`|1[3-9]\d[ -]\d{4}[ -]\d{4}` +
		`|0[1-9]\d{0,3}[ -]\d{3,4}[ -]?\d{3,4}` +
		`|0[1-9](?:[ .]\d\d){4})`)
	cardNumber = lazy.Regexp(`^(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|3\d{3}[ -]\d{6}[ -]\d{4,5})`)
)

func findPhones(text string) [][]int {
	return findNumbers(text, phoneNumber(), func(digits []byte) bool { return len(digits) >= 8 && len(digits) <= 15 })
}

func findCards(text string) [][]int {
	return findNumbers(text, cardNumber(), func(digits []byte) bool { return len(digits) >= 13 && passesLuhn(digits) })
}

// findNumbers tries form wherever a number starts. A match that is not valid loses
// its last groups, which may belong to what follows.
func findNumbers(text string, form *regexp.Regexp, valid func(digits []byte) bool) (spans [][]int) {
	const shortest, longest = 9, 40
	for i := 0; i+shortest <= len(text); i++ {
		if c := text[i]; !isDigit(c) && c != '+' && c != '(' || continuesWord(text, i-1, -1) ||
			strings.Trim(text[i:i+shortest], "0123456789+() .-") != "" {
			continue
		}
		number := form.FindString(text[i:min(len(text), i+longest)])
		for number != "" && (continuesWord(text, i+len(number), 1) || !valid(digitsOf(number))) {
			number = number[:max(0, strings.LastIndexAny(number, " .-"))]
		}
		if number != "" && form.FindString(number) == number {
			spans = append(spans, []int{i, i + len(number)})
			i += len(number) - 1
		}
	}
	return spans
}

// continuesWord reports whether text[i] joins the number beside it to a longer word,
// as in a hash, a decimal or a UUID. step leads away from the number.
func continuesWord(text string, i, step int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	if c := text[i]; c == '.' || c == '-' {
		return i+step >= 0 && i+step < len(text) && isDigit(text[i+step])
	}
	extension := step > 0 && text[i] == 'x'
	return isDigit(text[i]) || !extension && text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z'
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func digitsOf(number string) (digits []byte) {
	for i := range len(number) {
		if isDigit(number[i]) {
			digits = append(digits, number[i]-'0')
		}
	}
	return digits
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = digit*2/10 + digit*2%10
		}
		sum += int(digit)
	}
	return sum%10 == 0
}
