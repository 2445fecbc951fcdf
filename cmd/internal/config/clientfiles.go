package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
)

// A clientReader takes the servers of clients' files as those clients would run them: in the same
// folder, and under the limits that stand in the clients' other files.
type clientReader struct {
	files      *clients.Files
	dir        string // where toolpipe was started
	everywhere bool   // the servers are for use in other folders too
}

func newClientReader(files *clients.Files, everywhere bool) clientReader {
	dir, _ := os.Getwd()
	return clientReader{files, dir, everywhere}
}

func (r clientReader) wants(project string) bool {
	return r.everywhere || clients.InProject(r.dir, project)
}

func (r clientReader) servers(doc *document, source clients.Source) ([]serverEntry, error) {
	entries, err := doc.servers(r.wants)
	if err != nil {
		return nil, err
	}
	siblings := r.siblings(doc, source.Client)
	for i := range entries {
		entry := &entries[i]
		entry.project = cmp.Or(entry.project, source.Project)
		if source.Client != nil && entry.fault == nil {
			if err := r.limit(entry, source.Client); err != nil {
				return nil, err
			}
			for _, other := range siblings {
				entry.meet(other)
			}
		}
		if entry.project == "" && source.IsUsers() {
			entry.pinToStartFolder()
		} else {
			entry.pin(variablesFor(doc.path).in(entry.project))
		}
		if source.Client != nil && source.Client.Roots && entry.Roots == nil && !entry.takesRoots(variablesFor(doc.path).in(entry.project).expander()) {
			entry.Roots = new(true)
		}
	}
	return entries, nil
}

func (r clientReader) limit(entry *serverEntry, client *clients.Client) error {
	limits, err := client.Limits(r.files, clients.Server{Name: entry.name, Command: entry.words(), URL: entry.URL, Project: entry.project}, r.dir, r.everywhere)
	if limits.Off != "" {
		entry.turnOff(limits.Off)
	}
	entry.narrow(serverEntry{ExcludeTools: limits.Deny, AskTools: limits.Ask})
	if slices.Contains(entry.ExcludeTools, "*") {
		entry.turnOff(client.Title + " denies all its tools")
	}
	return err
}

// siblings returns the entries of all the client's files that can be in force together with doc.
// A file that cannot be read is in force nowhere.
func (r clientReader) siblings(doc *document, client *clients.Client) (all []serverEntry) {
	if client == nil {
		return nil
	}
	var sources []clients.Source
	for _, dir := range append(slices.DeleteFunc(doc.keys("/projects"), func(project string) bool { return !r.wants(project) }), r.dir) {
		for _, source := range client.Sources(dir) {
			if slices.Contains(sources, source) {
				continue
			}
			sources = append(sources, source)
			if other, err := r.document(source.Path); err == nil {
				entries, _ := other.servers(r.wants)
				for _, entry := range entries {
					entry.project = cmp.Or(entry.project, source.Project)
					all = append(all, entry)
				}
			}
		}
	}
	return all
}

func (r clientReader) document(path string) (*document, error) {
	file, err := r.files.Open(path)
	if err != nil {
		return nil, err
	}
	return documentOf(file)
}

// sharesName reports whether two entries have one name, and can be in force in one project.
func (e serverEntry) sharesName(other serverEntry) bool {
	return e.name == other.name && (e.project == "" || other.project == "" || e.project == other.project)
}

// meet takes account of another entry of the same name, which the client lays over this one or under it.
func (e *serverEntry) meet(other serverEntry) {
	if !e.sharesName(other) || slices.Equal(other.at, e.at) && clients.SameFile(other.file, e.file) {
		return
	}
	e.namesake = other.file + ", under " + strings.Join(other.at, ".")
	if e.project == "" || other.project != "" {
		e.narrow(other)
		if other.Disabled {
			e.turnOff("it is switched off in " + other.file)
		}
	}
}

// pin rewrites what an entry says relative to its own file, so that it means the same in any
// other. Environment variables stay as references, so that no secret is copied.
func (e *serverEntry) pin(from variables) {
	e.rewrite(func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(match string) string {
			if match == "${CLAUDE_PROJECT_DIR}" || match == "${cwd}" {
				return from.base
			} else if value, ok := from.editorValue(match[2 : len(match)-1]); ok {
				return value
			}
			return match
		})
	})
	e.anchor(func(path string) string { return absolute(path, from.base) })
	if inCwd := filepath.Join(e.Cwd, e.relativeCommand); e.relativeCommand != "" && isFile(inCwd) {
		e.Command = inCwd
	}
}

// pinToStartFolder is pin for a server of all projects, which runs wherever its client was started.
func (e *serverEntry) pinToStartFolder() {
	e.rewrite(strings.NewReplacer("${workspaceFolder}", "${projectFolder}", "${workspaceRoot}", "${projectFolder}",
		"${CLAUDE_PROJECT_DIR}", "${cwd}").Replace)
	e.anchor(func(path string) string {
		switch {
		case filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/"):
			return path
		case path == ".":
			return "${cwd}"
		}
		return "${cwd}/" + path
	})
	if e.relativeCommand != "" {
		e.Command = e.Cwd + "/" + e.relativeCommand
	}
}

func (e *serverEntry) anchor(place func(path string) string) {
	if e.Command != "" || e.HeadersHelper != "" {
		e.Cwd = cmp.Or(e.Cwd, ".")
	}
	paths := []*string{&e.Cwd, &e.EnvFile}
	if strings.ContainsAny(e.Command, `/\`) {
		paths = append(paths, &e.Command)
		if !filepath.IsAbs(e.Command) && !strings.ContainsAny(e.Command[:1], "$~") {
			e.relativeCommand = e.Command
		}
	}
	for _, path := range paths {
		if *path != "" && !strings.HasPrefix(*path, "$") {
			*path = place(*path)
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
