package worker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// churn reads a file through one handle while it changes it through another, and
// compares each read with a copy in memory. The length of its argument is the seed.
func churn(c *command.Call) error {
	random := rand.New(rand.NewPCG(uint64(len(c.Args[0])), 1))
	size := func() int { return random.IntN(2 << random.IntN(20)) }
	noise := func(n int) []byte {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return data
	}
	model, offset := noise(size()+size()), 0
	writer, err := c.FS.Create("/tmp/churned")
	if err != nil {
		return err
	}
	defer writer.Close()
	if _, err := writer.Write(model); err != nil {
		return err
	}
	reader, err := c.FS.Open("/tmp/churned")
	if err != nil {
		return err
	}
	defer reader.Close()
	for step := range 200 {
		switch random.IntN(20) {
		case 0:
			at, data := random.IntN(len(model)+1), noise(size())
			_, err = writer.WriteAt(data, int64(at))
			model = slices.Concat(model[:at], data, model[min(at+len(data), len(model)):])
		case 1:
			model = model[:len(model)-random.IntN(len(model)/4+1)]
			err = writer.Truncate(int64(len(model)))
		case 2, 3:
			offset = random.IntN(len(model) + 1)
			_, err = reader.Seek(int64(offset-len(model)), io.SeekEnd)
		default:
			got := make([]byte, size()/4+1)
			n, _ := io.ReadFull(reader, got)
			if rest := model[min(offset, len(model)):]; !bytes.Equal(got[:n], rest[:min(len(got), len(rest))]) {
				return fmt.Errorf("step %d: wrong bytes at %d of %d", step, offset, len(model))
			}
			offset += n
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestReadingAheadNeverShowsOldContents(t *testing.T) {
	f := newFixture(t, Config{})
	f.want(`for ((i = 0; i < 60; i++)); do seed+=x; churn $seed || exit; done`, "")
}

func TestARemovedLogLeavesTheQuota(t *testing.T) {
	f := newFixture(t, Config{Limits: policy.Limits{FilesMB: 1}})
	f.want(`for name in a b c; do head -c 700000 /dev/zero >> log; rm log; head -c 700000 /dev/zero | cp /dev/stdin $name; rm $name; done`, "")
}

// BenchmarkFiles works on a 14 MB log and 2,000 files in 40 folders, in memory and mounted.
func BenchmarkFiles(b *testing.B) {
	host := b.TempDir()
	err := os.WriteFile(host+"/log", []byte(strings.Repeat(strings.Repeat("word ", 19)+"end.\n", 140000)), 0o644)
	for i := range 2000 {
		dir := filepath.Join(host, "src", fmt.Sprint(i%40))
		err = errors.Join(err, os.MkdirAll(dir, 0o755),
			os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(strings.Repeat("// a note of about forty bytes or so....\n", 60)), 0o644))
	}
	f := newFixture(b, Config{})
	if err = errors.Join(err, f.fs.Mount(vfs.Mount{Host: host, Guest: "/mounted"})); err != nil {
		b.Fatal(err)
	}
	f.want("cp -r /mounted /memory", "")
	for _, job := range []struct{ name, script, stdout string }{
		{"large", "wc -l < log", "140000\n"},
		{"grep", "grep -rn TODO src | wc -l", "0\n"},
		{"find", "find src -name '*7' | xargs wc -l | tail -1", " 12000 total\n"},
		{"walk", "find src -type f | wc -l", "2000\n"},
		{"each", "for f in src/1*/*; do [ -f $f ] && read -r line < $f; done", ""},
		{"heads", "for f in src/1*/*; do head -1 $f; done | wc -l", "550\n"},
		{"copy", "cp -r src /tmp/copy && rm -r /tmp/copy", ""},
	} {
		for _, top := range []string{"memory", "mounted"} {
			b.Run(job.name+"/"+top, func(b *testing.B) {
				for b.Loop() {
					f.want("cd /"+top+"; "+job.script, job.stdout)
				}
			})
		}
	}
}

func TestDfReachesTheParentsQuota(t *testing.T) {
	newFixture(t, Config{Limits: policy.Limits{FilesMB: 3}}).want(`df -h --output=size,target`, " Size Mounted on\n 3.0M /\n")
}

func TestWhatWasWrittenJustBeforeADeathIsKept(t *testing.T) {
	f := newFixture(t, Config{})
	for range 5 {
		var shown strings.Builder
		script := shell.Script{Source: `: > log; for i in 1 2 3; do echo $i >> log; echo $i; done; die`, Stdout: &shown}
		if _, err := f.pool.Run(t.Context(), Job{Script: script, FS: f.fs}); err == nil || shown.String() != "1\n2\n3\n" {
			t.Fatalf("got %q, %v", shown.String(), err)
		}
		f.want(`cat log`, "1\n2\n3\n")
	}
}
