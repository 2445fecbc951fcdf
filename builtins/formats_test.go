package builtins_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

// A scriptCase is a script, all of its stdout, and a part of its stderr, which is otherwise empty.
type scriptCase struct{ name, script, stdout, stderr string }

func checkScripts(t *testing.T, cases []scriptCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := run(t, c.script)
			if got.stdout != c.stdout || !strings.Contains(got.stderr, c.stderr) || c.stderr == "" && got.stderr != "" {
				t.Errorf("%.2000s\nstdout %q\nwant   %q\nstderr %q\nwant   %q", c.script, got.stdout, c.stdout, got.stderr, c.stderr)
			}
		})
	}
}

func TestReplace(t *testing.T) {
	checkScripts(t, []scriptCase{
		{"once", `printf 'a.*b\n- x' > f; chmod 755 f; replace f $'.*b\n- x' '-$1&'; cat f; stat -c %a f`, "a-$1&755\n", ""},
		{"twice", `printf 'a\nb\na\n' > f; replace f a c; echo $?; cat f`, "1\na\nb\na\n", "(lines 1, 3)"},
		{"overlapping", `echo aaa > f; replace f aa b; cat f`, "aaa\n", "more than once"},
		{"all", `echo a a > f; replace --all f a b; replace f b '' --all; cat f`, " \n", ""},
		{"all of none", `echo a > f; replace --all f b c; echo $?`, "1\n", "does not occur"},
		{"other white space", `printf 'if x:\n\ty\n' > f; replace f $'if x:\n  y' z`, "", "other white space"},
		{"empty", `echo a > f; replace f '' b; cat f`, "a\n", "OLD is empty"},
		{"BOM and CRLF", `printf '\xef\xbb\xbfa\r\nb\r\n' > f; replace f $'a\nb' $'c\nd\ne'; cat f`, "\ufeffc\r\nd\r\ne\r\n", ""},
		{"through a link", `echo a > f; ln -s f l; replace l a b; cat f; readlink l`, "b\nf\n", ""},
		{"no file", `replace f a b; ls`, "", "f: No such file"},
	})
}

func TestApplyPatch(t *testing.T) {
	patch := func(body string) string {
		return "\napply_patch <<'E'\n*** Begin Patch\n" + body + "\n*** End Patch\nE\n"
	}
	quiet := func(body string) string { return strings.Replace(patch(body), "<<", ">/dev/null <<", 1) }
	const twins = `printf 'def a():\n  x\ndef b():\n  x\n' > f`
	checkScripts(t, []scriptCase{
		{"every action", "seq 3 > f; chmod 755 f; : > old" +
			patch("*** Delete File: old\n*** Update File: f\n*** Move to: d/g\n@@\n 1\n-2\n+two\n*** Add File: n/new\n+a\n+\n+b") + "cat d/g n/new; ls; stat -c %a d/g n/new",
			"Success. Updated the following files:\nA n/new\nM d/g\nD old\n1\ntwo\n3\na\n\nb\nd\nn\n755\n644\n", ""},
		{"as an argument", "apply_patch $'*** Begin Patch\\n*** Add File: e\\n*** End Patch' >/dev/null; wc -c e", "0 e\n", ""},
		{"all or nothing", "seq 3 > f" + patch("*** Add File: n\n+a\n*** Update File: f\n-4\n+5") + "echo $?; ls", "1\nf\n", "not found"},
		{"a failed write is undone", "seq 1 > f; mkdir d; chmod 555 d" + patch("*** Update File: f\n-1\n+2\n*** Add File: d/n\n+a") + "cat f", "1\n", "nothing was changed"},
		{"an anchor chooses", twins + quiet("*** Update File: f\n@@ def b():\n-  x\n+  y") + "cat f", "def a():\n  x\ndef b():\n  y\n", ""},
		{"an anchor is repeated", twins + quiet("*** Update File: f\n@@ def b():\n def b():\n+  y") + "cat f", "def a():\n  x\ndef b():\n  y\n  x\n", ""},
		{"the end chooses", twins + quiet("*** Update File: f\n-  x\n+  y\n*** End of File") + "cat f", "def a():\n  x\ndef b():\n  y\n", ""},
		{"nothing chooses", twins + patch("*** Update File: f\n-  x\n+  y") + "grep -c x f", "2\n", "occur 2 times"},
		{"both in turn", twins + quiet("*** Update File: f\n@@\n-  x\n+  y\n@@\n-  x\n+  z") + "cat f", "def a():\n  y\ndef b():\n  z\n", ""},
		{"only additions", "seq 2 > f" + quiet("*** Update File: f\n@@ -1,0 +1,1 @@\n+3") + "cat f", "1\n2\n3\n", ""},
		{"kept lines keep their bytes", `printf '\xef\xbb\xbfa  \r\n\r\nb\r\n“c”' > f` + quiet("*** Update File: f\n a\n\n-b\n+B\n \"c\"") + "cat f", "\ufeffa  \r\n\r\nB\r\n“c”", ""},
		{"spaces for a tab", `printf 'all:\n\tcc a\n' > f` + patch("*** Update File: f\n all:\n-    cc a\n+    cc b") + "echo $?; cat f", "1\nall:\n\tcc a\n", `the file has "\tcc a", and the patch "    cc a"`},
		{"a kept line at another depth", `printf 'for x:\n  a\n' > f` + patch("*** Update File: f\n a\n+b") + "cat f", "for x:\n  a\n", "indentation differs"},
		{"other quotes at another depth", `echo '  “a”' > f` + patch("*** Update File: f\n-\"a\"\n+b") + "cat f", "  “a”\n", "indentation differs"},
		{"an anchor at any depth", `printf ' def a(b):\n  x\n' > f` + quiet("*** Update File: f\n@@ def a\n-  x\n+  y") + "cat f", " def a(b):\n  y\n", ""},
		{"an anchor's depth chooses", `printf 'a:\n  x\n a:\n  x\n' > f` + quiet("*** Update File: f\n@@  a:\n-  x\n+  y") + "cat f", "a:\n  x\n a:\n  y\n", ""},
		{"one file twice", "seq 2 > f" + quiet("*** Update File: f\n-1\n+a\n*** Update File: ./f\n-2\n+b") + "cat f", "a\nb\n", ""},
		{"a file and a symbolic link to it", "seq 2 > f; ln -s f l" + patch("*** Update File: f\n-1\n+a\n*** Update File: l\n-2\n+b") + "cat f", "1\n2\n", "are the same file"},
		{"a file and a hard link to it", "seq 2 > f; ln f l" + patch("*** Update File: f\n-1\n+a\n*** Update File: l\n-2\n+b") + "cat f", "1\n2\n", "are the same file"},
		{"one change by both names", "seq 2 > f; ln -s f l" + quiet("*** Update File: f\n-1\n+a\n*** Update File: l\n-1\n+a") + "cat f", "a\n2\n", ""},
		{"no overwriting", "seq 1 > f" + patch("*** Add File: f\n+a") + "cat f", "1\n", "f exists"},
		{"deleted first", "seq 1 > f" + quiet("*** Delete File: f\n*** Add File: f\n+a") + "cat f", "a\n", ""},
		{"a bad line", "seq 1 > f" + patch("*** Update File: f\n1"), "", "line 3 of the patch"},
		{"cut short", "printf '*** Begin Patch\\n*** Add File: f\\n+a\\n' | apply_patch; ls", "", "*** End Patch"},
	})
}

