package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// A tree is files by path. A value that starts with "-> " is a link, and one that starts with "#!" can be run.
type tree map[string]string

type project struct {
	testing.TB
	host  string
	files *vfs.FS
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newProject(t testing.TB, quota int64, start tree) *project {
	if runtime.GOOS == "windows" {
		t.Skip("it needs links and modes")
	}
	p := &project{TB: t, host: t.TempDir(), files: vfs.New(quota)}
	p.onHost(start)
	must(t, p.files.Mount(vfs.Mount{Host: p.host, Guest: "/p", Mode: vfs.Overlay}))
	t.Cleanup(func() { _ = p.files.Close() })
	return p
}

const gone = "(gone)"

func put(t testing.TB, files afero.Fs, top string, changed tree) {
	t.Helper()
	for name, text := range changed {
		at := top + "/" + name
		target, isLink := strings.CutPrefix(text, "-> ")
		switch {
		case text == gone:
			must(t, files.RemoveAll(at))
		case isLink:
			must(t, files.RemoveAll(at), files.MkdirAll(filepath.Dir(at), 0o755), files.(afero.Linker).SymlinkIfPossible(target, at))
		case strings.HasPrefix(text, "#!"):
			must(t, files.MkdirAll(filepath.Dir(at), 0o755), afero.WriteFile(files, at, []byte(text), 0o755), files.Chmod(at, 0o755))
		default:
			must(t, files.MkdirAll(filepath.Dir(at), 0o755), afero.WriteFile(files, at, []byte(text), 0o644))
		}
	}
}

func (p *project) onHost(changed tree)    { put(p, afero.NewOsFs(), p.host, changed) }
func (p *project) inOverlay(changed tree) { put(p, p.files, "/p", changed) }

// snapshot marks a file that can be run with a star, and gives folders only if they are asked for.
func snapshot(t testing.TB, files afero.Fs, top string, folders bool) tree {
	t.Helper()
	found := tree{}
	must(t, afero.Walk(files, top, func(at string, info fs.FileInfo, err error) error {
		switch name := strings.TrimPrefix(at, top+"/"); {
		case err != nil || at == top:
		case info.IsDir() && folders:
			found[name+"/"] = ""
		case info.Mode().Type() == fs.ModeSymlink:
			target, _ := files.(afero.LinkReader).ReadlinkIfPossible(at)
			found[name] = "-> " + target
		case info.Mode().IsRegular():
			data, readErr := afero.ReadFile(files, at)
			found[name], err = string(data), readErr
			if info.Mode()&0o100 != 0 {
				found[name] += "*"
			}
		}
		return err
	}))
	return found
}

func (p *project) hostFiles() tree { return snapshot(p, afero.NewOsFs(), p.host, false) }
func (p *project) seenFiles() tree { return snapshot(p, p.files, "/p", false) }

func (p *project) open() Sets {
	sets, err := Open(p.files)
	must(p, err)
	p.Cleanup(sets.Close)
	return sets
}

func (p *project) print(format Format) string {
	var out strings.Builder
	must(p, p.open().Print(p.Context(), &out, format))
	return out.String()
}

func saved() error { return nil }

func (p *project) apply() error {
	_, err := p.open()[0].Apply(p.Context(), saved)
	return err
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got); d != "" {
		t.Fatalf("%s (-want +got):\n%s", what, d)
	}
}

func git(t testing.TB, dir, stdin string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, &stderr)
	}
	return string(out), err
}

const poem = "1\n2\n3\n4\n5\n6\n7\n"

func with(old, new string) string { return strings.Replace(poem, old, new, 1) }

