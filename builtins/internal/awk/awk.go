// Package awk runs programs in POSIX awk with the common extensions of gawk.
//
// A program is parsed to a tree, and the tree compiled to closures over one
// interp. Each expression has a closure for its natural type, so that arithmetic
// and comparisons do not pass through tagged values.
package awk

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Config is what awk's command line says.
type Config struct {
	Source      string
	Origin      string   // the source's name in messages
	Assignments []string // NAME=VALUE, made before BEGIN
	Operands    []string
	InPlace     bool // what is printed for a file replaces it
	CSV         bool
	Bytes       bool // each byte is a character
}

// FatalStatus is the exit status after an error at run time.
const FatalStatus = 2

// A failure unwinds the program.
type failure struct{ error }

// An interp is the state of one run.
type interp struct {
	call    *command.Call
	origin  string
	stopped atomic.Bool // the context has ended
	line    int
	status  int

	inPlace, csv, bytes bool
	hasEffects          bool // the program may write files

	globals   map[string]*cell
	functions map[string]*function
	frame     []cell // the locals of the running function
	result    value  // of its return statement

	// Both are stacks: whoever appends to one cuts it back afterwards.
	scratch   []byte
	arguments []value

	record record
	mainInput
	beginFileAction, endFileAction statement

	stdout, output *writer    // they differ during an edit
	draft          afero.File // of the file that is being edited
	streams        map[streamName]*stream
	opened         int

	// These follow the special variables.
	recordNumber, fileRecordNumber    *cell
	terminator                        *cell // nil unless the program uses RT
	splitter                          *splitter
	splitBy                           string // FS, FPAT or FIELDWIDTHS
	recordSeparator                   string
	recordRegex                       *regex.Regexp
	outputSeparator, outputTerminator string
	outputFormat, conversionFormat    format
	ignoreCase                        bool

	measured measured
	random   *rand.Rand
	seed     float64
}

// Run runs a program as the command of call. Its result is for Command.Run to return.
func Run(call *command.Call, config Config) error {
	in := newInterp(call, config)
	compiled, err := compile(in, config.Source)
	if err != nil {
		return reportSyntax(call, err)
	}
	defer context.AfterFunc(call.Ctx, func() { in.stopped.Store(true) })()
	if err := in.run(compiled, config.Assignments); err != nil {
		return err
	}
	return command.Exit(in.status & 0xff)
}

// A badProgram is an error in the source, as opposed to a refusal.
type badProgram struct{ error }

func reportSyntax(call *command.Call, err error) error {
	call.MarkFailure(err.Error())
	if _, ok := errors.AsType[badProgram](err); !ok {
		return err
	}
	call.Warnf("%s", err)
	return command.Exit(1)
}

func newInterp(call *command.Call, config Config) *interp {
	in := &interp{
		call: call, origin: config.Origin,
		inPlace: config.InPlace, hasEffects: config.InPlace, csv: config.CSV, bytes: config.Bytes,
		globals: map[string]*cell{}, functions: map[string]*function{}, streams: map[streamName]*stream{},
		stdout:   &writer{name: "standard output", to: call.Stdout, close: func() int { return 0 }},
		splitter: blankSplitter, splitBy: "FS", recordSeparator: "\n", outputSeparator: " ", outputTerminator: "\n",
		outputFormat: defaultNumberFormat, conversionFormat: defaultNumberFormat, seed: 1,
	}
	in.output = in.stdout
	in.recordNumber, in.fileRecordNumber = in.global("NR"), in.global("FNR")
	in.setArguments(config.Operands)
	in.chooseSplitter("FS")
	in.setRecord(inputValue(""), "")
	return in
}

// catch turns a failure into *err. It must be deferred.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.error
	default:
		panic(r)
	}
}

func (in *interp) run(prog *compiled, assignments []string) (err error) {
	defer catch(&err)
	defer in.release()
	for _, assignment := range assignments {
		if !in.assignOperand(assignment) {
			in.fatalf("`%s' argument to `-v' not in `var=value' form", assignment)
		}
	}
	outcome := in.catchJumps(prog.begin)
	for prog.readsInput && outcome != exitFlow {
		outcome = in.catchJumps(func() flow {
			if outcome == nextFileFlow {
				in.endFile()
			}
			return in.readRecords(prog.rules)
		})
	}
	in.finishEdit()
	in.catchJumps(prog.end)
	in.finishEdit()
	return nil
}

func (in *interp) readRecords(rules statement) flow {
	for {
		text, found := in.nextRecord()
		if !found {
			return exitFlow
		}
		in.setRecord(inputValue(text), text)
		if outcome := rules(); outcome > nextFlow {
			return outcome
		}
	}
}

// catchJumps runs an action, in which a function may leave by next or exit.
func (in *interp) catchJumps(action statement) (outcome flow) {
	frame, scratch, arguments := in.frame, len(in.scratch), len(in.arguments)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case flow:
			in.frame, in.scratch, in.arguments = frame, in.scratch[:scratch], in.arguments[:arguments]
			outcome = r
		default:
			panic(r)
		}
	}()
	return action()
}

// release closes what is open. As in gawk, commands finish before stdout is flushed.
func (in *interp) release() {
	defer func() { _ = in.stdout.flush() }()
	defer in.closeAll()
	if in.current != nil {
		in.current.close()
	}
	if in.draft != nil {
		_ = in.draft.Close()
	}
}

func (in *interp) checkContext() {
	if in.stopped.Load() {
		panic(failure{in.call.Ctx.Err()})
	}
}

func (in *interp) fatalf(format string, args ...any) {
	panic(failure{fmt.Errorf("%sfatal: %s", in.place(), fmt.Sprintf(format, args...))})
}

func (in *interp) place() string {
	if in.line == 0 {
		return ""
	}
	place := fmt.Sprintf("%s:%d: ", in.origin, in.line)
	if n := toInt(in.fileRecordNumber.toNumber()); n > 0 {
		place += fmt.Sprintf("(FILENAME=%s FNR=%d) ", in.global("FILENAME").text, n)
	}
	return place
}

// takeScratch returns what was appended to the scratch buffer since start.
func (in *interp) takeScratch(start int) string {
	text := string(in.scratch[start:])
	in.scratch = in.scratch[:start]
	return text
}
