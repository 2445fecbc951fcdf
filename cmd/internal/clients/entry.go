package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// EntryName is toolpipe's name among a client's servers. Clients' rules for its tools depend on it.
const EntryName = "toolpipe"

var ownTools = []string{"search", "execute"}

// A Launch is how a client is to start toolpipe.
type Launch struct {
	Command   string
	Args      []string
	Variables []string // those that the config refers to
	Ambient   []string // those that say where toolpipe's folders, the keyring and the network are
}

// An enrolment is one client's files while toolpipe is entered into them. It keeps the first error.
type enrolment struct {
	Launch
	client *Client
	files  *Files
	entry  entry
	notes  []string
	err    error
}

// An entry is a server's members. In JSON, those that say what it is come first.
type entry map[string]any

func (e entry) MarshalJSON() ([]byte, error) {
	rank := func(key string) int { return -slices.Index([]string{"args", "command", "type"}, key) }
	text := []byte("{")
	for _, key := range slices.SortedFunc(maps.Keys(e), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		member, err := json.Marshal(map[string]any{key: e[key]}, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		text = append(append(text, member[1:len(member)-1]...), ',')
	}
	return append(text[:max(len(text)-1, 1)], '}'), nil
}

// Entry returns the file and the place in it where toolpipe's entry belongs.
func (c *Client) Entry(files *Files) (*settings.File, settings.Path, error) {
	file, err := files.Open(c.userFiles()[0])
	if err != nil {
		return nil, nil, err
	}
	if c.section == "mcp" && file.Get("mcp", "servers").Any != nil { // OpenCode 2
		return file, settings.Path{"mcp", "servers", EntryName}, nil
	}
	return file, settings.Path{c.section, EntryName}, nil
}

// Enter edits the client's files so that it starts toolpipe and leaves the asking to it. Of an entry that is
// there already, it keeps what it does not set. The notes say what is left for the person to do.
func (c *Client) Enter(files *Files, launch Launch) (notes []string, err error) {
	file, at, err := c.Entry(files)
	if err != nil {
		return nil, err
	}
	e := &enrolment{Launch: launch, client: c, files: files, entry: entry{}}
	old, _ := file.Get(at...).Any.(map[string]any)
	maps.Copy(e.entry, old)
	e.entry["command"], e.entry["args"] = launch.Command, launch.Args
	c.enter(e)
	return e.notes, errors.Join(e.err, file.Set(at, e.entry))
}

func (e *enrolment) edit(path string, change func(*settings.File) error) {
	file, err := e.files.Open(path)
	if err == nil {
		err = change(file)
	}
	e.err = cmp.Or(e.err, err)
}

// listOwnTools adds toolpipe's tools to a list, each after a prefix.
func listOwnTools(file *settings.File, list settings.Path, prefix string) (err error) {
	for _, tool := range ownTools {
		err = errors.Join(err, file.Append(list, prefix+tool))
	}
	return err
}

// setVariable adds to the entry's env what the person has not put there.
func (e *enrolment) setVariable(name, value string) {
	old, _ := e.entry["env"].(map[string]any)
	env := map[string]any{name: value}
	maps.Copy(env, old)
	e.entry["env"] = env
}

// passVariables names the config's variables in the client's way of referring to one.
func (e *enrolment) passVariables(form string) {
	for _, name := range e.Variables {
		e.setVariable(name, fmt.Sprintf(form, name))
	}
}

func (e *enrolment) noteApproval() {
	e.notes = append(e.notes, fmt.Sprintf("When %s first asks about search and execute, allow them always: toolpipe asks about each write itself.", e.client.Title))
}
