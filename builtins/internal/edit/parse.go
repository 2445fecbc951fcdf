package edit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// An action is what a patch does to one file.
type action struct {
	verb, name, moveTo string // verb is Add, Delete or Update
	hunks              []*hunk
}

type hunk struct {
	anchors []string // lines to pass on the way to it
	lines   []string // each starts with ' ', '-' or '+'
	atEnd   bool
}

func parsePatch(text string) (actions []*action, err error) {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), "\r\n", "\n"), "\n")
	if strings.TrimSpace(lines[0]) != "*** Begin Patch" || strings.TrimSpace(lines[len(lines)-1]) != "*** End Patch" {
		return nil, errors.New("the patch must start with '*** Begin Patch' and end with '*** End Patch'; use patch for the output of diff")
	}
	for i, line := range lines[1 : len(lines)-1] {
		verb, name, _ := strings.Cut(strings.TrimPrefix(line, "*** "), " File: ")
		switch {
		case strings.HasPrefix(line, "*** ") && (verb == "Add" || verb == "Delete" || verb == "Update"):
			actions = append(actions, &action{verb: verb, name: strings.TrimSpace(name)})
		case len(actions) > 0:
			err = actions[len(actions)-1].take(line)
		case strings.TrimSpace(line) != "":
			err = errors.New("expected *** Add File:, *** Update File: or *** Delete File:")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w: %s", i+2, err, line)
		}
	}
	if len(actions) == 0 {
		return nil, errors.New("the patch changes no file")
	}
	return actions, nil
}

// take adds a line of the patch. An empty one stands for an empty line that is kept.
func (a *action) take(line string) error {
	if name, found := strings.CutPrefix(line, "*** Move to: "); found && a.verb == "Update" && len(a.hunks) == 0 {
		a.moveTo = strings.TrimSpace(name)
		return nil
	}
	anchor, isAnchor := strings.CutPrefix(line, "@@")
	switch {
	case line == "" && len(a.hunks) == 0:
		return nil
	case a.verb == "Delete":
		return errors.New("nothing may follow *** Delete File:")
	case a.verb == "Add" && line != "" && line[0] != '+':
		return errors.New("each line of a new file must start with +")
	case len(a.hunks) == 0 || isAnchor && len(a.hunks[len(a.hunks)-1].lines) > 0:
		a.hunks = append(a.hunks, &hunk{})
	}
	switch h := a.hunks[len(a.hunks)-1]; {
	case isAnchor:
		anchor = strings.TrimPrefix(lineNumbers().ReplaceAllString(anchor, ""), " ")
		if strings.TrimSpace(anchor) != "" {
			h.anchors = append(h.anchors, anchor)
		}
	case strings.TrimSpace(line) == "*** End of File" && line[0] == '*':
		h.atEnd = true
	case line == "" || strings.Contains(" -+", line[:1]):
		h.lines = append(h.lines, line)
	default:
		return errors.New("a line of a change must start with ' ', '-' or '+'")
	}
	return nil
}

// lineNumbers matches those of a unified diff, which agents sometimes write here.
var lineNumbers = lazy.Regexp(`^ -[\d,]+ \+[\d,]+ @@`)