func TestApplyBesideThePersonsEdits(t *testing.T) {
	start := tree{"a": poem, "d/b": poem + "b\n", "bin": "\x00a", "link": "-> a", ".env": "secret"}
	for _, c := range []struct {
		name               string
		rename             [2]string
		ours, theirs, want tree
		conflict           string
	}{
		{name: "other lines", ours: tree{"a": with("1", "x")}, theirs: tree{"a": with("7", "y")}, want: tree{"a": "x\n2\n3\n4\n5\n6\ny\n"}},
		{name: "the same edit", ours: tree{"a": with("1", "x"), "n": "n"}, theirs: tree{"a": with("1", "x"), "n": "n"}},
		{name: "the same bytes again", ours: tree{"a": poem}, theirs: tree{"a": "mine"}},
		{name: "both remove", ours: tree{"a": gone}, theirs: tree{"a": gone}},
		{name: "a new file in a removed folder", ours: tree{"d": gone}, theirs: tree{"d/mine": "m"}, want: tree{"d/b": gone}},
		{name: "a renamed folder", rename: [2]string{"d", "e"}, theirs: tree{"d/b": "mine"}, want: tree{"d/b": gone, "e/b": "mine"}},
		{name: "new files in a renamed folder", rename: [2]string{"d", "e"}, theirs: tree{"d/c": "c", "d/f/g": "g"},
			want: tree{"d/b": gone, "d/c": gone, "d/f/g": gone, "e/b": poem + "b\n", "e/c": "c", "e/f/g": "g"}},
		{name: "two places", ours: tree{"a": "x\n2\n3\n4\n5\nx\n7\n"}, theirs: tree{"a": "y\ny\n2\n3\n4\n5\ny\n7\n"}, conflict: "(its lines 1-2, 7)"},
		{name: "renamed and edited", rename: [2]string{"a", "z"}, ours: tree{"z": with("1", "x")}, theirs: tree{"a": with("7", "y")},
			want: tree{"a": gone, "z": "x\n2\n3\n4\n5\n6\ny\n"}},
		{name: "a copy made before the edit", rename: [2]string{"a", "a.bak"}, ours: tree{"a": with("1", "x"), "a.bak": gone}, theirs: tree{"a": with("7", "y")},
			want: tree{"a": "x\n2\n3\n4\n5\n6\ny\n"}},
		{name: "one line", ours: tree{"a": with("1", "x"), "n": "n"}, theirs: tree{"a": with("1", "y")}, conflict: "a: the same or neighbouring lines"},
		{name: "removed and changed", ours: tree{"d": gone}, theirs: tree{"d/b": "mine"}, conflict: "d/b: it was removed here"},
		{name: "changed and removed", ours: tree{"a": "x"}, theirs: tree{"a": gone}, conflict: "a: it was changed here"},
		{name: "renamed and removed", rename: [2]string{"a", "z"}, theirs: tree{"a": gone}, conflict: "z: it was renamed from a"},
		{name: "made twice", ours: tree{"n": "1"}, theirs: tree{"n": "2"}, conflict: "n: another file"},
		{name: "a folder in the way", ours: tree{"n": "1"}, theirs: tree{"n/m": "2"}, conflict: "n: File exists"},
		{name: "binary", ours: tree{"bin": "\x00b"}, theirs: tree{"bin": "\x00c"}, conflict: "bin: it was changed on the host too, and is not text"},
		{name: "a link on the way", ours: tree{"n/x": "1"}, theirs: tree{"n": "-> /tmp"}, conflict: "n/x: a folder on its way is a symbolic link"},
		{name: "a link that leads out", ours: tree{"n": "-> ../x", "a": "x"}, conflict: "n: in an rw mount, a symbolic link"},
		{name: "a file that the host runs", ours: tree{".vscode/tasks.json": "{}", "a": "x"}, conflict: ".vscode/tasks.json: read-only in an rw mount"},
		{name: "a hidden name", ours: tree{"d/.env": "x"}, conflict: `d/.env: the config key "hide"`},
		{name: "the work folder", ours: tree{workFolder + "/journal": "x"}, conflict: "toolpipe needs that name"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, 1<<20, start)
			if c.rename[0] != "" {
				must(t, p.files.Rename("/p/"+c.rename[0], "/p/"+c.rename[1]))
			}
			p.inOverlay(c.ours)
			p.onHost(c.theirs)
			want, listed := p.hostFiles(), p.print(NameStatus)
			maps.Copy(want, c.want)
			maps.DeleteFunc(want, func(_, text string) bool { return text == gone })
			err := p.apply()
			same(t, "the host", p.hostFiles(), want)
			if c.conflict != "" {
				if err == nil || !strings.Contains(err.Error(), c.conflict) {
					t.Fatalf("got %v, want %s", err, c.conflict)
				}
				same(t, "the changes", p.print(NameStatus), listed)
				return
			}
			must(t, err)
			delete(want, ".env")
			same(t, "the overlay", p.seenFiles(), want)
		})
	}
}

