package wire

import (
	"io/fs"
	"math"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

// What a frame with the Op Program asks for, as its first field. A program is known by
// the id of the request that started it, which comes next, and then a stream's number.
const (
	ProgramStart  = iota // a Launch
	ProgramList          // all processes
	ProgramSignal        // a pid and a signal
	ProgramCancel        // a start that has not been answered; no reply
	ProgramWait
	ProgramFeed
	ProgramRead
	ProgramClose // no reply
)

// MaxLaunch bounds a program's arguments and environment, as Linux does.
const MaxLaunch = 2 << 20

// Setup appends what a shell must know of programs.
func (f Fields) Setup(s command.ProgramSetup) Fields {
	return f.Texts(s.Allow).Texts(s.Reserved).Texts(s.Folders).Texts(s.Except).Texts(s.Env).Bool(s.AtTerminal).Text(s.Unavailable)
}

// Setup reads what a shell must know of programs.
func (r *Reader) Setup() command.ProgramSetup {
	const all = math.MaxInt32
	return command.ProgramSetup{Allow: r.Texts(all), Reserved: r.Texts(all), Folders: r.Texts(all), Except: r.Texts(all),
		Env: r.Texts(all), AtTerminal: r.Bool(), Unavailable: r.Text()}
}

// Launch appends a program with its surroundings.
func (f Fields) Launch(l command.Launch) Fields {
	f = f.Text(l.Path).Texts(l.Args).Texts(l.Env).Text(l.Dir).Int(int64(l.Umask)).Int(int64(len(l.Streams)))
	for _, s := range l.Streams {
		f = f.Int(int64(s.Kind)).Int(int64(len(s.FDs)))
		for _, fd := range s.FDs {
			f = f.Int(int64(fd))
		}
	}
	return f
}

// Launch reads a program with its surroundings.
func (r *Reader) Launch() command.Launch {
	l := command.Launch{Path: r.Text(), Args: r.Texts(MaxLaunch), Env: r.Texts(MaxLaunch), Dir: r.Text(),
		Umask: fs.FileMode(r.Count(0o777)), Streams: make([]command.Stream, r.Count(command.MaxProgramFD+1))}
	for i := range l.Streams {
		s := command.Stream{Kind: command.StreamKind(r.Count(int(command.OutputStream))), FDs: make([]int, r.Count(command.MaxProgramFD+1))}
		for j := range s.FDs {
			s.FDs[j] = r.Count(command.MaxProgramFD)
		}
		l.Streams[i] = s
	}
	if len(l.Args) == 0 && !l.IsRelay() {
		r.fail()
	}
	return l
}

// Processes appends a list of processes.
func (f Fields) Processes(list []command.ProcessInfo) Fields {
	f = f.Int(int64(len(list)))
	for _, p := range list {
		f = f.Int(int64(p.PID)).Int(int64(p.Parent)).Text(p.Name).Text(p.State).Texts(p.Args).Int(p.Memory).Int(int64(p.CPU))
	}
	return f
}

// Processes reads a list of processes.
func (r *Reader) Processes() []command.ProcessInfo {
	list := make([]command.ProcessInfo, r.Count(len(r.rest)))
	for i := range list {
		list[i] = command.ProcessInfo{PID: int(r.Int()), Parent: int(r.Int()), Name: r.Text(), State: r.Text(),
			Args: r.Texts(MaxLaunch), Memory: r.Int(), CPU: time.Duration(r.Int())}
	}
	return list
}
