package policy

import (
	"bytes"
	"encoding/json"
	"strings"
)

// ApplyTool is the write by which a script gives the host what its overlays hold.
const ApplyTool = "workspace.apply"

// A Patch is the arguments of [ApplyTool].
type Patch struct {
	Folders []string `json:"folders"` // on the host
	Files   []string `json:"files"`   // within those; a renamed one is there under both names
	Patch   string   `json:"patch"`   // without the bytes of binary files
}

// patchText lays out a question about a [Patch] line by line. It is empty for any other.
func (q Question) patchText() string {
	var p Patch
	if q.Tool != ApplyTool || json.Unmarshal(q.Arguments, &p) != nil {
		return ""
	}
	if again, _ := json.Marshal(p); !bytes.Equal(again, q.Arguments) { // an upstream's tool of that name
		return ""
	}
	return q.Tool + " to " + visible(strings.Join(p.Folders, ", "), "") + "\n" + VisibleLines(strings.TrimSuffix(p.Patch, "\n"))
}
