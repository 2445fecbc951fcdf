package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
)

// httpSection has its variables unexpanded, since only `serve --http` needs them to be set.
type httpSection struct {
	Tokens  map[string]string      `json:"tokens"`
	OIDC    *OIDC                  `json:"oidc"`
	Callers map[string]callerEntry `json:"callers"`
}

type callerEntry struct {
	Policy policy.Policy     `json:"policy"`
	Vars   map[string]string `json:"vars"`
}

// OIDC says whose signed tokens are taken.
type OIDC struct {
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"` // the URL at which clients reach the server
}

// Access is who may use `serve --http`.
type Access struct {
	Tokens  map[string]string // by name
	OIDC    *OIDC             // may be nil
	Callers capabilities.Callers
}

func (c *Config) readHTTP(doc *document, section httpSection) error {
	c.http = section
	for _, name := range doc.keys("/http/callers") {
		at := pointer("http", "callers", name)
		if _, isToken := section.Tokens[name]; !isToken && section.OIDC == nil && name != capabilities.AnyCaller {
			return doc.errorAt(at, "http.tokens has no such name, and without http.oidc there are no subjects")
		}
		if err := checkPolicy(section.Callers[name].Policy); err != nil {
			return doc.errorAt(at, "%v", err)
		}
		for _, variable := range doc.keys(at + "/vars") {
			if !slices.Equal(capabilities.CallerVariables("${caller:"+variable+"}"), []string{variable}) {
				return doc.errorAt(at+pointer("vars", variable), "a variable's name is a letter or _, then letters, digits, _, - or dots")
			}
		}
	}
	return doc.checkCallerVariables()
}

// checkCallerVariables refuses a ${caller:…} that nothing would fill in, and that would be used as it stands.
func (d *document) checkCallerVariables() error {
	decoder := jsontext.NewDecoder(bytes.NewReader(d.text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		text := token.String()
		references := strings.Count(text, "${caller:") - strings.Count(text, "${caller:-") // which is a default for $caller
		if references == 0 {
			continue
		}
		at := decoder.StackPointer()
		switch keys := slices.Collect(at.Tokens()); {
		case !isRead(keys[0]):
		case !d.isUpstreamHeader(at) || text == at.LastToken():
			return d.errorAt(string(at), "${caller:…} can stand only in the values of the headers of a server with a url, an API or a site")
		case references != len(capabilities.CallerVariables(text)):
			return d.errorAt(string(at), `write ${caller:NAME}, with no default; give the value under http.callers."*".vars for callers without an entry`)
		}
	}
	return nil
}

func (d *document) isUpstreamHeader(at jsontext.Pointer) bool {
	headers := at.Parent()
	entry := d.keys(string(headers.Parent()))
	return slices.Contains([]string{"headers", "http_headers"}, headers.LastToken()) &&
		slices.ContainsFunc(entry, func(key string) bool { return slices.Contains([]string{"url", "httpUrl", "serverUrl", "spec"}, key) })
}

// Access returns the http section with its variables expanded.
func (c *Config) Access() (access Access, err error) {
	tokens, tokensErr := c.expandTokens()
	provider, oidcErr := c.expandOIDC()
	callers, callersErr := c.expandCallers()
	if err := cmp.Or(tokensErr, oidcErr, callersErr); err != nil {
		return access, fmt.Errorf("%s: %w", c.Path, err)
	}
	return Access{tokens, provider, callers}, nil
}

func (c *Config) expandTokens() (map[string]string, error) {
	tokens, owners := map[string]string{}, map[string]string{}
	for name, text := range c.http.Tokens {
		e := c.vars.expander()
		token := e.text(text)
		switch {
		case e.err != nil:
		case token == "":
			e.err = errors.New("it is empty")
		case owners[token] != "":
			e.err = fmt.Errorf("it is the same as %q; give each its own", owners[token])
		}
		if e.err != nil {
			return nil, fmt.Errorf("http.tokens.%s: %w", name, e.err)
		}
		tokens[name], owners[token] = token, name
	}
	return tokens, nil
}

func (c *Config) expandOIDC() (*OIDC, error) {
	if c.http.OIDC == nil {
		return nil, nil //nolint:nilnil // there is none
	}
	e := c.vars.expander()
	provider := &OIDC{Issuer: e.text(c.http.OIDC.Issuer), Audience: e.text(c.http.OIDC.Audience)}
	if e.err != nil {
		return nil, fmt.Errorf("http.oidc: %w", e.err)
	}
	if err := CheckSecureURL(provider.Issuer); err != nil {
		return nil, fmt.Errorf("http.oidc.issuer %w", err)
	}
	if u, err := url.Parse(provider.Audience); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.RawQuery+u.Fragment != "" {
		return nil, fmt.Errorf("http.oidc.audience is %q; it must be the URL at which clients reach this server, such as https://tools.example.com/mcp", provider.Audience)
	}
	return provider, nil
}

// CheckSecureURL refuses an address from which keys could be changed on their way.
func CheckSecureURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())) {
		return fmt.Errorf("is %q; it must be an https URL, or an http one on loopback", address)
	}
	return nil
}

// IsLoopback reports whether a host name or address stands for this machine's loopback.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// expandCallers gives an entry to the token of its name, if there is one, and else to that subject.
func (c *Config) expandCallers() (capabilities.Callers, error) {
	callers := capabilities.Callers{}
	for _, name := range slices.Sorted(maps.Keys(c.http.Callers)) {
		entry, e := c.http.Callers[name], c.vars.expander()
		caller := capabilities.Caller{Policy: entry.Policy, Vars: e.values(entry.Vars), Key: "http.callers." + name + "."}
		if e.err != nil {
			return nil, fmt.Errorf("%svars: %w", caller.Key, e.err)
		}
		switch _, isToken := c.http.Tokens[name]; {
		case name == capabilities.AnyCaller:
			callers[name] = caller
		case isToken:
			callers[capabilities.TokenPrefix+name] = caller
		default:
			callers[capabilities.SubjectPrefix+name] = caller
		}
	}
	return callers, nil
}
