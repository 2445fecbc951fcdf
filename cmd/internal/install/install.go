// Package install puts toolpipe into an MCP client in place of its servers, and takes it out again.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
)

// A Job is one run of the command, for one client.
type Job struct {
	Client *clients.Client
	DryRun bool
	Out    io.Writer
}

// A Serve says how the client is to start toolpipe.
type Serve struct {
	Program string
	Config  string   // absolute; empty keeps that of an entry that is there, or takes the user's
	Flags   []string // but for --config; nil keeps those of an entry that is there
}

func (s Serve) launch(importer *config.Importer) clients.Launch {
	ambient := slices.Concat([]string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"},
		capabilities.NetworkVariables())
	return clients.Launch{
		Command: s.Program, Args: append([]string{"serve", "--config", importer.File.Path}, s.Flags...), Variables: importer.Variables(),
		Ambient: slices.DeleteFunc(ambient, func(name string) bool { return os.Getenv(name) == "" }),
	}
}

// Install moves the client's servers into toolpipe's config, and enters toolpipe in their place.
func (j Job) Install(serve Serve) error {
	files := &clients.Files{}
	serve, err := j.inherit(files, serve)
	if err != nil {
		return err
	}
	importer, err := config.NewImporter(serve.Config, files)
	if err != nil {
		return err
	}
	if _, err := config.Load(serve.Config); err != nil && importer.File.Was != nil {
		return err
	}
	for _, client := range append(j.sharers(serve.Config), j.Client) {
		if err := importer.ShareWith(client); err != nil {
			return err
		}
	}
	outcomes, advice, err := j.moveServers(files, importer)
	if err == nil && importer.File.Bytes() == nil { // --config must find a file
		err = importer.File.Set(settings.Path{"mcpServers"}, struct{}{})
	}
	if err != nil {
		return err
	}
	launch := serve.launch(importer)
	notes, err := j.Client.Enter(files, launch)
	if err = cmp.Or(err, j.checkAdmitted(files, launch)); err != nil {
		return err
	}
	theirs := slices.DeleteFunc(files.Opened, func(file *settings.File) bool { return file == importer.File })
	edited := slices.DeleteFunc(append([]*settings.File{importer.File}, theirs...), func(file *settings.File) bool { return file.Edited == nil })
	return j.finish(edited, serve.Config, outcomes, append(advice, notes...))
}

// inherit fills in what the person gave at an earlier install, or wrote into the entry.
func (j Job) inherit(files *clients.Files, serve Serve) (Serve, error) {
	file, at, err := j.Client.Entry(files)
	if err != nil {
		return serve, err
	}
	entry := file.Get(at...)
	words := append(entry.Get("command").Texts(), entry.Get("args").Texts()...)
	if entry.Any != nil && (len(words) < 2 || words[1] != "serve") {
		return serve, fmt.Errorf("%s has a server named %s that is not a plain 'toolpipe serve'; rename or remove it first", file.Path, clients.EntryName)
	}
	var flags []string
	for i := 2; i < len(words); i++ {
		path, joined := strings.CutPrefix(words[i], "--config=")
		switch {
		case joined:
			serve.Config = cmp.Or(serve.Config, path)
		case words[i] == "--config" && i+1 < len(words):
			i++
			serve.Config = cmp.Or(serve.Config, words[i])
		default:
			flags = append(flags, words[i])
		}
	}
	if serve.Flags == nil {
		serve.Flags = flags
	}
	serve.Config = cmp.Or(serve.Config, folders.ConfigFile())
	if !filepath.IsAbs(serve.Config) {
		return serve, fmt.Errorf("toolpipe's entry in %s has --config %s; give its full path after --", file.Path, serve.Config)
	}
	return serve, nil
}

// sharers returns the other clients that start toolpipe with a config. Where an entry cannot be read, the record decides.
func (j Job) sharers(configPath string) []*clients.Client {
	return slices.DeleteFunc(clients.All(), func(other *clients.Client) bool {
		if other.Name == j.Client.Name {
			return true
		}
		files := &clients.Files{}
		serve, err := Job{Client: other}.inherit(files, Serve{})
		if err != nil {
			r, err := readRecord(other)
			return err == nil && !slices.ContainsFunc(r.Steps, func(s step) bool { return s.Config == configPath })
		}
		file, at, _ := other.Entry(files)
		return file.Get(at...).Any == nil || !clients.SameFile(serve.Config, configPath)
	})
}

