package capabilities

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A savedList is a list in the cache. The policy is applied on reading.
type savedList struct {
	source.List
	Sketchy bool // it has no whole schemas, and so is good only for names
}

func (s *link) loadList() *savedList {
	if saved := new(savedList); loadCached(s.listPath(), saved) {
		return saved
	}
	return nil
}

func (s *server) wholeInCache() bool { return s.cached() != nil && !s.cached().Sketchy }

func (s *server) saveList() {
	list := s.last.Load()
	if list == nil || s.saved.Swap(list) == list || s.listPath() == "" {
		return
	}
	saved := savedList{List: *list}
	saved.Tools = slices.Clone(saved.Tools)
	for i, t := range list.Tools {
		switch {
		case t.Schemas == nil:
		case len(list.Tools) <= fewTools:
			saved.Tools[i].InputSchema, saved.Tools[i].OutputSchema = t.Schemas()
		default: // to make them all would cost as much as the start that the cache stands in for
			saved.Tools[i], saved.Sketchy = source.Tool{Name: t.Name, ReadOnly: t.ReadOnly}, true
		}
	}
	s.save(s.listPath(), saved)
}

func (s *link) listPath() string { return s.cachePath("lists", s.owner) }

// shapesPath keeps a caller's apart even for a shared link, since its policy may hide what another's results hold.
func (s *server) shapesPath() string {
	if s.seat != nil {
		return s.cachePath("shapes", s.seat.caller)
	}
	return s.cachePath("shapes", "")
}

// cachePath returns "" if there is no cache, or no way to tell this server from another of its name.
func (s *link) cachePath(kind, caller string) string {
	identified, ok := s.source.(source.Identified)
	if !ok || s.broker.config.CacheDir == "" {
		return ""
	}
	key := sha256.Sum256([]byte(s.name + "\x00" + identified.Identity() + caller))
	return filepath.Join(s.broker.config.CacheDir, kind, fmt.Sprintf("%x.json", key[:12]))
}

// loadCached reports whether the cache had a value.
func loadCached(path string, value any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, value) == nil
}

func (s *server) save(path string, value any) {
	data, err := json.Marshal(value)
	if old, _ := os.ReadFile(path); err == nil && !bytes.Equal(old, data) {
		err = placeFile(path, data, os.Rename)
	}
	if err != nil {
		s.broker.config.Log.Debug("cannot write the cache", "server", s.name, "error", err)
	}
}

// placeFile writes a private file under another name first, so that no reader sees a part of it.
func placeFile(path string, data []byte, place func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return place(file.Name(), path)
}

func (s *server) savedShapes() map[string]string {
	var shapes map[string]string
	loadCached(s.shapesPath(), &shapes)
	return shapes
}

func (s *server) saveShapes() {
	learnt := map[string]string{}
	for name, learner := range s.learners.Range {
		// An empty list says less than what an earlier start may have saved.
		if text := learner.(*shape.Learner).String(); strings.Trim(text, "[]{}") != "" {
			learnt[name.(string)] = text
		}
	}
	if len(learnt) > 0 && s.shapesPath() != "" {
		shapes := map[string]string{}
		maps.Copy(shapes, s.savedShapes())
		maps.Copy(shapes, learnt)
		s.save(s.shapesPath(), shapes)
	}
}
