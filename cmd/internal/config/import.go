package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// An Importer adds other clients' servers to a config of ours, and keeps its comments. It saves nothing.
type Importer struct {
	File *settings.File

	reader  clientReader
	known   []serverEntry // those that File holds
	sharers []sharer
}

// An Imported says what became of one server.
type Imported struct {
	Name    string
	At      settings.Path // in the client's file
	Outcome string
	As      string // its name in our config, if it runs there
	Faulty  bool   // its entry cannot be read
	Login   bool   // it is remote and has no credentials, so it may want a login
}

// NewImporter reads the config at an absolute path, which need not exist.
func NewImporter(path string, files *clients.Files) (*Importer, error) {
	file, err := files.Open(path)
	switch {
	case err != nil:
		return nil, err
	case file.IsTOML():
		return nil, fmt.Errorf("%s: toolpipe writes its config as JSON only; name a .json file", path)
	case clients.Identify(path).Client != nil:
		return nil, fmt.Errorf("%s is a client's own file; name another for toolpipe's config", path)
	}
	doc, err := documentOf(file)
	if err != nil {
		return nil, err
	}
	im := &Importer{File: file, reader: newClientReader(files, true)}
	im.known, err = doc.servers(func(string) bool { return false })
	return im, cmp.Or(err, firstFault(im.known))
}

// Copy takes in the servers of a client's file. One that would not run as it does there is disabled.
func (im *Importer) Copy(source clients.Source) ([]Imported, error) {
	return im.each(source, func(entry serverEntry) (Imported, error) {
		if entry.fault != nil {
			return Imported{Outcome: "left out: " + entry.fault.Error(), Faulty: true}, nil
		}
		if reason := entry.untranslatable(); reason != "" {
			entry.turnOff(reason)
		}
		imported, err := im.add(entry)
		if len(entry.unknownKeys) > 0 {
			imported.Outcome += "; toolpipe does not read its " + strings.Join(entry.unknownKeys, ", ")
		}
		return imported, err
	})
}

// Move takes in only those servers that can leave the client's file with nothing lost and nothing gained.
func (im *Importer) Move(source clients.Source) ([]Imported, error) {
	return im.each(source, func(entry serverEntry) (Imported, error) {
		if reason := entry.whyItStays(source); reason != "" {
			return Imported{Outcome: "left in place: " + reason}, nil
		}
		entry.OnlyIn = entry.project
		if twin := im.twin(entry); twin != nil && twin.Disabled {
			return Imported{Outcome: fmt.Sprintf("left in place: toolpipe's config has it as %s, disabled", twin.name)}, nil
		}
		if limits, err := im.sharedLimits(entry); err != nil || limits.Disabled {
			return Imported{Outcome: "left in place: every client of toolpipe's config would get it, and it is " + limits.DisabledReason}, err
		}
		return im.add(entry)
	})
}

func (im *Importer) each(source clients.Source, take func(serverEntry) (Imported, error)) (report []Imported, err error) {
	doc, err := im.reader.document(source.Path)
	if err != nil {
		return nil, err
	}
	entries, err := im.reader.servers(doc, source)
	for _, entry := range entries {
		imported := Imported{Outcome: "left out: it is toolpipe itself"}
		if !entry.isToolpipe() {
			if imported, err = take(entry); err != nil {
				return nil, err
			}
		}
		imported.Name, imported.At = entry.name, entry.at
		report = append(report, imported)
	}
	return report, err
}

var clientOnlyVariable = lazy.Regexp(`\$\{(input|command|config|workspaceFolder):[^}]*\}|\$?\{file:[^}]*\}`)

func (e serverEntry) untranslatable() string {
	if variable := clientOnlyVariable().Find(e.asJSON()); variable != nil {
		return fmt.Sprintf("only its client can fill in %s; put the value in an environment variable, and write ${NAME}", variable)
	}
	if e.Command == "" && e.URL == "" {
		return "its entry has no command or URL, as when an extension supplies it"
	}
	if err := e.problem(); err != nil {
		return err.Error()
	}
	return ""
}

func (e serverEntry) whyItStays(source clients.Source) string {
	switch {
	case e.fault != nil:
		return e.fault.Error()
	case source.Project != "":
		return "a project's file may be shared with others, so install does not edit it"
	case e.Disabled:
		return cmp.Or(e.DisabledReason, "it is switched off")
	case e.namesake != "":
		return "its name also stands in " + e.namesake + ", and one entry overrides the other"
	case len(e.unknownKeys) > 0:
		return "toolpipe does not read its " + strings.Join(e.unknownKeys, ", ")
	case source.Client.Editor && (bytes.Contains(e.asJSON(), []byte("${projectFolder}")) || bytes.Contains(e.asJSON(), []byte("${workspaceFolderBasename}"))):
		return fmt.Sprintf("it needs the folder that is open in %s, which toolpipe is not told", source.Client.Title)
	}
	for _, name := range variablesIn(strings.Join(e.words(), " ")) {
		if _, own := e.Env[name]; source.Client.Literal && !own && os.Getenv(name) == "" {
			return fmt.Sprintf("%s hands it ${%s} as text, where toolpipe would want a variable", source.Client.Title, name)
		}
	}
	return e.untranslatable()
}