func TestWithNoRoomForABaseOnlyAnUntouchedFileIsReplaced(t *testing.T) {
	big := strings.Repeat("line\n", 4000)
	p := newProject(t, 30_000, tree{"a": big})
	p.inOverlay(tree{"a": "small\n"})
	must(t, p.apply())
	p.onHost(tree{"a": big})
	p.inOverlay(tree{"a": "first\n" + big})
	p.onHost(tree{"a": big + "last\n"})
	if err := p.apply(); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Fatal(err)
	}
	same(t, "the host", p.hostFiles(), tree{"a": big + "last\n"})
}

func TestIgnoredFilesStayInTheOverlay(t *testing.T) {
	p := newProject(t, 1<<20, tree{".gitignore": "\uFEFF*.log\r\nbuild/\n!keep.log\n{a,b}\n", "old.log": "1", "d/.gitignore": "x\n", ".git/info/exclude": "local\n"})
	p.inOverlay(tree{"n.log": "", "build/x": "", "d/x": "", "local": "", "keep.log": "", "x": "", "a": "", "old.log": "2", ".git/HEAD": "", "new/y.log": "", "new/y": ""})
	same(t, "the list", p.print(NameStatus), "A\ta\nA\tkeep.log\nA\tnew/y\nM\told.log\nA\tx\n")
	want := p.seenFiles()
	delete(want, ".git/HEAD")
	must(t, p.apply())
	same(t, "the overlay", p.seenFiles(), want)
	for _, name := range []string{"n.log", "build/x", "d/x", "local", "new/y.log"} {
		delete(want, name)
	}
	same(t, "the host", p.hostFiles(), want)
}

func TestContentThatLivesOnInAnIgnoredFileIsRenamed(t *testing.T) {
	big := strings.Repeat("x", maxCompared+1)
	p := newProject(t, 8<<20, tree{".gitignore": "*.log\n", "big.log": big, "notes": poem, "src": poem + poem + poem})
	p.inOverlay(tree{"big.log": gone, "d/copy.log": big, "notes": gone, "notes.log": poem + "8\n", "src": gone, "a.log": poem + poem + poem, "z": poem + poem + with("1", "x")})
	same(t, "the list", p.print(NameStatus), "R100\tbig.log\td/copy.log\nR087\tnotes\tnotes.log\nR095\tsrc\tz\n")
	want := p.seenFiles()
	delete(want, "a.log")
	must(t, p.apply())
	same(t, "the host", p.hostFiles(), want)
}

func TestAFolderOfIgnoredFilesIsNotMade(t *testing.T) {
	p := newProject(t, 1<<20, nil)
	p.inOverlay(tree{"a": "", "d/.cache/.gitignore": "*\n", "d/.cache/v/x": ""})
	must(t, p.files.Mkdir("/p/empty", 0o755))
	same(t, "the notes", p.open().LeftOut(), []string{"left out 2 new files that git ignores (d/)"})
	must(t, p.apply())
	same(t, "the host", snapshot(t, afero.NewOsFs(), p.host, true), tree{"a": "", "empty/": ""})
	notes, err := p.open().Discard(nil)
	must(t, err)
	same(t, "discard", notes, []string{"discarded 2 new files that git ignores (d/)"})
}

func TestHistoryIsSavedWithoutConfigOrNothingIsApplied(t *testing.T) {
	p, dir := newProject(t, 1<<20, tree{".git/HEAD": "h", ".git/objects/00/old": ""}), t.TempDir()
	p.inOverlay(tree{"a": "", ".git/objects/11/new": "n", ".git/config": "", ".git/hooks/h": "", ".git/objects/info/alternates": "/x"})
	sets := p.open()
	sets.KeepHistoryIn(func() (string, error) { return "", errors.New("disk full") })
	if notes, err := sets[0].Apply(t.Context(), saved); notes != nil || !strings.Contains(fmt.Sprint(err), "disk full") {
		t.Fatal(notes, err)
	}
	sets.KeepHistoryIn(func() (string, error) { return dir, nil })
	_, err := sets[0].Apply(t.Context(), saved)
	must(t, err)
	same(t, "saved", snapshot(t, afero.NewOsFs(), dir, false), tree{"HEAD": "h", "objects/11/new": "n", "objects/info/alternates": p.host + "/.git/objects\n"})
}

