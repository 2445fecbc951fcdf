package capabilities

import (
	"context"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A job is what the person has given to the one script that a broker serves.
type job struct {
	secrets secret.Tokens
	beside  hostCommand // serves [command.Beside]; may be nil
}

// AddSecret returns a token for a script to use in place of value. A call's arguments get
// the value for the token, and its result and every record get the token for the value.
func (b *Broker) AddSecret(name, value string) (token string, err error) {
	return b.job.secrets.Add(name, value)
}

// AllowSource lets source read the files beside a script. Call it before the first run.
func (b *Broker) AllowSource(read func(name string) (string, error)) {
	b.job.beside = func(_ context.Context, _ *Run, req command.Request) command.Reply {
		text, err := read(req.Args[len(req.Args)-1])
		if err != nil {
			return command.Reply{Status: statusFailed, Stderr: err.Error()}
		}
		return command.Reply{Stdout: []byte(text)}
	}
}
