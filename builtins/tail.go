package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var tailCommand = command.Command{
	Name:    "tail",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the last 10 lines of each file.",
	Help:    "NUM may end in b, K, KB, M, MB, G and so on.",
	Run:     runTail,
}

type tailRun struct {
	headPart
	c       *command.Call
	follow  string // "", "descriptor" or "name"
	retry   bool
	pid     int
	pause   time.Duration
	current *tailFile // the one last printed from
}

// A tailFile is a file that is being followed.
type tailFile struct {
	name   string
	in     *command.Input // nil while the file is missing
	offset int64
}

func runTail(c *command.Call) error {
	t := tailRun{c: c, pause: 20 * time.Millisecond}
	c.Args = tailModernArgs(c.Args)
	flags := c.Flags()
	t.declare(flags, "print the last NUM bytes; with +NUM, from byte NUM on",
		"print the last NUM lines; with +NUM, from line NUM on")
	flags.On("-f", "go on printing what is appended", func() { t.follow = cmp.Or(t.follow, "descriptor") })
	flags.Func("--follow[=HOW]", "-f, by descriptor or by name", cmdline.Choose(&t.follow, "--follow", "descriptor", "descriptor", "name"))
	flags.On("-F", "same as --follow=name --retry", func() { t.follow, t.retry = "name", true })
	flags.Bool(&t.retry, "--retry", "with -f, wait for a file that is missing")
	flags.Int(&t.pid, "--pid=PID", "with -f, stop when that job has ended")
	flags.Func("-s, --sleep-interval=SECONDS", "with -f, look at least this often", t.setPause)
	flags.Accept("--max-unchanged-stats=N", "names are looked up on every pass")
	names := flags.Operands("-")
	if t.follow != "" {
		return t.followAll(names)
	}
	if t.count == 0 && t.sign != '+' {
		return nil
	}
	for name, in := range c.Inputs(names, func(name string, err error) { t.failed(c, name, len(names), err) }) {
		t.print(name, in, len(names))
	}
	return nil
}

func (t *tailRun) setPause(text string) error {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds >= 0) {
		return fmt.Errorf("invalid number of seconds: ‘%s’", text)
	}
	t.pause = max(time.Millisecond, time.Duration(min(seconds, t.pause.Seconds())*float64(time.Second)))
	return nil
}

func (t *tailRun) print(name string, in *command.Input, count int) {
	t.heading(t.c.Stdout, name, count)
	if err := t.printEnd(in); err != nil {
		headReadFailed(t.c, name, err)
	}
}

func (t *tailRun) printEnd(in *command.Input) error {
	out := t.c.Stdout
	kind, size := in.Kind()
	if t.sign == '+' {
		skip := max(t.count-1, 0)
		if t.bytes && kind.IsRegular() {
			if _, err := in.Seek(min(skip, size), io.SeekCurrent); err == nil {
				skip = 0
			}
		}
		return textio.EachChunk(in, func(chunk []byte) { out.Write(chunk[t.take(chunk, &skip):]) })
	}
	if kind.IsRegular() && size > textio.ChunkSize {
		if err := t.seekLast(in, size); err != nil {
			return err
		}
		return textio.Copy(out, in)
	}
	last, err := t.keepLast(in, func([]byte) {})
	out.Write(last)
	return err
}

// seekLast moves to the last count lines or bytes of a regular file, reading backwards.
func (t *tailRun) seekLast(in *command.Input, size int64) error {
	first, err := in.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	start := size - t.count
	if !t.bytes && t.count > 0 {
		if start, err = t.findLastLines(in, first, size); err != nil {
			return err
		}
	}
	_, err = in.Seek(max(start, first), io.SeekStart)
	return err
}

func (t *tailRun) findLastLines(in *command.Input, first, size int64) (int64, error) {
	buf := make([]byte, 32<<10)
	left := t.count
	// The last byte ends the last line, whatever it is.
	for end := size - 1; end > first; {
		start := max(first, end-int64(len(buf)))
		block := buf[:end-start]
		if _, err := in.Seek(start, io.SeekStart); err != nil {
			return 0, err
		}
		if _, err := io.ReadFull(in, block); err != nil {
			return 0, err
		}
		found := int64(bytes.Count(block, []byte{*t.delim}))
		if found >= left {
			skip := found - left + 1
			return start + int64(t.take(block, &skip)), nil
		}
		end, left = start, left-found
	}
	return first, nil
}

