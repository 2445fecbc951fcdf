package settings

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// swap replaces the server "old" by "new".
func swap(f *File) error {
	return errors.Join(f.Delete(Path{"s", "old"}), f.Set(Path{"s", "new"}, map[string]any{"args": []string{`C:\a "b"`}}))
}

func TestAnEditLeavesAllElseAsItWas(t *testing.T) {
	const table = "[s.new]\nargs = [\"C:\\\\a \\\"b\\\"\"]\n"
	const member = "\"new\": {\n      \"args\": [\n        \"C:\\\\a \\\"b\\\"\"\n      ]\n    }"
	for _, c := range []struct{ what, name, text, want string }{
		{"no file", "a.json", "", "{\n  \"s\": {\n    " + member + "\n  }\n}\n"},
		{"only a comment", "a.json", "// mine", "// mine\n{\n  \"s\": {\n    " + member + "\n  }\n}\n"},
		{"a null section", "a.json", `{"s": null}`, "{\"s\": {\n    " + member + "\n  }}"},
		{"numbers and escapes", "a.json", `{"n": 1.10, "u": "\u00e9", "s": {"old": {}}}`, "{\"n\": 1.10, \"u\": \"\\u00e9\", \"s\": {\n    " + member + "\n  }}"},
		{"comments all round", "a.json",
			"{\n  \"s\": {\n    // above\n    \"old\": {\"url\": \"a://b\" /* in */}, // beside\n    \"kept\": 1, // last\n  },\n} // end",
			"{\n  \"s\": {\n    // above\n    /* in */\n    // beside\n    \"kept\": 1, // last\n    " + member + ",\n  },\n} // end"},
		{"tables", "a.toml",
			"a = 1 # one\n\n[s.old] # head\nx = [\n  1, # in\n]\n# between\ny = '''\n[s.fake]\n'''\n[other]\nb = 2\n[s.\"old\".env]\nK = 'v'",
			"a = 1 # one\n\n# head\n# in\n# between\n[other]\nb = 2\n\n" + table},
		{"keys of a section", "a.toml", "[s]\nold = {x = 1}\nkept.x = 2\n", "[s]\nkept.x = 2\n\n" + table},
		{"dotted keys", "a.toml", "s.old.x = 1\ns.kept = {x = 2}\n[t]\n", "s.kept = {x = 2}\n[t]\n\n" + table},
		{"an inline section", "a.toml", "s = {old = {x = 1}, kept = {x = 2}} # all\nz = 1\n", "# all\nz = 1\n\n[s]\nkept = {x = 2}\n\n" + table},
	} {
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		for saved, as := range map[string]func(string) string{
			"plain": func(s string) string { return s },
			"BOM":   func(s string) string { return "\uFEFF" + s },
			"UTF16": func(s string) string { return must(utf16.NewEncoder().String("\uFEFF" + s))[2:] },
			"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			if saved == "CRLF" && !strings.Contains(c.text, "\n") {
				continue
			}
			before, f := must(Parse(c.name, []byte(as(c.text)))), must(Parse(c.name, []byte(as(c.text))))
			if err := swap(f); err != nil || string(f.Bytes()) != as(c.want) {
				t.Errorf("%s, %s: %v\ngot\n%s\nwant\n%s", c.what, saved, err, f.Bytes(), as(c.want))
			}
			err := errors.Join(f.Delete(Path{"s", "new"}), f.Restore(Path{"s", "old"}, before))
			if err != nil || !reflect.DeepEqual(f.Get("s", "old"), before.Get("s", "old")) || strings.Count(string(f.text), " in") != strings.Count(c.text, " in") {
				t.Errorf("%s, %s: restoring gave %v\n%s", c.what, saved, err, f.text)
			}
		}
	}
}

func TestListsKeepTheirLayout(t *testing.T) {
	for text, want := range map[string]string{
		`{"l": ["a"]}`: `{"l": ["a", "b"]}`,
		"{\n\t\"l\": [\n\t\t\"a\" // why\n\t]\n}": "{\n\t\"l\": [\n\t\t\"a\", // why\n\t\t\"b\"\n\t]\n}",
	} {
		f := must(Parse("a.json", []byte(text)))
		if err := errors.Join(f.Append(Path{"l"}, "b"), f.Append(Path{"l"}, "b")); err != nil || string(f.Bytes()) != want {
			t.Errorf("appending gave %v\n%s", err, f.Bytes())
		}
		if err := f.Withdraw(Path{"l"}, "b"); err != nil || string(f.Bytes()) != text {
			t.Errorf("withdrawing gave %v\n%s", err, f.Bytes())
		}
	}
}

func TestAnEditThatWouldLoseSomethingIsRefused(t *testing.T) {
	for _, text := range []string{`{"s": []}`, `[]`, `{"s": {"old": 1, "old": 2}}`} {
		if err := swap(must(Parse("a.json", []byte(text)))); err == nil {
			t.Errorf("%s was edited", text)
		}
	}
}

func TestSaveKeepsModeAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs modes and links")
	}
	t.Chdir(t.TempDir())
	err := errors.Join(os.WriteFile("real", []byte("1"), 0o640), os.Symlink("real", "link"), os.Symlink("later", "dangling"),
		os.WriteFile("one", []byte("1"), 0o600), os.Link("one", "other"))
	if err = errors.Join(err, Save(Change{"link", []byte("1"), []byte("2")}, Change{"one", []byte("1"), []byte("2")}, Change{"dangling", nil, []byte("2")})); err != nil {
		t.Fatal(err)
	}
	for name, mode := range map[string]os.FileMode{"real": 0o640, "other": 0o600, "later": 0o600} {
		if text, info := must(os.ReadFile(name)), must(os.Stat(name)); string(text) != "2" || info.Mode() != mode {
			t.Errorf("%s holds %s, with mode %v", name, text, info.Mode())
		}
	}
}

func TestSaveChangesAllOrNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a", []byte("1"), 0o600), os.WriteFile("b", []byte("edited"), 0o600)); err != nil {
		t.Fatal(err)
	}
	err := Save(Change{"a", []byte("1"), []byte("2")}, Change{"new", nil, []byte("2")}, Change{"b", []byte("1"), []byte("2")})
	if err == nil || string(must(os.ReadFile("a"))) != "1" || string(must(os.ReadFile("b"))) != "edited" || len(must(filepath.Glob("*"))) != 2 {
		t.Errorf("got %v, and the files %v", err, must(filepath.Glob("*")))
	}
}