func TestHtmlq(t *testing.T) {
	const page = `echo '<base href="https://a.example/d/"><ul id=l> <li class=x>One &amp; <b>two</b><li><a href="p?q=1&amp;r" title=T>é</a><br></ul><script>a<b</script>' > p; `
	checkScripts(t, []scriptCase{
		{"elements", page + "htmlq li:last-child, script < p", `<li><a href="p?q=1&amp;r" title="T">é</a><br></li>` + "\n<script>a<b</script>\n", ""},
		{"text", page + "htmlq --text '#l > li' -f p", "One & two\né\n", ""},
		{"pieces of text", page + "htmlq -tw ul -f p", "One & \ntwo\né\n\n", ""},
		{"attributes", page + "htmlq -a href -a title 'li, a' -f p", "p?q=1&r\nT\n", ""},
		{"links", page + "htmlq -B --attribute href a -f p; htmlq -b http://b.example -a href a -f p", "https://a.example/d/p?q=1&r\nhttp://b.example/p?q=1&r\n", ""},
		{"removal", page + "htmlq -r b -r a -p ul -f p -o o; cat o", "<ul id=\"l\">\n  <li class=\"x\">One &amp; </li>\n  <li>\n    <br>\n  </li>\n</ul>\n", ""},
		{"a file whose name starts with a dash", page + "htmlq -t a -f p -o -o; cat ./-o", "é\n", ""},
		{"an old encoding", `printf '<meta charset=iso-8859-1><p>\xe9' | htmlq -t p`, "é\n", ""},
		{"a bad selector", page + "htmlq 'a[' < p; echo $?", "1\n", "bad selector"},
	})
}

