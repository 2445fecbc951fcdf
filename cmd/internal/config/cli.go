package config

import "github.com/toolpipe/toolpipe/capabilities"

type cliEntry struct {
	Command     string            `json:"command"`
	Args        []scalar          `json:"args"`
	Env         map[string]scalar `json:"env"`
	Description string            `json:"description"`
}

// readCLIs takes the key "cli". A variable that is not set takes only its own entry out.
func (c *Config) readCLIs(entries map[string]cliEntry) {
	c.CLIs = map[string]capabilities.CLI{}
	for name, entry := range entries {
		e := c.vars.expander()
		cli := capabilities.CLI{Env: e.environment(serverEntry{Env: entry.Env}), Command: e.command(entry.Command), Description: entry.Description}
		cli.Args = e.args(entry.Args)
		cli.Err = e.err
		c.CLIs[name] = cli
	}
}
