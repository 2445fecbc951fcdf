package waiting

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const keptFor = 24 * time.Hour

// A Journal is a run's account of itself. Its lock is held until the run ends, and the
// system drops that if the server dies: so a journal with no lock and no ending is a lost run's.
type Journal struct {
	file *os.File
	lock *flock.Flock
}

// An entry is one line of a journal. Of those for one call, the last holds.
type entry struct {
	Caller string `json:"caller,omitempty"`
	Call   int    `json:"call,omitempty"`
	Write  string `json:"write,omitempty"`
	Ending string `json:"ending,omitempty"`
}

func (f Folder) runFile(run, suffix string) string {
	return filepath.Join(f.dir, "runs", filepath.Base(run+suffix))
}

// Begin opens a run's journal, and clears away old ones.
func (f Folder) Begin(run, caller string) (*Journal, error) {
	dir := filepath.Dir(f.runFile(run, ""))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f.clearOld(dir)
	j := &Journal{lock: flock.New(f.runFile(run, ".lock"))}
	err := j.lock.Lock()
	if err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(f.runFile(run, ".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		_ = j.lock.Close()
		return nil, err
	}
	j.add(entry{Caller: caller})
	return j, nil
}

func (f Folder) clearOld(dir string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		run, _, _ := strings.Cut(file.Name(), ".")
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > keptFor && !f.alive(run) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// add reports no error: the audit log, without which no call is sent, is the record that counts.
func (j *Journal) add(e entry) { _ = json.NewEncoder(j.file).Encode(e) }

// Write notes what is known of the write that is the run's given call. An empty text says that it was not sent.
func (j *Journal) Write(call int, text string) { j.add(entry{Call: call, Write: text}) }

// End notes how the run ended, and closes the journal.
func (j *Journal) End(ending string) {
	j.add(entry{Ending: ending})
	_ = j.file.Close()
	_ = j.lock.Close()
	_ = os.Remove(j.lock.Path())
}

func (f Folder) alive(run string) bool {
	lock := flock.New(f.runFile(run, ".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// A Past is what a journal says.
type Past struct {
	Caller string
	Writes []string
	Ending string // empty if the run was lost, or is alive
	Alive  bool
}

// Recall reads a run's journal.
func (f Folder) Recall(run string) (past Past, found bool) {
	past.Alive = f.alive(run)
	content, err := os.ReadFile(f.runFile(run, ".jsonl"))
	writes := map[int]string{}
	for line := range strings.Lines(string(content)) {
		var e entry
		_ = json.Unmarshal([]byte(line), &e) // the last may be torn
		past.Caller += e.Caller
		past.Ending += e.Ending
		if e.Call > 0 {
			writes[e.Call] = e.Write
		}
	}
	for _, call := range slices.Sorted(maps.Keys(writes)) {
		if writes[call] != "" {
			past.Writes = append(past.Writes, writes[call])
		}
	}
	return past, err == nil
}
