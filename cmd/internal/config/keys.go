package config

import (
	"reflect"
	"slices"
	"strings"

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

// nearMiss returns the known key that key is a slip for, if there is one.
func nearMiss(key string, known []string) string {
	fold := strings.NewReplacer("_", "", "-", "", " ", "", "ies", "y")
	key = fold.Replace(strings.ToLower(key))
	for n := range 3 {
		for _, candidate := range known {
			if (n < 2 || len(candidate) > 7) && slips(key, fold.Replace(strings.ToLower(candidate)), n) {
				return candidate
			}
		}
	}
	return ""
}

// slips reports whether a becomes b by at most n dropped, added, changed or swapped letters.
func slips(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= n
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return n > 0 && (slips(a[1:], b, n-1) || slips(a, b[1:], n-1) || slips(a[1:], b[1:], n-1) || swapped && slips(a[2:], b[2:], n-1))
}
