package builtins

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A jqInput reads the files one after another as a single stream, as jq does.
type jqInput struct {
	*jqOptions
	decoder *jsonval.Decoder
	slurped bool

	nextFile func() (string, *command.Input, bool)
	close    func()
	file     *command.Input
	name     jsonval.Value

	newlines, newlinesBefore int // read in all, and before this file
}

func newJqInput(c *command.Call, opts *jqOptions) *jqInput {
	in := &jqInput{jqOptions: opts}
	in.nextFile, in.close = iter.Pull2(c.Inputs(opts.files, func(name string, err error) {
		c.Errorf("error: Could not open file %s: %s", name, command.Reason(err))
	}))
	in.decoder = jsonval.NewDecoder(in)
	in.decoder.Events, in.decoder.Records = opts.stream, opts.seq
	return in
}

func (in *jqInput) Read(p []byte) (int, error) {
	if in.file == nil {
		name, file, ok := in.nextFile()
		if !ok {
			return 0, io.EOF
		}
		if name == "-" {
			name = "<stdin>"
		}
		in.file, in.name, in.newlinesBefore = file, jsonval.ValidText(name), in.newlines
	}
	n, err := in.file.Read(p)
	in.newlines += bytes.Count(p[:n], []byte{'\n'})
	if errors.Is(err, io.EOF) {
		in.file, err = nil, nil
	}
	return n, err
}

func (in *jqInput) position() (file jsonval.Value, line int) {
	return in.name, max(0, in.decoder.Lines()-in.newlinesBefore)
}

func (in *jqInput) next() (jsonval.Value, error) {
	switch {
	case !in.slurp:
		return in.nextValue()
	case in.slurped:
		return nil, io.EOF
	}
	in.slurped = true
	if in.rawInput {
		return jqReadText(in)
	}
	return jsonval.All(in.nextValue)
}

func (in *jqInput) nextValue() (jsonval.Value, error) {
	if in.rawInput {
		return in.decoder.Line()
	}
	for {
		v, err := in.decoder.Next()
		if err == nil || !in.seq {
			return v, err
		}
		if _, bad := errors.AsType[jsonval.SyntaxError](err); !bad {
			return nil, err
		}
		in.call.Warnf("ignoring parse error: %s", err)
	}
}

func jqReadText(from io.Reader) (string, error) {
	var text strings.Builder
	_, err := io.Copy(&text, from)
	return jsonval.ValidText(text.String()), err
}