func TestXmllint(t *testing.T) {
	bomb := `<!DOCTYPE a [<!ENTITY e0 "laugh">`
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf(`<!ENTITY e%d "%s">`, i, strings.Repeat(fmt.Sprintf("&e%d;", i-1), 10))
	}
	checkScripts(t, []scriptCase{
		{"nested entities", "xmllint - <<< '" + bomb + "]><a>&e11;</a>'", "", "more than 10 MB"},
		{"a long entity used often", `printf '<!DOCTYPE a [<!ENTITY e "%099999d">]><a>%s</a>' 0 "$(yes '&e;' | head -999)" | xmllint -`, "", "more than 10 MB"},
		{"an entity that names a file", `echo secret > s; xmllint - <<< '<!DOCTYPE a [<!ENTITY e SYSTEM "s">]><a>&e;</a>'`, "", "entity &e;"},
		{"depth", `yes '<a>' | head -9999 | xmllint -`, "", "-:513: parser error : Excessive depth"},
		{"the line of a fault", `printf '<a>\n<b>\n</a>' > f; xmllint --format -o f f; cat f`, "<a>\n<b>\n</a>", "f:3: parser error : Opening and ending tag mismatch: b line 2 and a\n</a>\n    ^\n"},
		{"a default namespace", `xmllint --xpath //b - <<< '<a xmlns="u"><b/></a>'`, "", `*[local-name()="NAME"]`},
		{"a sum keeps its digits", `xmllint --xpath 'sum(//n)' - <<< '<a><n>1234567</n><n>0.25</n></a>'`, "1234567.25\n", ""},
		{"a prefix of the document", `xmllint --xpath '//p:b/text()' - <<< '<a xmlns:p="u"><p:b>x</p:b></a>'`, "x\n", ""},
		{"a kill", `{ echo '<a>'; yes '<b/>' | head -3000; echo '</a>'; } > f; timeout 0.1 xmllint --xpath 'count(//b[count(//b[count(//b) > 0]) > 0])' f; echo $?`, "124\n", ""},
		{"validation", "xmllint --schema s.xsd f", "", "--schema is not supported"},
	})
}

type zipEntry struct {
	name, content string
	mode          fs.FileMode
	claims        uint64 // a size other than the true one
}

// withZip returns a script that makes z.zip, which no zip program would.
func withZip(t *testing.T, entries ...zipEntry) string {
	var data bytes.Buffer
	out := zip.NewWriter(&data)
	for _, e := range entries {
		header, create := &zip.FileHeader{Name: e.name}, out.CreateHeader
		if e.mode != 0 {
			header.SetMode(e.mode)
		}
		if e.claims != 0 {
			header.UncompressedSize64, header.CompressedSize64, create = e.claims, uint64(len(e.content)), out.CreateRaw
		}
		entry, err := create(header)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = entry.Write([]byte(e.content))
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return "base64 -d <<< " + base64.StdEncoding.EncodeToString(data.Bytes()) + " > z.zip; "
}

func TestUnzipKeepsToItsFolderAndItsLimits(t *testing.T) {
	const link = fs.ModeSymlink | 0o777
	checkScripts(t, []scriptCase{
		{"names that climb", withZip(t, zipEntry{name: "../../a"}, zipEntry{name: "/tmp/b"}, zipEntry{name: `..\c`}) +
			"unzip -q z.zip -d o; find . /tmp -type f | sort", "./o/a\n./o/c\n./o/tmp/b\n./z.zip\n", "dropped"},
		{"a link in the archive", withZip(t, zipEntry{name: "l", content: "/tmp", mode: link}, zipEntry{name: "l/f"}) + "unzip -qo z.zip; ls /tmp", "", "cannot create l"},
		{"a link through a link", withZip(t, zipEntry{name: "l", content: "/tmp", mode: link}, zipEntry{name: "l/m", content: "x", mode: link}) +
			"unzip -qo z.zip; ls /tmp", "", "symbolic link"},
		{"links that were there", withZip(t, zipEntry{name: "l/f"}, zipEntry{name: "g", content: "new"}) +
			"ln -s /tmp l; echo old > /tmp/g; ln -s /tmp/g g; unzip -qo z.zip; ls /tmp; cat /tmp/g g", "g\nold\nnew", "symbolic link"},
		{"setuid", withZip(t, zipEntry{name: "f", mode: fs.ModeSetuid | 0o755}) + "unzip -q z.zip; stat -c %a f", "755\n", ""},
		{"a bomb", withZip(t, zipEntry{name: "f", content: "x", claims: 1 << 40}) + "unzip -q z.zip; echo $?; ls", "12\nz.zip\n", "zip bomb"},
		{"an entry larger than it claims", withZip(t, zipEntry{name: "f", content: "long", claims: 1}) + "echo old > f; unzip -qo z.zip; echo $?; cat f", "2\nold\n", "error"},
		{"a name from Windows", withZip(t, zipEntry{name: "d\\caf\x82"}) + "unzip -q z.zip; ls d", "café\n", ""},
		{"what is no archive is not overwritten", "echo text > z.zip; echo x > f; zip -q z.zip f > /dev/null; echo $?; cat z.zip", "3\ntext\n", ""},
		{"one name twice", "mkdir a b; touch a/f b/f; zip -qjm z.zip a/f b/f; ls * | xargs", "a: f b: f\n", "cannot repeat names"},
	})
}
