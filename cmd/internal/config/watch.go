package config

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/internal/engine/folders"
)

// reloadable are the keys of toolpipe's own, besides the servers, that can change while it serves.
var reloadable = []string{"openapi", "network", "expose", "policy"}

// settleTime is for how long a file must have been left alone to count as saved.
const settleTime = 100 * time.Millisecond

// A Watch reads a config again when its file, or an envFile of it, has changed. It is not safe for concurrent use.
type Watch struct {
	load    func() (*Config, error)
	path    string
	first   *Config
	hadFile bool
	fixed   map[string]any         // the first values of the keys that are not reloadable
	seen    map[string]os.FileInfo // by path, as of before the last reading; nil for a missing file
}

// NewWatch returns the config that load reads from path, as [Load] takes it, and a watch on it.
func NewWatch(path string, load func() (*Config, error)) (*Config, *Watch, error) {
	path = cmp.Or(path, folders.ConfigFile())
	w := &Watch{load: load, path: path, seen: map[string]os.FileInfo{}}
	w.note(path)
	c, err := load()
	if err != nil {
		return nil, nil, err
	}
	w.first, w.hadFile = c, c.Path != ""
	if _, watched := w.seen[path]; watched {
		w.note(c.envFiles...)
		w.fixed, err = c.fixedValues()
	}
	return c, w, err
}

// note starts to watch files, but no pipes, which can be read only once.
func (w *Watch) note(paths ...string) {
	for _, path := range paths {
		_, watched := w.seen[path]
		if info, err := os.Stat(path); !watched && (err != nil || info.Mode().IsRegular()) {
			w.seen[path] = info
		}
	}
}

func (w *Watch) changed() (changed bool) {
	for path, was := range w.seen {
		now, _ := os.Stat(path)
		same := was == nil && now == nil ||
			was != nil && now != nil && os.SameFile(was, now) && was.ModTime().Equal(now.ModTime()) && was.Size() == now.Size() && was.Mode() == now.Mode()
		w.seen[path], changed = now, changed || !same
	}
	return changed
}

// Next returns nil and no error if no file has changed. Otherwise it returns the new
// config, and the keys in it that differ from the first and take a restart.
func (w *Watch) Next() (c *Config, restart []string, err error) {
	if !w.changed() {
		return nil, nil, nil
	}
	for range 10 {
		time.Sleep(settleTime)
		if !w.changed() {
			break
		}
	}
	// With no file there would be no rules, and an editor may be in the middle of saving.
	if info := w.seen[w.path]; w.hadFile && (info == nil || info.Size() == 0) {
		return nil, nil, fmt.Errorf("%s is missing or empty", w.path)
	}
	if c, err = w.load(); err != nil {
		return nil, nil, err
	}
	w.hadFile = c.Path != ""
	w.note(c.envFiles...)
	fixed, err := c.fixedValues()
	if err = cmp.Or(err, c.checkNotNested()); err != nil {
		return nil, nil, err
	}
	for _, key := range keysOf(reflect.TypeFor[own]()) {
		if !reflect.DeepEqual(fixed[key], w.fixed[key]) {
			restart = append(restart, key)
		}
	}
	if len(w.first.Mounts) > 0 && slices.ContainsFunc(c.envFiles, func(path string) bool { return !slices.Contains(w.first.envFiles, path) }) {
		restart = append(restart, "envFile (to hide the new one from mounts)")
	}
	return c, restart, nil
}

func (c *Config) fixedValues() (map[string]any, error) {
	if c.Path == "" {
		return nil, nil
	}
	doc, err := readDocument(c.Path)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, key := range keysOf(reflect.TypeFor[own]()) {
		if !slices.Contains(reloadable, key) {
			values[key] = doc.file.Get(key).Any
		}
	}
	values["http"] = nil
	if c.http.Tokens != nil || c.http.OIDC != nil { // but its callers can change
		values["http"] = []any{c.http.Tokens, c.http.OIDC}
	}
	return values, nil
}
