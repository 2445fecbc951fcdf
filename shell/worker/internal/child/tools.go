package child

import (
	"context"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// remoteTools is the parent's command.Tools.
type remoteTools struct {
	link   *link
	denied []string
	clis   []string
}

const (
	statusMisuse     = 2
	statusTerminated = 143
)

func (t remoteTools) Has(ctx context.Context, name string) bool {
	return len(name) <= wire.MaxPath && t.call(ctx, wire.HasTool, wire.Fields{}.Text(name), command.Request{}).Status == 0
}

func (t remoteTools) Denied() []string { return t.denied }

func (t remoteTools) CLIs() []string { return t.clis }

func (t remoteTools) Run(ctx context.Context, req command.Request) command.Reply {
	defer t.link.nameChanged() // an upstream may work in a mounted folder
	if len(req.Args) > wire.MaxToolArgs {
		text := clip(req.Args[0]) + ": argument list too long; pass one JSON object on stdin with -"
		return command.Reply{Status: statusMisuse, Stderr: text + "\n", Note: text}
	}
	return t.call(ctx, wire.RunTool, wire.Fields{}.Texts(req.Args).Text(fedBy(req)).Bool(req.Stdin), req)
}

func fedBy(req command.Request) string {
	if req.FedBy == nil {
		return ""
	}
	return clip(req.FedBy())
}

func (t remoteTools) call(ctx context.Context, op wire.Op, fields wire.Fields, files command.Request) command.Reply {
	if ctx.Err() != nil {
		return command.Reply{Status: statusTerminated}
	}
	req, err := t.link.begin(op, fields, nil)
	if err != nil {
		return command.Reply{Status: statusTerminated}
	}
	for {
		select {
		case <-ctx.Done():
			t.link.parent.forget(req)
			_ = t.link.send(wire.CancelTool, req.id, nil, nil)
			return command.Reply{Status: statusTerminated}
		case in := <-req.replies:
			var content []byte
			switch in.op {
			case wire.ToolReads:
				content, err = files.ReadFile(in.Text())
			case wire.ToolWrites:
				err = files.WriteFile(in.Text(), in.Tail())
			default:
				return command.Reply{Status: int(in.Int()), Stderr: in.Text(), Note: in.Text(), Verbatim: in.Bool(), Wrote: in.Bool(), Stdout: in.Tail()}
			}
			if ctx.Err() == nil { // a killed job's input may have been cut short
				_ = t.link.send(wire.ToolFile, req.id, wire.Fields{}.Text(fedBy(files)).Cause(err), content)
			}
		}
	}
}
