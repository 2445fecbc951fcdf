package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const configFile = "config/toolpipe/config.json"

// edit changes the machine's config.
func (m *machine) edit(change func(config, servers object)) {
	var config object
	if err := json.Unmarshal([]byte(m.read(configFile)), &config); err != nil {
		m.Fatal(err)
	}
	change(config, config["mcpServers"].(object))
	text, _ := json.Marshal(config)
	m.write(configFile, string(text))
}

func (c client) toolNames() (names []string) {
	for tool, err := range c.Tools(c.Context(), nil) {
		if err != nil {
			c.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return names
}

func TestAnEditedConfigIsTakenInAndAnnounced(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	var heard atomic.Bool
	c := m.serve(clientOptions{ClientOptions: mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { heard.Store(true) }}})
	c.want("echo kept > f; up.get_item", "{}\n")
	m.edit(func(config, servers object) {
		servers["second"], config["expose"] = servers["up"], []string{"second.slow"}
		delete(servers, "up")
	})
	eventually(t, "the client hears of it, unasked", heard.Load)
	c.want("cat f; second.get_item; tools | cut -d. -f1 | uniq", "kept\n{}\nsecond\n")
	eventually(t, "the tool is exposed", func() bool { return slices.Contains(c.toolNames(), "second.slow") })
}

func TestABrokenEditChangesNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"deny": []string{"up.contact"}}})
	c, good := m.serve(clientOptions{}), m.read(configFile)
	for cause, edit := range map[string]func(){
		"unexpected EOF":   func() { m.write(configFile, good[:len(good)-1]) },
		"missing or empty": func() { _ = os.Remove(m.path(configFile)) },
		"includeTools":     func() { m.write(configFile, `{"mcpServers": {"up": {"command": "x", "includeTools": ["["]}}}`) },
	} {
		edit()
		wantIn(t, c.execute("up.get_item; up.contact").text, "{}\n", "denied by policy.deny", "the earlier one stays in force", cause)
		c.want("echo told once", "told once\n")
	}
	m.write(configFile, good)
	c.want("up.get_item", "{}\n")
}

func TestAKeyThatTakesARestartIsNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	c := m.serve(clientOptions{})
	m.edit(func(config, _ object) {
		config["limits"], config["hide"], config["policy"] = object{"toolCalls": 5}, []string{}, object{"deny": []string{"up.*"}}
	})
	wantIn(t, c.execute("up.get_item").text, "denied by policy.deny", "until toolpipe is restarted: hide, limits]")
}

func TestPromptsAreListedAndGoThroughThePolicy(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		m := newMachine(t, object{"limits": object{"outputBytes": 1000}})
		m.edit(func(_, servers object) { servers["up"].(object)["args"] = []string{m.path("received"), "prompts"} })
		var answer atomic.Value
		c := m.serve(clientOptions{version: version, ClientOptions: mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: answer.Load().(string)}, nil
			},
		}})
		c.want("up.prompts_list | jq -r '.prompts[].name'", "review\n")
		long := strings.Repeat("x", 5000)
		get := func() string {
			filled, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "up.review", Arguments: map[string]string{"code": long}})
			if err != nil {
				return err.Error()
			}
			return filled.Messages[0].Content.(*mcp.TextContent).Text
		}
		wantIn(t, get(), "Review "+long)
		wantIn(t, m.read("state/toolpipe/audit.jsonl"), `"tool":"up.prompts_get"`)

		m.edit(func(config, _ object) { config["policy"] = object{"deny": []string{"up.contact"}} })
		for action, want := range map[string]string{"accept": long, "decline": "refused by the person", "cancel": "policy.allow"} {
			answer.Store(action)
			wantIn(t, get(), want)
		}
		m.edit(func(config, _ object) { config["policy"] = object{"deny": []string{"up.*"}} })
		if listed, err := c.ListPrompts(t.Context(), nil); err != nil || len(listed.Prompts) > 0 {
			t.Errorf("a denied server's prompts: got %+v, %v", listed, err)
		}
	}
}

func TestALazyServerStartsAtItsFirstCall(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	m.edit(func(_, servers object) { servers["up"].(object)["lazy"] = true })
	m.toolpipe("check")
	if err := os.Remove(m.path("received")); err != nil { // which the server makes as it starts
		t.Fatal(err)
	}
	c := m.serve(clientOptions{})
	wantIn(t, c.call("search", object{"query": "merge"}).text, "up.merge_item [--prNumber INT]")
	if _, err := os.Stat(m.path("received")); err == nil {
		t.Error("search started it")
	}
	c.want("up.get_item", "{}\n")
}
