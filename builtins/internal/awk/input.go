package awk

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// mainInput is the walk through the files that ARGV names.
type mainInput struct {
	current   *reader
	argument  int // the index in ARGV of the last one looked at
	sawFile   bool
	stdin     *reader
	preloaded map[string][]byte
}

// nextRecord reads from the main input, and counts the record.
func (in *interp) nextRecord() (string, bool) {
	for in.current != nil || in.openNext() {
		if text, found := in.read(in.current); found {
			in.recordNumber.value = numberValue(in.recordNumber.toNumber() + 1)
			in.fileRecordNumber.value = numberValue(in.fileRecordNumber.toNumber() + 1)
			return text, true
		}
		if err := in.current.err; err != nil {
			in.fatalf("error reading input file `%s': %s", in.toText(in.global("FILENAME").value), command.Reason(err))
		}
		in.endFile()
	}
	return "", false
}

func (in *interp) openNext() bool {
	for in.current == nil {
		name, found := in.nextOperand()
		if !found && in.sawFile {
			return false
		}
		in.sawFile = true
		in.beginFile(name)
	}
	return true
}

// nextOperand returns the next file in ARGV, or "-", and makes the assignments on the way.
func (in *interp) nextOperand() (name string, found bool) {
	for in.argument+1 < toInt(in.global("ARGC").toNumber()) {
		in.checkContext()
		in.argument++
		if operand := in.operand(in.argument); operand != "" && !in.assignOperand(operand) {
			in.global("ARGIND").value = numberValue(float64(in.argument))
			return operand, true
		}
	}
	return "-", false
}

func (in *interp) operand(index int) string {
	if element := in.global("ARGV").array.find(integerKey(index)); element != nil {
		return in.toText(element.value)
	}
	return ""
}

func (in *interp) beginFile(name string) {
	in.global("FILENAME").value = inputValue(name)
	in.fileRecordNumber.value = numberValue(0)
	r, err := in.openOperand(name)
	if in.beginFileAction != nil {
		in.setError(err)
		in.setRecord(inputValue(""), "")
		in.current = r
		if outcome := in.runFileAction(in.beginFileAction); outcome == nextFileFlow {
			in.endFile()
			return
		}
	}
	switch {
	case errors.Is(err, syscall.EISDIR):
		in.call.Warnf("warning: command line argument `%s' is a directory: skipped", name)
	case err != nil:
		in.line = 0
		in.fatalf("cannot open file `%s' for reading: %s", name, command.Reason(err))
	case in.inPlace:
		in.beginEdit(name)
	}
	in.current = r
}

func (in *interp) endFile() {
	if in.current == nil {
		return
	}
	in.current.close()
	in.current = nil
	if in.endFileAction != nil {
		in.runFileAction(in.endFileAction)
	}
	in.finishEdit()
}

func (in *interp) runFileAction(action statement) flow {
	outcome := in.catchJumps(action)
	if outcome == exitFlow {
		panic(outcome)
	}
	return outcome
}

// openOperand fetches small files in batches, unless the program could change them meanwhile.
func (in *interp) openOperand(name string) (*reader, error) {
	const batch = 256
	if _, known := in.preloaded[name]; !known && !in.hasEffects && in.operand(in.argument+1) != "" {
		names := []string{name}
		for i := 1; i < batch && in.operand(in.argument+i) != ""; i++ {
			names = append(names, in.operand(in.argument+i))
		}
		in.preloaded = map[string][]byte{}
		for i, content := range in.call.FS.ReadSmall(names) {
			in.preloaded[names[i]] = content
		}
	}
	if content := in.preloaded[name]; content != nil && name != "-" {
		return &reader{from: bytes.NewReader(content), close: func() int { return 0 }}, nil
	}
	return in.openFile(name)
}

func (in *interp) openFile(name string) (*reader, error) {
	if name == "-" || name == "/dev/stdin" {
		if in.stdin == nil {
			in.stdin = &reader{from: in.call.Stdin, close: func() int { return 0 }}
		}
		return in.stdin, nil
	}
	file, err := in.call.Open(name)
	if err != nil {
		return nil, err
	}
	return &reader{from: file, close: func() int { return in.statusOf(file.Close()) }}, nil
}

// pipeCapacity is how much a process can write to a pipe that nobody reads.
const pipeCapacity = 64 << 10

// abandonPipe lets the writer go on for as long as a real pipe would have room.
func abandonPipe(from *io.PipeReader) {
	_, _ = io.CopyN(io.Discard, from, pipeCapacity)
	_ = from.CloseWithError(syscall.EPIPE)
}

func (in *interp) openCommand(script string) *reader {
	from, to := io.Pipe()
	wait := in.start(script, command.Process{Stdout: to}, func() { _ = to.Close() })
	return &reader{from: from, close: func() int {
		abandonPipe(from)
		return wait()
	}}
}

// readFrom reads a record for getline < name or name | getline, and gives getline's result.
func (in *interp) readFrom(operator, name string) (text string, result float64) {
	s := in.streams[streamName{operator, name}]
	if s == nil {
		s = &stream{}
		var err error
		switch {
		case name == "":
			in.fatalf("expression for `%s' redirection has null string value", operator)
		case operator == "|":
			s.reader = in.openCommand(name)
		default:
			s.reader, err = in.openFile(name)
		}
		if err != nil {
			return "", float64(in.statusOf(err))
		}
		in.register(streamName{operator, name}, s)
	}
	text, found := in.read(s.reader)
	if !found {
		return "", float64(in.statusOf(s.reader.err))
	}
	return text, 1
}

func (c *compiler) getline(n *node) expr {
	in := c.interp
	locate, store := c.getlineTarget(n.args[0])
	if n.text == "" {
		return numeric(func() float64 {
			locate()
			text, found := in.nextRecord()
			if found {
				store(text)
			}
			return truth(found)
		})
	}
	in.hasEffects = in.hasEffects || n.text == "|"
	source := c.text(n.args[1])
	return numeric(func() float64 {
		name := source()
		locate()
		text, result := in.readFrom(n.text, name)
		if result > 0 {
			store(text)
		}
		return result
	})
}

// getlineTarget compiles the two halves of getline's assignment. A subscript is worked
// out, and its element made, before the read and whether or not that finds a record.
func (c *compiler) getlineTarget(n *node) (locate func(), store func(text string)) {
	in := c.interp
	kept := func(text string) value { return inputValue(strings.Clone(text)) }
	switch {
	case n == nil:
		return func() {}, func(text string) { in.setRecord(inputValue(text), text) }
	case n.op == fieldOp:
		i, index := 0, c.number(n.args[0])
		return func() { i = toInt(index()) }, func(text string) { in.setField(i, kept(text)) }
	case n.op == elementOp:
		var k key
		var target *array
		name, source, subscript := nameOf(n), c.array(n.args[0]), c.key(n.args[1])
		locate = func() {
			k, target = subscript(), source()
			target.element(k)
		}
		return locate, func(text string) { in.scalar(target.element(k), name).value = kept(text) }
	}
	assign := c.setter(n)
	return func() {}, func(text string) { assign(kept(text)) }
}