// twin returns the entry of our config that is the same server under the same name, whatever its limits.
func (im *Importer) twin(entry serverEntry) *serverEntry {
	for i, known := range im.known {
		number, numbered := strings.CutPrefix(known.name, entry.name+"-")
		if known.name != entry.name && (!numbered || strings.Trim(number, "0123456789") != "") || known.OnlyIn != "" && known.OnlyIn != entry.project {
			continue
		}
		known.Cwd = cmp.Or(known.Cwd, entry.Cwd)
		if bytes.Equal(known.identity(), entry.identity()) {
			return &im.known[i]
		}
	}
	return nil
}

func (e serverEntry) identity() []byte {
	if e.Type != "sse" {
		e.Type = ""
	}
	return serverEntry{Type: e.Type, Command: e.Command, Args: e.Args, Env: e.Env, EnvFile: e.EnvFile, Cwd: e.Cwd,
		URL: e.URL, Headers: e.Headers, HeadersHelper: e.HeadersHelper, OAuth: e.OAuth}.asJSON()
}

func (im *Importer) add(entry serverEntry) (Imported, error) {
	if twin := im.twin(entry); twin != nil {
		return im.merge(twin, entry)
	}
	written := entry.name
	for n := 2; slices.ContainsFunc(im.known, func(known serverEntry) bool { return known.name == entry.name }); n++ {
		entry.name = fmt.Sprintf("%s-%d", written, n)
	}
	entry.at = settings.Path{"mcpServers", entry.name}
	im.known = append(im.known, entry)
	outcome := "added"
	if entry.name != written {
		outcome = fmt.Sprintf("added as %s, because another server has its name", entry.name)
	}
	return entry.report(outcome), im.File.Set(entry.at, entry)
}

// merge gives a server that two clients have the limits of both: a second copy would be a way round them.
func (im *Importer) merge(twin *serverEntry, entry serverEntry) (imported Imported, err error) {
	if twin.Cwd == "" && entry.Cwd != "" {
		twin.Cwd = entry.Cwd
		err = im.File.Set(twin.at.With("cwd"), twin.Cwd)
	}
	if twin.Roots == nil && entry.Roots != nil {
		twin.Roots = entry.Roots
		err = errors.Join(err, im.File.Set(twin.at.With("roots"), *twin.Roots))
	}
	err = errors.Join(err, im.restrict(twin, entry))
	outcome := "already there"
	if twin.name != entry.name {
		outcome += " as " + twin.name
	}
	return twin.report(outcome), err
}

// restrict adds an entry's limits to a server of our config. It never lifts one.
func (im *Importer) restrict(twin *serverEntry, by serverEntry) (err error) {
	was := *twin
	twin.takeLimits(by)
	if twin.Disabled && !was.Disabled {
		err = errors.Join(im.File.Set(twin.at.With("disabled"), true), im.File.Set(twin.at.With("disabledReason"), twin.DisabledReason))
	}
	if !slices.Equal(twin.IncludeTools, was.IncludeTools) {
		err = errors.Join(err, im.File.Set(twin.at.With("includeTools"), twin.IncludeTools))
	}
	for _, pattern := range twin.ExcludeTools[len(was.ExcludeTools):] {
		err = errors.Join(err, im.File.Append(twin.at.With("excludeTools"), pattern))
	}
	for _, pattern := range twin.AskTools[len(was.AskTools):] {
		err = errors.Join(err, im.File.Append(twin.at.With("askTools"), pattern))
	}
	return err
}

func (e serverEntry) report(outcome string) Imported {
	if e.Disabled {
		return Imported{Outcome: outcome + " (disabled: " + cmp.Or(e.DisabledReason, "it is switched off") + ")"}
	}
	if len(e.ExcludeTools) > 0 {
		outcome += "; denies " + strings.Join(e.ExcludeTools, " ")
	}
	if len(e.AskTools) > 0 {
		outcome += "; asks about " + strings.Join(e.AskTools, " ")
	}
	if e.Roots != nil && *e.Roots {
		outcome += "; gets the client's roots"
	}
	if e.OnlyIn != "" {
		outcome += "; only in " + e.OnlyIn
	} else if e.project != "" {
		outcome += "; from the project " + e.project
	}
	return Imported{Outcome: outcome, As: e.name, Login: e.URL != "" && len(e.Headers) == 0 && e.HeadersHelper == ""}
}

// Running returns the names of the config's servers that are not disabled.
func (im *Importer) Running() (names []string) {
	for _, entry := range im.known {
		if !entry.Disabled {
			names = append(names, entry.name)
		}
	}
	return names
}

var shellVariable = lazy.Regexp(`\$\{?([A-Z_][A-Z0-9_]*)`)

// Variables returns the names of the environment variables that serving the config on stdio needs.
func (im *Importer) Variables() (names []string) {
	for _, key := range im.File.Get().Keys() {
		if key != "http" && !slices.Contains(serverSections, key) {
			text, _ := json.Marshal(im.File.Get(key).Any)
			names = append(names, variablesIn(string(text))...)
		}
	}
	for _, entry := range im.known {
		if entry.Disabled {
			continue
		}
		names = append(names, slices.DeleteFunc(variablesIn(string(entry.asJSON())), func(name string) bool {
			own, set := entry.Env[name]
			return set && !slices.Contains(variablesIn(string(own)), name)
		})...)
		for _, found := range shellVariable().FindAllStringSubmatch(entry.HeadersHelper, -1) {
			names = append(names, found[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e serverEntry) asJSON() []byte {
	text, _ := json.Marshal(e, json.Deterministic(true))
	return text
}
