//go:build !linux

package sandbox

import (
	"context"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

const supported = false

// Main does nothing on this system.
func Main() {}

// A box is never made on this system.
type box struct{}

func (*Space) boot(context.Context, *vfs.FS) (*box, error) { return nil, errUnsupported }
func (*Run) enter() (*box, error)                          { return nil, errUnsupported }

func (*box) start(*Run, command.Launch, func(int)) (command.Program, error) {
	return nil, errUnsupported
}

func (*box) relay(command.Launch) (command.Program, error) { return nil, errUnsupported }

func (*box) processes() []command.ProcessInfo         { return nil }
func (*box) describeProcesses() []command.ProcessInfo { return nil }
func (*box) signal(int, int) bool                     { return false }
func (*box) isProgram(int) bool                       { return false }
func (*box) alive() bool                              { return false }
func (*box) sweep() bool                              { return false }
func (*box) settle()                                  {}
func (*box) catchUp()                                 {}
func (*box) refresh()                                 {}
func (*box) leave()                                   {}
func (*box) kill()                                    {}
func (*box) destroy()                                 {}