func (t *tailRun) followAll(names []string) error {
	var followed []*tailFile
	defer func() {
		for _, file := range followed {
			file.close()
		}
	}()
	for _, name := range names {
		if file := t.start(name, len(names)); file != nil {
			followed = append(followed, file)
		}
	}
	for len(followed) > 0 {
		over := t.pid != 0 && !t.jobRuns()
		for _, file := range followed {
			t.poll(file, len(names))
		}
		if over {
			return nil
		}
		t.c.Stdout.Flush()
		select {
		case <-t.c.Ctx.Done():
			return t.c.Ctx.Err()
		case <-time.After(t.pause):
		}
	}
	if t.c.Failed() {
		return errors.New("no files remaining")
	}
	return nil
}

// start prints the end of a file, and returns it if it is to be followed.
func (t *tailRun) start(name string, count int) *tailFile {
	in, err := t.c.Open(name)
	if err != nil {
		t.failed(t.c, name, count, err)
		if !t.retry {
			return nil
		}
		return &tailFile{name: name}
	}
	t.print(name, in, count)
	t.current = &tailFile{name: name, in: in}
	if kind, _ := in.Kind(); name == "-" && !kind.IsRegular() {
		return nil
	}
	t.current.offset, _ = in.Seek(0, io.SeekCurrent)
	return t.current
}

func (t *tailRun) jobRuns() bool {
	probe := command.Process{Args: []string{"kill", "-0", strconv.Itoa(t.pid)}, Stderr: io.Discard}
	return t.c.Shell.Spawn(t.c.Ctx, probe) == 0
}

// poll prints what a file has gained.
func (t *tailRun) poll(file *tailFile, count int) {
	if file.in != nil {
		t.printNew(file, count)
	}
	if file.name == "-" || file.in != nil && t.follow != "name" {
		return
	}
	in, err := t.c.Open(file.name)
	switch {
	case err != nil && file.in != nil:
		t.c.Warnf("'%s' has become inaccessible: %s", file.name, command.Reason(err))
		file.close()
	case err != nil:
	case file.in == nil:
		t.c.Warnf("'%s' has appeared;  following new file", file.name)
		file.in, file.offset = in, 0
		t.printNew(file, count)
	case !tailSameFile(in, file.in):
		t.c.Warnf("'%s' has been replaced;  following new file", file.name)
		file.close()
		file.in, file.offset = in, 0
		t.printNew(file, count)
	default:
		_ = in.Close()
	}
}

func (t *tailRun) printNew(file *tailFile, count int) {
	if kind, size := file.in.Kind(); kind.IsRegular() && size < file.offset {
		t.c.Warnf("%s: file truncated", file.name)
		file.offset, _ = file.in.Seek(0, io.SeekStart)
	}
	err := textio.EachChunk(file.in, func(chunk []byte) {
		if t.current != file {
			t.heading(t.c.Stdout, file.name, count)
			t.current = file
		}
		t.c.Stdout.Write(chunk)
		file.offset += int64(len(chunk))
	})
	if err != nil {
		headReadFailed(t.c, file.name, err)
		file.close()
	}
}

func (f *tailFile) close() {
	if f.in != nil {
		_ = f.in.Close()
		f.in = nil
	}
}

// tailModernArgs spells out a first argument such as +2, -5c, -l or -20f, if only a file follows.
func tailModernArgs(args []string) []string {
	if len(args) == 0 || len(args[0]) < 2 || args[0][0] != '+' && args[0][0] != '-' {
		return args
	}
	if rest := args[1:]; len(rest) > 0 && rest[0] != "--" && (len(rest) > 1 || len(rest[0]) > 1 && rest[0][0] == '-') {
		return args
	}
	letters := strings.TrimLeft(args[0][1:], "0123456789")
	count := strings.TrimSuffix(args[0], letters)
	unit, follow := strings.CutSuffix(letters, "f")
	if args[0] == "-c" { // its count follows
		return args
	}
	if len(count) == 1 {
		count += "10"
	}
	var modern []string
	switch unit {
	case "", "l":
		modern = []string{"-n", count}
	case "c":
		modern = []string{"-c", count}
	case "b":
		modern = []string{"-c", count + "b"}
	default:
		return args
	}
	if follow {
		modern = append(modern, "-f")
	}
	return slices.Concat(modern, args[1:])
}

func tailSameFile(a, b *command.Input) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr != nil || secondErr != nil || files.Inode(first).Number == files.Inode(second).Number
}
