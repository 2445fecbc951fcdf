package capabilities

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// An upstream is personal if its headers take a caller's variables. Each caller then has a link of its own to it.

var callerVariable = lazy.Regexp(`\$\{caller:([A-Za-z_][\w.-]*)\}`)

// CallerVariables returns the NAME of each ${caller:NAME} in text.
func CallerVariables(text string) (names []string) {
	for _, match := range callerVariable().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// A variableError says that an upstream's headers cannot be filled in.
type variableError struct{ name string }

func (e *variableError) Error() string {
	return fmt.Sprintf("its headers take ${caller:%s}, which only a caller of `serve --http` with %[1]s in its vars under http.callers has", e.name)
}

func isWithheld(err error) bool {
	_, lacks := errors.AsType[*variableError](err)
	return lacks
}

// fillHeaders puts a caller's values in. They are not searched for variables in turn.
func fillHeaders(headers, vars map[string]string) (map[string]string, error) {
	filled := maps.Clone(headers)
	for _, header := range slices.Sorted(maps.Keys(headers)) {
		for _, name := range CallerVariables(headers[header]) {
			if strings.TrimSpace(vars[name]) == "" {
				return nil, &variableError{name}
			}
		}
		filled[header] = callerVariable().ReplaceAllStringFunc(headers[header], func(reference string) string {
			return vars[CallerVariables(reference)[0]]
		})
	}
	return filled, nil
}

// endpoints returns the addresses to which an entry's headers go.
func (e entry) endpoints() []Site {
	switch config := e.config.(type) {
	case serverConfig:
		return []Site{{config.URL, config.Headers}}
	case API:
		return []Site{{config.BaseURL, config.Headers}}
	case []Site:
		return config
	}
	return nil
}

func (e entry) personal() bool {
	return slices.ContainsFunc(e.endpoints(), func(site Site) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(site.Headers)), callerVariable().MatchString)
	})
}

func (e entry) reachableWith(vars map[string]string) bool {
	return slices.ContainsFunc(e.endpoints(), func(site Site) bool {
		_, err := fillHeaders(site.Headers, vars)
		return err == nil
	})
}

// openPersonal returns a source for one caller, which has not connected yet if it is an MCP server.
func (b *Broker) openPersonal(name string, e entry, vars map[string]string) (source.Source, error) {
	switch config := e.config.(type) {
	case serverConfig:
		return b.startServer(name, config.Server, vars)
	case API:
		return b.startAPI(config, vars)
	}
	return b.openNetwork(e.endpoints(), vars)
}

// newServer returns the seat's own side of one of the broker's servers. The caller holds mu.
func (s *seat) newServer(common *server, vars map[string]string) *server {
	own := &server{link: common.link, seat: s, common: common.link}
	if !common.entry.personal() {
		return own
	}
	b := common.broker
	src, err := b.openPersonal(common.name, common.entry, vars)
	if guarded, ok := src.(source.Guarded); ok && err == nil {
		guarded.Secrets().CopyTo(&b.callerSecrets)
	}
	own.link = newLink(b, common.profile, orBroken(src, err))
	own.owner, own.vars, own.withheld = s.caller, vars, !common.entry.reachableWith(vars)
	s.writers[own.name] = cmp.Or(s.writers[own.name], own.writers)
	own.writers = s.writers[own.name]
	return own
}

// standsFor reports whether a seat's server is still right for one of the broker's.
func (s *server) standsFor(common *server, vars map[string]string) bool {
	return s.common == common.link && (s.owner == "" || maps.Equal(s.vars, vars))
}

// maskCallers has the credentials of every caller masked, also of those that have not come yet. The caller holds mu.
func (b *Broker) maskCallers(callers Callers) {
	var sites []Site
	for _, s := range b.servers {
		if s.entry.personal() {
			sites = append(sites, s.entry.endpoints()...)
		}
	}
	for _, caller := range callers {
		b.callerSecrets.AddCommand(nil, caller.Vars)
	}
	for _, site := range sites {
		b.callerSecrets.AddEndpoint(site.URL)
		for header, text := range site.Headers {
			maskHeader(&b.callerSecrets, header, text, callers)
		}
	}
}

// maskHeader adds a header as each caller sends it, and the variables in it by themselves.
func maskHeader(secrets *secret.Set, header, text string, callers Callers) {
	names := CallerVariables(text)
	if len(names) == 0 {
		secrets.AddHeaders(map[string]string{header: text})
		return
	}
	for _, caller := range callers {
		filled, _ := fillHeaders(map[string]string{header: text}, caller.Vars)
		secrets.AddHeaders(filled)
		for _, name := range names {
			secrets.AddHeaders(map[string]string{header: caller.Vars[name]})
		}
	}
}
