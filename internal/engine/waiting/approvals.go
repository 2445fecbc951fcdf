// Package waiting keeps in the state folder what others must know of the runs that have
// outlived their request: the calls that `toolpipe approve` can decide, and the writes
// made so far, which a server that has died can no longer report.
package waiting

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

// A Folder holds a file for each waiting call, and a [Journal] for each run. A decision
// renames the call's file, which can happen only once.
type Folder struct{ dir string }

// In returns the Folder inside a state folder. With none, nothing can be put in it.
func In(stateDir string) Folder {
	return Folder{filepath.Join(cmp.Or(stateDir, os.DevNull), "approvals")}
}

// A Call is a call that nobody has decided on.
type Call struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Run       string    `json:"run"`
	Caller    string    `json:"caller,omitempty"`
	Tool      string    `json:"tool"`
	Arguments string    `json:"arguments"` // as text, so that no byte of it changes
	Expires   time.Time `json:"expires"`
}

// Question returns the call as the broker put it.
func (w Call) Question() policy.Question {
	return policy.Question{ID: w.ID, Tool: w.Tool, Arguments: json.RawMessage(w.Arguments)}
}

const undecided = ".waiting"

var decided = map[policy.Answer]string{
	policy.AllowOnce:    ".allowed",
	policy.AllowForRun:  ".allowed-for-run",
	policy.Refuse:       ".refused",
	policy.RefuseAndEnd: ".ended",
}

// A Posting is the asking side of one waiting call.
type Posting struct {
	stem    string
	content []byte
}

// Post makes a call visible to `toolpipe approve`, for as long as its run's journal is open.
func (f Folder) Post(run, caller string, q policy.Question, expires time.Time) (*Posting, error) {
	content, err := json.Marshal(Call{Version: 1, ID: q.ID, Run: run, Caller: caller, Tool: q.Tool, Arguments: string(q.Arguments), Expires: expires})
	if err == nil {
		err = os.MkdirAll(f.dir, 0o700)
	}
	p := &Posting{stem: filepath.Join(f.dir, q.ID), content: content}
	if err == nil {
		err = os.WriteFile(p.stem+undecided, content, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot leave the question in the state folder: %w", err)
	}
	return p, nil
}

// Decision returns the person's answer, if there is one yet.
func (p *Posting) Decision() (answer policy.Answer, made bool, err error) {
	for answer, suffix := range decided {
		content, err := os.ReadFile(p.stem + suffix)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return policy.Refuse, true, err
		case !bytes.Equal(content, p.content):
			return policy.Refuse, true, errors.New("the call that the person saw is not the one that waits")
		}
		return answer, true, nil
	}
	return policy.Refuse, false, nil
}

// Remove takes the call, and any decision on it, out of the folder.
func (p *Posting) Remove() {
	_ = os.Remove(p.stem + undecided)
	for _, suffix := range decided {
		_ = os.Remove(p.stem + suffix)
	}
}

// list returns the waiting calls, and clears away those of runs that are over.
func (f Folder) list() ([]Call, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var list []Call
	for _, entry := range entries {
		path := filepath.Join(f.dir, entry.Name())
		var w Call
		if content, err := os.ReadFile(path); err != nil || json.Unmarshal(content, &w) != nil {
			continue // being written or decided just now
		}
		if time.Now().After(w.Expires) || !f.alive(w.Run) {
			_ = os.Remove(path)
		} else if entry.Name() == w.ID+undecided {
			list = append(list, w)
		}
	}
	return list, nil
}

// decide reports whether the call was still waiting.
func (f Folder) decide(id string, answer policy.Answer) (taken bool, err error) {
	stem := filepath.Join(f.dir, id)
	err = os.Rename(stem+undecided, stem+decided[answer])
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, err
}
