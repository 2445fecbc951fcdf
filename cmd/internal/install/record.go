package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
)

// A record holds all that the installs into one client have done, oldest first, and the steps on
// a shared config that the undoing of other clients has left to it.
type record struct {
	Version int    `json:"version"`
	Steps   []step `json:"steps"`

	path string
	was  []byte
}

// A step is what one install did to one file.
type step struct {
	Path     string          `json:"path"`
	IsConfig bool            `json:"isConfig,omitempty"` // the file is toolpipe's own
	Before   []byte          `json:"before"`             // null if there was no file
	After    []byte          `json:"after"`
	Edited   []settings.Path `json:"edited"`
	Config   string          `json:"config"` // the config that the client was given
	Time     time.Time       `json:"time"`
}

func backups() string { return filepath.Join(folders.State(), "backups") }

func readRecord(client *clients.Client) (*record, error) {
	r := &record{Version: 1, path: filepath.Join(folders.State(), "installs", client.Name+".json")}
	var err error
	r.was, err = os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(r.was, r) != nil || r.Version != 1 {
		return nil, fmt.Errorf("%s is damaged, or from a later toolpipe", r.path)
	}
	return r, nil
}

// save writes the backup and the record first, and then the files in their order, so that
// even a crash leaves no server that is in no file.
func (j Job) save(edited []*settings.File, configPath string) (backup string, err error) {
	r, err := readRecord(j.Client)
	if err != nil {
		return "", err
	}
	backup = filepath.Join(backups(), j.Client.Name+time.Now().Format("-20060102-150405.000"))
	var copies, changes []settings.Change
	for _, file := range edited {
		name := filepath.Join(backup, filepath.Base(file.Path))
		for slices.ContainsFunc(copies, func(c settings.Change) bool { return c.Path == name }) {
			name += ".2"
		}
		copies, changes = append(copies, settings.Change{Path: name, To: file.Was}), append(changes, file.Change())
		r.Steps = append(r.Steps, step{file.Path, file.Path == configPath, file.Was, file.Bytes(), file.Edited, configPath, time.Now()})
	}
	text, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	if err := settings.Save(slices.Concat(copies, []settings.Change{{Path: r.path, From: r.was, To: text}}, changes)...); err != nil {
		return "", fmt.Errorf("nothing was changed: %w", err)
	}
	if !slices.ContainsFunc(copies, func(c settings.Change) bool { return c.To != nil }) {
		backup = ""
	}
	return backup, nil
}

// bequeath returns the change that leaves steps to the undo of one of the heirs, or nil if none has an install to take back.
func bequeath(steps []step, heirs []*clients.Client) ([]settings.Change, error) {
	for _, heir := range heirs {
		if r, err := readRecord(heir); err == nil && len(r.Steps) > 0 {
			r.Steps = append(r.Steps, steps...)
			slices.SortStableFunc(r.Steps, func(a, b step) int { return a.Time.Compare(b.Time) })
			text, err := json.Marshal(r)
			return []settings.Change{{Path: r.path, From: r.was, To: text}}, err
		}
	}
	return nil, nil
}
