package config

import (
	"cmp"
	"slices"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// A sharer is a client that starts toolpipe with the config, and so reaches every server in it.
type sharer struct {
	*clients.Client
	entries []serverEntry // those in its own files
}

// ShareWith makes a client's limits count in Move and Obey, for the other clients' servers too.
func (im *Importer) ShareWith(client *clients.Client) error {
	s := sharer{Client: client}
	for _, source := range client.Sources(im.reader.dir) {
		doc, err := im.reader.document(source.Path)
		if err != nil {
			return err
		}
		entries, err := im.reader.servers(doc, source)
		if err != nil {
			return err
		}
		s.entries = append(s.entries, entries...)
	}
	im.sharers = append(im.sharers, s)
	return nil
}

// Obey gives the config's servers the limits that its clients hold today, and reports on those that it changes.
func (im *Importer) Obey() (report []Imported, err error) {
	for i, known := range im.known {
		if known.Disabled {
			continue
		}
		limits, err := im.sharedLimits(known)
		if err == nil {
			err = im.restrict(&im.known[i], limits)
		}
		if err != nil {
			return nil, err
		}
		if now := im.known[i]; !slices.Equal(now.asJSON(), known.asJSON()) {
			report = append(report, Imported{Name: now.name, Outcome: now.report("limited for every client of this config").Outcome})
		}
	}
	return report, nil
}

// sharedLimits gathers what the sharers hold against a server, in their rules and in their own entries for it.
// NAME-2 may be NAME in its client, so the limits of both names hold.
func (im *Importer) sharedLimits(server serverEntry) (all serverEntry, err error) {
	for _, s := range im.sharers {
		for _, name := range slices.Compact([]string{server.name, numbered().ReplaceAllString(server.name, "")}) {
			limits := serverEntry{name: name, Command: server.Command, Args: server.Args, URL: server.URL, project: server.OnlyIn}
			if name == server.name || slices.ContainsFunc(im.known, func(known serverEntry) bool { return known.name == name }) {
				err = cmp.Or(err, im.reader.limit(&limits, s.Client))
			}
			for _, own := range s.entries {
				if own.speaksOf(limits) {
					limits.takeLimits(own)
				}
			}
			all.narrow(limits)
			if limits.Disabled {
				all.turnOff("off in " + s.Title + ": " + limits.DisabledReason)
			}
		}
	}
	return all, err
}

var numbered = lazy.Regexp(`-\d+$`)

// speaksOf reports whether a client's entry is for the same server, or only adds settings to one of its name.
func (e serverEntry) speaksOf(other serverEntry) bool {
	return e.sharesName(other) && (e.Command+e.URL == "" || e.URL == other.URL && slices.Equal(e.words(), other.words()))
}
