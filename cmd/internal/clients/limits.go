package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// A Server is what a client's rules go by.
type Server struct {
	Name    string
	Command []string
	URL     string
	Project string // empty if it is there in all projects
}

// Limits are what a client's settings hold against one server, outside its entry. Where a rule
// cannot be said exactly, they say more: a tool denied for some arguments is denied for all.
type Limits struct {
	Off       string   // why it must not run, if so
	Deny, Ask []string // patterns over its tools' own names
}

// Limits reads them, for a server that is used in dir. With everywhere, a server of all
// projects also gets the limits of every other project that the client lists.
func (c *Client) Limits(files *Files, server Server, dir string, everywhere bool) (Limits, error) {
	l := &limiter{client: c, files: files, server: server, dir: cmp.Or(server.Project, dir), everywhere: everywhere && server.Project == ""}
	if c.limit != nil {
		c.limit(l)
	}
	return l.Limits, l.err
}

// A limiter gathers one server's limits, and keeps the first error.
type limiter struct {
	Limits
	client     *Client
	files      *Files
	server     Server
	dir        string
	everywhere bool
	err        error
}

func (l *limiter) read(path string) settings.Value {
	file, err := l.files.Open(path)
	if err != nil {
		l.err = cmp.Or(l.err, fmt.Errorf("cannot tell what %s allows: %w", l.client.Title, err))
		return settings.Value{}
	}
	return file.Get()
}

func (l *limiter) off(format string, args ...any) {
	l.Off = cmp.Or(l.Off, fmt.Sprintf(format, args...))
}

// listed reports whether a list names the server. Some clients ignore case here.
func (l *limiter) listed(list settings.Value) bool {
	return slices.ContainsFunc(list.Texts(), func(name string) bool {
		return strings.EqualFold(plain(strings.TrimSpace(name)), plain(l.server.Name))
	})
}

// rule takes in a rule of the client's, for which this server's tools are prefix and then their own names.
func (l *limiter) rule(decision, pattern, prefix string) {
	list := map[string]*[]string{"deny": &l.Deny, "ask": &l.Ask}[decision]
	for _, rest := range remainders(pattern, prefix) {
		rest = strings.Map(globRune, rest)
		if list != nil && rest != "" && !slices.Contains(*list, rest) {
			*list = append(*list, rest)
		}
	}
}

// resourceTools maps the tools with which clients reach any server's resources to the commands that do so here.
var resourceTools = [][2]string{
	{"ListMcpResourcesTool", "resources_list"}, {"ListMcpResources", "resources_list"}, // Claude Code
	{"ReadMcpResourceTool", "resources_read"}, {"ReadMcpResource", "resources_read"}, {"ReadMcpResourceDirTool", "resources_read"},
	{"list_mcp_resources", "resources_list"}, {"list_mcp_resource_templates", "resources_list"}, // Gemini CLI and OpenCode
	{"read_mcp_resource", "resources_read"},
}

// resourceRule takes in a rule for the client's own tools, and reports whether it names one for resources.
func (l *limiter) resourceRule(decision, pattern string) (named bool) {
	for _, tool := range resourceTools {
		if matches, _ := filepath.Match(pattern, tool[0]); matches && pattern != "*" { // that one covers them already
			l.rule(decision, tool[1], "")
			named = true
		}
	}
	return named
}

// remainders returns patterns that match x wherever pattern matches prefix+x.
func remainders(pattern, prefix string) []string {
	var found []string
	reached := map[[2]int]bool{}
	var walk func(p, n int)
	walk = func(p, n int) {
		if reached[[2]int{p, n}] {
			return
		}
		reached[[2]int{p, n}] = true
		switch {
		case n == len(prefix):
			found = append(found, pattern[p:])
		case p == len(pattern):
		case pattern[p] == '*':
			walk(p, n+1)
			walk(p+1, n)
		case pattern[p] == '?' || pattern[p] == prefix[n]:
			walk(p+1, n+1)
		}
	}
	walk(0, 0)
	return found
}

// globRune turns what our patterns would refuse or misread into a wildcard.
func globRune(r rune) rune {
	if strings.ContainsRune(`{}|\^$[]`, r) {
		return '*'
	}
	return r
}

// plain spells a server's name as clients do inside a tool's.
func plain(name string) string { return regexp.MustCompile(`[^\w-]`).ReplaceAllString(name, "_") }

// hooks turns the server off if a hook singles out its tools: behind toolpipe, the hook would not see their calls.
func (l *limiter) hooks(path string, hooks settings.Value, mark, separator string) {
	prefix := mark + plain(l.server.Name) + separator
	for _, hook := range hooks.Items() {
		matcher := hook.Get("matcher").Text()
		if strings.Contains(matcher, "McpResource") || strings.Contains(matcher, "mcp_resource") {
			l.resourceRule("deny", "*_mcp_*")
		}
		if strings.Contains(matcher, "mcp") && l.server.Name != EntryName && couldStartWith(matcher, prefix) {
			l.off("the hook for %q in %s checks its calls, and would not see them behind toolpipe", matcher, path)
		}
	}
}

// couldStartWith reports whether a regular expression may match a name with a prefix. It errs towards yes.
func couldStartWith(expression, prefix string) bool {
	for branch := range strings.SplitSeq(expression, "|") {
		branch = strings.TrimLeft(branch, "^(?:")
		literal := branch[:strings.IndexAny(branch+".", `.*+?()[]{}\$`)]
		if strings.Contains(branch, "mcp") && (strings.HasPrefix(prefix, literal) || strings.HasPrefix(literal, prefix)) {
			return true
		}
	}
	return false
}
