// Package yq is the command line of yq, over the library of Mike Farah's program.
//
// The library keeps its settings in globals, so the jobs of a process take turns with it,
// and give the turn up for all I/O. Its operators that would reach the process are replaced.
package yq

import (
	"bufio"
	"bytes"
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/mikefarah/yq/v4/pkg/yqlib"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A job is one run of yq.
type job struct {
	*options
	c             *command.Call
	zone          *time.Location
	libraryParser yqlib.ExpressionParserInterface
	hasTurn       bool
	depth         int
	warning       string

	input, output *yqlib.Format
	program       *expression
	printer       yqlib.Printer
	printed       bytes.Buffer // and not yet passed on
	writer        *bufio.Writer

	splitter  *expression
	splitName string // of the file that printed is for
	splits    int
}

// Run runs yq.
func Run(c *command.Call) error {
	err := run(c)
	if err == nil || c.Ctx.Err() != nil || strings.Contains(err.Error(), " is not supported; ") { // the shell makes a note of a refusal
		return err
	}
	fmt.Fprintln(c.Stderr, "Error:", err) // the real program is in Go too, and words a file's error as Go does
	return command.Exit(1)
}

func run(c *command.Call) error {
	o, err := parseOptions(c)
	if err != nil {
		return err
	}
	j := &job{options: o, c: c, zone: dates.Now(c.Shell.LookupEnv).Location()}
	j.writer = bufio.NewWriter(&j.printed)
	j.parser, j.now = j, func() time.Time { return time.Now().In(j.zone) }
	err = j.runInTurn()
	if j.warning != "" {
		c.Warnf("%s", j.warning)
	}
	switch {
	case !j.inPlace:
		return cmp.Or(err, j.passOn())
	case err != nil:
		return err
	}
	return textio.Save(c, j.files[0], j.printed.Bytes())
}

func (j *job) runInTurn() (err error) {
	defer j.endTurn()
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case error: // from outsideTurn, or a fault of the library
			err = failure
		case string:
			err = errors.New(failure)
		default:
			panic(failure)
		}
	}()
	if err := j.takeTurn(); err != nil {
		return err
	}
	if err := j.prepare(); err != nil {
		return err
	}
	if err := j.evaluateFiles(); err != nil {
		return err
	}
	if j.exitStatus && !j.printer.PrintedAnything() {
		return errors.New("no matches found")
	}
	return nil
}

func (j *job) prepare() (err error) {
	j.swapIn() // formats sets preferences
	j.input, j.output, err = j.formats()
	j.swapIn()
	if err != nil {
		return err
	}
	j.printer = yqlib.NewPrinter(j.output.EncoderFactory(), j)
	j.printer.SetNulSepOutput(j.nul)
	text := j.expression
	if j.pretty {
		text = strings.TrimPrefix(text+" | "+yqlib.PrettyPrintExp, " | ")
	}
	j.program, err = j.ParseExpression(text)
	if err == nil {
		j.splitter, err = j.ParseExpression(j.split)
	}
	return err
}

func (j *job) evaluateFiles() error {
	decoder, waiting, documents := j.input.DecoderFactory(), list.New(), 0
	for i, name := range j.files {
		data, err := j.read(name)
		if err != nil {
			return err
		}
		if i == 0 && j.frontMatter != "" {
			var rest []byte
			data, rest = cutFrontMatter(data)
			if j.frontMatter == "process" {
				j.printer.SetAppendix(bytes.NewReader(rest))
			}
		}
		err = j.decode(name, data, decoder, func(document *node) error {
			documents++
			document.SetFileIndex(i)
			if !j.together {
				return j.evaluate(document.AsList())
			}
			document.EvaluateTogether = true
			waiting.PushBack(document)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if documents == 0 {
		waiting.PushBack(scalar("!!null", ""))
	}
	if waiting.Len() == 0 {
		return nil
	}
	return j.evaluate(waiting)
}

func (j *job) evaluate(documents *list.List) error {
	results, err := yqlib.NewDataTreeNavigator().GetMatchingNodes(yqlib.Context{MatchingNodes: documents}, j.program)
	if err != nil {
		return err
	}
	return j.printer.PrintResults(results.MatchingNodes)
}

// GetWriter is called by the printer before each result.
func (j *job) GetWriter(result *node) (*bufio.Writer, error) {
	splitting := j.splitter != nil && result != nil
	if splitting || j.splitter == nil && !j.inPlace && j.printed.Len() > textio.ChunkSize {
		if err := j.outsideTurn(j.passOn); err != nil {
			return nil, err
		}
	}
	if splitting {
		return j.writer, j.startSplit(result)
	}
	return j.writer, j.c.Ctx.Err()
}

func (j *job) startSplit(result *node) error {
	in := yqlib.Context{MatchingNodes: result.AsList()}
	in.SetVariable("index", scalar("!!int", strconv.Itoa(j.splits)).AsList())
	j.splits++
	name, err := firstValue(in, j.splitter)
	if err != nil {
		return err
	}
	if !fs.ValidPath(path.Clean(name)) {
		return fmt.Errorf("--split-exp: '%s' is outside the current folder", name)
	}
	if path.Ext(name) == "" {
		name += cmp.Or(map[*yqlib.Format]string{yqlib.JSONFormat: ".json", yqlib.PropertiesFormat: ".properties"}[j.output], ".yml")
	}
	j.splitName = name
	return nil
}

// passOn writes what has been printed to where it belongs.
func (j *job) passOn() error {
	defer j.printed.Reset()
	if j.splitName == "" {
		j.c.Stdout.Write(j.printed.Bytes())
		return nil
	}
	name := j.splitName
	j.splitName = ""
	return cmp.Or(j.c.FS.MkdirAll(path.Dir(name), 0o750), textio.Save(j.c, name, j.printed.Bytes()))
}