func TestWorkDoneWhileThePersonReadsIsKept(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": poem, "b": "b"})
	p.inOverlay(tree{"a": with("1", "x")})
	log, err := p.files.Create("/p/log")
	must(t, err)
	shown := p.open()[0]
	p.inOverlay(tree{"a": with("1", "later"), "b": gone, "n": "n"})
	_, err = shown.Apply(t.Context(), saved)
	_, writeErr := log.WriteString("still open")
	must(t, err, writeErr, log.Close())
	same(t, "the host", p.hostFiles(), tree{"a": with("1", "x"), "b": "b", "log": ""})

	shown = p.open()[0]
	must(t, p.files.Rename("/p/n", "/p/m"))
	if _, err := shown.Apply(t.Context(), saved); err == nil || !strings.Contains(err.Error(), "meanwhile") {
		t.Fatal(err)
	}
	must(t, p.apply())
	same(t, "the host", p.hostFiles(), tree{"a": with("1", "later"), "m": "n", "log": "still open"})
}

// cutOff takes the first steps of an apply, and journals one more that it does not take.
func (p *project) cutOff(taken int) {
	s := p.open()[0]
	steps, err := s.plan(p.Context(), s.Layer)
	must(p, err, s.host.Mkdir(s.at(workFolder), 0o700))
	must(p, s.site().takeSteps(steps[:min(taken, len(steps))]))
	if taken < len(steps) && !s.site().isDone(steps[taken]) {
		journal, err := os.OpenFile(filepath.Join(p.host, journalFile), os.O_APPEND|os.O_WRONLY, 0)
		fmt.Fprintf(journal, stepFormat, steps[taken].do, steps[taken].path, steps[taken].text, uint32(steps[taken].mode))
		must(p, err, journal.Close())
	}
}

func TestTakingBackSparesLaterEdits(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": poem})
	p.inOverlay(tree{"a": with("1", "x")})
	p.cutOff(2)
	p.onHost(tree{"a": "mine"})
	notes, err := p.open().Recover(saved)
	must(t, err)
	same(t, strings.Join(notes, "\n"), p.hostFiles(), tree{"a": "mine", "a.before-apply": poem})
}

func TestApplyThatWasNotStoredIsFinishedAndNotRepeated(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": "a", "b": "b", "d/c": "c"})
	must(t, p.files.Rename("/p/a", "/p/t"), p.files.Rename("/p/b", "/p/a"), p.files.Rename("/p/t", "/p/b"), p.files.Rename("/p/d", "/p/e"))
	stored := p.files.Fork()
	_, _ = p.open()[0].Apply(t.Context(), func() error { return errors.New("killed") })
	p.files = stored
	_, err := p.open().Recover(saved)
	must(t, err, p.apply())
	same(t, "the host", p.hostFiles(), tree{"a": "b", "b": "a", "e/c": "c"})
	same(t, "the overlay", p.seenFiles(), p.hostFiles())
}

func TestOutdatedFilesAreToldOnce(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": "1", "same": "1", "quiet": "1"})
	p.inOverlay(tree{"a": "2", "same": "1", "quiet": "2"})
	p.onHost(tree{"a": "33", "same": "33", "quiet": "1"})
	same(t, "first", p.files.Outdated(10), []string{"/p/a"})
	same(t, "again", p.files.Outdated(10), nil)
	same(t, "the overlay", p.seenFiles(), tree{"a": "2", "same": "33", "quiet": "2"})
}

func TestFormats(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": poem, "old": "kept\n", "bin": "\x00"})
	must(t, p.files.Rename("/p/old", "/p/new"))
	p.inOverlay(tree{"a": with("7\n", "x"), "bin": "\x00\x00"})
	same(t, "stat", p.print(Stat), " a          | 2 +-\n bin        | Bin\n old => new | 0\n 3 files changed, 1 insertion(+), 1 deletion(-)\n")
	same(t, "names", p.print(NameStatus), "M\ta\nM\tbin\nR100\told\tnew\n")
	if text := p.print(Readable); !strings.Contains(text, "-7\n+x\n\\ No newline") || !strings.Contains(text, "Binary files a/bin and b/bin differ") {
		t.Error(text)
	}
}

func TestGitTakesAFolderInThePlaceOfARenamedLink(t *testing.T) {
	p := newProject(t, 1<<20, tree{"a": "-> x"})
	must(t, p.files.Rename("/p/a", "/p/b"))
	p.inOverlay(tree{"a/new": "new\n"})
	_, err := git(t, p.host, p.print(Patch), "apply")
	must(t, err)
	same(t, "the host", p.hostFiles(), tree{"a/new": "new\n", "b": "-> x"})
}
