package engine

import (
	"fmt"
	"slices"
)

// addCLIs refuses a name that the shell would take for something else.
func (e *Engine) addCLIs() error {
	for name := range e.config.CLIs {
		if name != "curl" && slices.Contains(BuiltinNames(), name) || slices.Contains(e.config.Programs.Allow, name) {
			return fmt.Errorf("cli.%s: a builtin or an allowed program has that name; give it another", name)
		}
	}
	return e.broker.AddCLIs(e.config.CLIs)
}