// moveServers reads all the client's files before it edits any, because one's servers bear on another's.
func (j Job) moveServers(files *clients.Files, importer *config.Importer) (outcomes, advice []string, err error) {
	dir, _ := os.Getwd()
	others, leaving := importer.Running(), map[string][]settings.Path{}
	for _, source := range j.Client.Sources(dir) {
		report, err := importer.Move(source)
		if err != nil {
			return nil, nil, err
		}
		for _, server := range report {
			if server.Name != clients.EntryName {
				outcomes = append(outcomes, server.Name+": "+server.Outcome)
			}
			if server.As != "" {
				leaving[source.Path] = append(leaving[source.Path], server.At)
				others = slices.DeleteFunc(others, func(name string) bool { return name == server.As })
			}
			if server.Login {
				advice = append(advice, fmt.Sprintf("If you had logged in to %s, do so again: toolpipe login %s", server.Name, server.As))
			}
		}
	}
	limited, err := importer.Obey()
	for _, server := range limited {
		outcomes = append(outcomes, server.Name+": "+server.Outcome)
	}
	had, running := len(others), importer.Running()
	others = slices.DeleteFunc(others, func(name string) bool { return !slices.Contains(running, name) })
	if len(others) < had {
		advice = append(advice, `A server is now off for all clients of this config. To keep it for some, give the others their own with --config, and remove its "disabled".`)
	}
	for _, file := range files.Opened {
		for _, at := range leaving[file.Path] {
			err = errors.Join(err, file.Delete(at))
		}
	}
	if len(others) > 0 {
		advice = append(advice, fmt.Sprintf("%s also gets the servers that toolpipe's config had already: %s.", j.Client.Title, strings.Join(others, ", ")))
	}
	if j.Client.Unreadable != "" && len(leaving) > 0 {
		advice = append(advice, unreadable(j.Client))
	}
	return outcomes, advice, err
}

// unreadable warns of the limits that a client keeps where they cannot be imported from.
func unreadable(client *clients.Client) string {
	return fmt.Sprintf(`toolpipe cannot read from %s %s. Set "disabled" or "excludeTools" for them in toolpipe's config.`, client.Title, client.Unreadable)
}

// checkAdmitted keeps the servers where they are if the client would then refuse to start toolpipe.
func (j Job) checkAdmitted(files *clients.Files, launch clients.Launch) error {
	dir, _ := os.Getwd()
	limits, err := j.Client.Limits(files, clients.Server{Name: clients.EntryName, Command: append([]string{launch.Command}, launch.Args...)}, dir, false)
	if err == nil && limits.Off != "" {
		err = fmt.Errorf("%s would not start toolpipe, so nothing was changed: %s", j.Client.Title, limits.Off)
	}
	return err
}

func (j Job) finish(edited []*settings.File, configPath string, outcomes, advice []string) (err error) {
	backup := ""
	if !j.DryRun && len(edited) > 0 {
		if backup, err = j.save(edited, configPath); err != nil {
			return err
		}
	}
	if len(outcomes) > 0 {
		fmt.Fprintf(j.Out, "Servers\n  %s\n", strings.Join(outcomes, "\n  "))
	}
	for _, file := range edited {
		describe(j.Out, file, file.Path != configPath)
	}
	switch {
	case len(edited) == 0:
		advice = []string{fmt.Sprintf("%s has toolpipe already; nothing was changed.", j.Client.Title)}
	case j.DryRun:
		advice = append(advice, "This was a dry run: nothing was changed.")
	default:
		advice = append(advice, fmt.Sprintf("Try the servers with 'toolpipe check', then restart %s. 'toolpipe install %s --undo' takes this back.", j.Client.Title, j.Client.Name))
	}
	if backup != "" {
		advice = append(advice, "The backup is in "+backup)
	}
	fmt.Fprintf(j.Out, "\n%s\n", strings.Join(advice, "\n"))
	return nil
}
