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
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// With more tools or servers than these, the usage lines cannot fit in an overview.
const fewTools, fewServers = 40, 10

// A summary is what an overview needs to know about a tool. The policy is applied on reading.
type summary struct {
	Name     string `json:"name"`
	Command  string `json:"command"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	Usage    string `json:"usage,omitempty"`
}

func (s *server) summarize(tools []*tool) []summary {
	few := len(tools) <= fewTools && len(s.broker.allServers()) <= fewServers
	summaries := make([]summary, len(tools))
	for i, t := range tools {
		summaries[i] = summary{Name: t.Name, Command: t.command, ReadOnly: t.reads}
		if few {
			summaries[i].Usage = t.usage()
		}
	}
	return summaries
}

// cachePath returns "" if there is no cache, or no way to tell this server from another of its name.
func (s *server) cachePath(kind string) string {
	identified, ok := s.source.(source.Identified)
	if !ok || s.broker.config.CacheDir == "" {
		return ""
	}
	key := sha256.Sum256([]byte(s.name + "\x00" + identified.Identity()))
	return filepath.Join(s.broker.config.CacheDir, kind, fmt.Sprintf("%x.json", key[:12]))
}

// load reports whether the cache had a value.
func (s *server) load(kind string, value any) bool {
	data, err := os.ReadFile(s.cachePath(kind))
	return err == nil && json.Unmarshal(data, value) == nil
}

func (s *server) save(kind string, value any) {
	path := s.cachePath(kind)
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

func (s *server) saveSummaries() {
	if c := s.latest.Load(); s.cached.Swap(c) != c && c != nil && s.cachePath("tools") != "" {
		s.save("tools", s.summarize(c.tools))
	}
}

func (s *server) savedShapes() map[string]string {
	var shapes map[string]string
	s.load("shapes", &shapes)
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
	if len(learnt) > 0 && s.cachePath("shapes") != "" {
		shapes := map[string]string{}
		maps.Copy(shapes, s.savedShapes())
		maps.Copy(shapes, learnt)
		s.save("shapes", shapes)
	}
}
