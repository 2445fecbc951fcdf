package changes

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/vfs"
)

var names = []string{"a", "b", "c", "with space", "q\"\\\t\n", "é"}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomPath(r *rand.Rand) string {
	return path.Join(pick(r, []string{"", "", "a", "b", "a/b"}), pick(r, names))
}

func randomText(r *rand.Rand) (text string) {
	end := pick(r, []string{"\n", "\n", "\r\n", "\x00\xff", " \n"})
	for range r.IntN(12) {
		text += pick(r, []string{"", "x", "-- y", "++ z", "@@", fmt.Sprint(r.IntN(99))}) + end
	}
	return text + pick(r, []string{"", "", "last"})
}

// randomEdit returns something that is done alike to any tree, and may fail. It follows no link.
func randomEdit(r *rand.Rand, existing []string) func(files afero.Fs, top string) {
	from, to, text, kind := randomPath(r), randomPath(r), randomText(r), r.IntN(10)
	if len(existing) > 0 && r.IntN(3) > 0 {
		from = strings.TrimSuffix(pick(r, existing), "/")
	}
	mode := pick(r, []fs.FileMode{0o644, 0o755})
	return func(files afero.Fs, top string) {
		from, to := top+"/"+from, top+"/"+to
		info, _, _ := files.(afero.Lstater).LstatIfPossible(from)
		target, _, _ := files.(afero.Lstater).LstatIfPossible(to)
		switch isRegular := info != nil && info.Mode().IsRegular(); {
		case kind <= 1 && isRegular:
			old, _ := afero.ReadFile(files, from)
			_ = afero.WriteFile(files, from, slices.Insert(old, len(old)/2, []byte(text[:len(text)/3])...), 0)
		case kind <= 3 && (info == nil || isRegular):
			_ = files.MkdirAll(path.Dir(from), 0o755)
			_ = afero.WriteFile(files, from, []byte(text), mode)
		case kind == 4:
			_ = files.RemoveAll(from)
		case kind == 5 && isRegular:
			_ = files.Chmod(from, mode)
		case kind == 6:
			_ = files.(afero.Linker).SymlinkIfPossible(fmt.Sprint("nowhere", len(text)), to)
		case kind > 6 && (target == nil || !target.IsDir()):
			_ = files.Rename(from, to)
		}
	}
}

// edited returns a project with random files and edits, and real folders as it was and as it is.
func edited(t *testing.T, r *rand.Rand) (p *project, before, after string) {
	real := afero.NewOsFs()
	p, before, after = newProject(t, pick(r, []int64{1 << 24, 1 << 24, 1 << 15}), nil), t.TempDir(), t.TempDir()
	existing := func() []string { return slices.Sorted(maps.Keys(snapshot(t, real, after, true))) }
	for range 40 {
		edit := randomEdit(r, nil)
		edit(real, p.host)
		edit(real, before)
		edit(real, after)
	}
	for range 1 + r.IntN(12) {
		edit := randomEdit(r, existing())
		edit(p.files, "/p")
		edit(real, after)
	}
	same(t, "the overlay", snapshot(t, p.files, "/p", true), snapshot(t, real, after, true))
	return p, before, after
}

var more = flag.Int("more", 1, "how many times as many seeds the property tests try")

func seeds(t *testing.T, count int, test func(*testing.T, *rand.Rand)) {
	for seed := range uint64(count * *more) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func TestApplyAndGitApplyGiveTheEditedFolder(t *testing.T) {
	seeds(t, 100, func(t *testing.T, r *rand.Rand) {
		real, empty := afero.NewOsFs(), vfs.New(0).Usage()
		p, before, after := edited(t, r)
		patch := p.print(Patch)
		if _, err := git(t, before, patch, "apply", "--allow-empty"); err != nil {
			t.Fatalf("%v\n%s", err, patch)
		}
		same(t, "after git apply of\n"+patch, snapshot(t, real, before, false), snapshot(t, real, after, false))

		start := snapshot(t, real, p.host, true)
		p.cutOff(r.IntN(12))
		_, err := p.open().Recover(saved)
		must(t, err)
		same(t, "the host, after an apply was taken back", snapshot(t, real, p.host, true), start)

		must(t, p.apply())
		same(t, "the host", snapshot(t, real, p.host, true), snapshot(t, real, after, true))
		same(t, "the overlay", snapshot(t, p.files, "/p", true), snapshot(t, real, after, true))
		same(t, "what is left", len(p.open()[0].Edits), 0)
		must(t, p.files.Revert("/p"))
		same(t, "the quota", p.files.Usage(), empty)
	})
}

func TestRevertChangesOnlyItsPath(t *testing.T) {
	seeds(t, 60, func(t *testing.T, r *rand.Rand) {
		p, _, _ := edited(t, r)
		for range 4 {
			name, want := pick(r, append(slices.Sorted(maps.Keys(p.hostFiles())), "a", "b", "a/b")), p.seenFiles()
			if p.files.Revert("/p/"+name) == nil { // or else a file stands in its way
				maps.DeleteFunc(want, func(at, _ string) bool { return within(at, name) })
				for at, text := range p.hostFiles() {
					if within(at, name) {
						want[at] = text
					}
				}
			}
			same(t, "after reverting "+name, p.seenFiles(), want)
		}
		want := p.seenFiles()
		must(t, p.apply())
		same(t, "the host", p.hostFiles(), want)
	})
}

func TestMergeAgreesWithGit(t *testing.T) {
	seeds(t, 150, func(t *testing.T, r *rand.Rand) {
		var texts [3]string // ours, base and theirs
		for line := range 14 {
			shared := pick(r, []string{"", fmt.Sprintf("both %d\n", line)})
			for side := range texts {
				own, kept := fmt.Sprintf("side %d %d\n", side, line), fmt.Sprintf("line %d\n", line)
				if side == 1 || r.IntN(7) > 0 {
					texts[side] += kept
				} else {
					texts[side] += pick(r, []string{own, own + kept, shared, shared})
				}
			}
		}
		if side := r.IntN(9); side < 3 {
			texts[side] = strings.TrimSuffix(texts[side], "\n")
		}
		dir := t.TempDir()
		put(t, afero.NewOsFs(), dir, tree{"ours": texts[0], "base": texts[1], "theirs": texts[2]})
		want, conflict := git(t, dir, "", "merge-file", "-p", "ours", "base", "theirs")
		got, clashes, err := diff.Merge(t.Context(), []byte(texts[1]), []byte(texts[0]), []byte(texts[2]))
		clean := clashes == nil
		if must(t, err); clean != (conflict == nil) || clean && string(got) != want {
			t.Fatalf("%q: got %v %q, and git %q", texts, clean, got, want)
		}
	})
}
