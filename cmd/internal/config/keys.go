package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/policy"
)

// keysOf returns the JSON keys of a struct, in order.
func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// Keys of other clients that look like slips of ours, and are not.
var lookAlikes = []string{"openai", "auth", "environment_id", "root", "audio", "server"}

// checkKeys passes over other clients' keys in an object, but not over one of ours
// that is misspelt or misplaced: a policy that is ignored allows too much.
func (d *document) checkKeys(at string, known []string) error {
	for _, key := range d.keys(at) {
		if slices.Contains(known, key) || slices.Contains(lookAlikes, key) {
			continue
		}
		here := at + pointer(key)
		switch meant := nearMiss(key, known); {
		case meant != "":
			return d.errorAt(here, "unknown key; did you mean %q?", meant)
		case slices.Contains(keysOf(reflect.TypeFor[policy.Policy]()), key):
			return d.errorAt(here, `this key belongs under the top-level "policy"`)
		case slices.Contains(keysOf(reflect.TypeFor[policy.Limits]()), key):
			return d.errorAt(here, `this key belongs under the top-level "limits"`)
		case key == "policy" || key == "limits":
			return d.errorAt(here, "this key belongs at the top level")
		}
	}
	return nil
}

// isRead reports whether a top-level key means something to toolpipe.
func isRead(key string) bool {
	return slices.Contains(slices.Concat(keysOf(reflect.TypeFor[own]()), serverSections, []string{"mcp", "projects"}), key)
}

// nearMiss returns the known key that key is a slip for, if there is one. A long key may have two slips.
func nearMiss(key string, known []string) (meant string) {
	fold := strings.NewReplacer("_", "", "-", "", " ", "", "ies", "y")
	key = fold.Replace(strings.ToLower(key))
	fewest := 3
	for _, candidate := range known {
		slips := diff.Distance(key, fold.Replace(strings.ToLower(candidate)))
		if slips < fewest && (slips < 2 || len(candidate) > 7) {
			meant, fewest = candidate, slips
		}
	}
	return meant
}
