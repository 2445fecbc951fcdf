package secret

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

// Hidden stands in a record where a script passed a credential of its own.
const Hidden = "***"

const (
	maxSearched   = 256 << 10 // of one string; no record keeps more
	maxRemembered = 32        // values, each of which costs a search of every string
	maxValueBytes = 8 << 10
	maxNesting    = 8 // of JSON in a string in JSON
	minEchoed     = 4
)

// A Record masks what is kept or shown of one call. It remembers the credentials in
// the arguments, so as to know them again in an error. The zero Record is ready for use.
type Record struct {
	found      Set
	remembered int
}

// Arguments returns a JSON value without the credentials in it.
func (r *Record) Arguments(arguments []byte) []byte {
	value, err := jsontree.ParseLenient(arguments)
	if err != nil {
		return []byte(`{"…":"too large to show"}`)
	}
	if !r.hide(value, false, 0) {
		return arguments
	}
	r.hideEchoes(value)
	return value.JSON()
}

// Text returns a message without the credentials in it, or those of the arguments.
func (r *Record) Text(text string) string {
	return r.hideInText(string(r.found.replace([]byte(text), Hidden, false)))
}

// hide reports whether it changed value. named says that its name is a credential's.
func (r *Record) hide(value *jsontree.Value, named bool, nesting int) (changed bool) {
	if named && value.Is(jsontree.String|jsontree.Number) && value.Text != "" {
		r.remember(value.Text)
		*value = jsontree.Value{Kind: jsontree.String, Text: Hidden}
		return true
	}
	if value.Kind == jsontree.String {
		before := value.Text
		value.Text = r.hideInString(before, nesting)
		return value.Text != before
	}
	for i, item := range value.Items {
		changed = r.hide(item, named || namesItem(value, i), nesting) || changed
	}
	return changed
}

// namesItem knows {"token": X}, {"name": "TOKEN", "value": X} and ["--token", X].
func namesItem(parent *jsontree.Value, i int) bool {
	if parent.Kind == jsontree.Array {
		flag := parent.Items[max(i-1, 0)].TextOf(jsontree.String)
		return i > 0 && strings.HasPrefix(flag, "--") && !strings.ContainsAny(flag, "= ") && namesCredential(flag)
	}
	key := strings.ToLower(parent.Keys[i])
	if key != "value" && key != "text" {
		return namesCredential(parent.Keys[i])
	}
	return slices.ContainsFunc([]string{"name", "Name", "key", "Key", "label", "element"}, func(label string) bool {
		name := parent.Get(label).TextOf(jsontree.String)
		return namesCredential(name) || key == "text" && label == "element" && strings.Contains(strings.ToLower(name), "password")
	})
}

func (r *Record) hideInString(text string, nesting int) string {
	trimmed := strings.TrimSpace(text)
	if nesting < maxNesting && len(text) <= maxSearched && (strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")) {
		if inner, err := jsontree.Parse([]byte(text)); err == nil {
			if r.hide(inner, false, nesting+1) {
				return string(inner.JSON())
			}
			return text
		}
	}
	return r.hideInText(text)
}

func (r *Record) hideInText(text string) string {
	var out strings.Builder
	copied := 0
	for _, s := range find(text[:min(len(text), maxSearched)]) {
		if value := text[s.start:s.end]; s.start >= copied && !strings.HasSuffix(value, Mask) {
			r.remember(unescape(value))
			out.WriteString(text[copied:s.start] + Hidden)
			copied = s.end
		} else if s.start < copied {
			copied = max(copied, s.end)
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func (r *Record) remember(value string) {
	if r.remembered < maxRemembered && len(value) <= maxValueBytes {
		r.remembered++
		if scheme, rest, _ := strings.Cut(value, " "); authScheme().MatchString(scheme) {
			value = rest
		}
		r.found.add(value, false, minEchoed)
	}
}

// hideEchoes masks a credential where it stands again under a plain name. A short or
// plain word stays, or a script could blank any word in the log by passing it as a password.
func (r *Record) hideEchoes(value *jsontree.Value) {
	if value.Kind == jsontree.String {
		for _, e := range r.found.entries {
			if looksRandom(e.value) {
				value.Text = strings.ReplaceAll(value.Text, e.value, Hidden)
			}
		}
	}
	for _, item := range value.Items {
		r.hideEchoes(item)
	}
}
