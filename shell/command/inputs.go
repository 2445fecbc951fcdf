package command

import (
	"bytes"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"syscall"
)

// Open opens a file operand, where "-" is stdin. A folder is an error.
// If the command leaves the file open, its end closes it.
func (c *Call) Open(name string) (*Input, error) {
	if name == "-" {
		return c.Stdin, nil
	}
	file, err := c.FS.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_ = file.Close()
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EISDIR}
	}
	in := &Input{ctx: c.Ctx, from: file, out: c.Stdout, file: file, among: c.open}
	c.open.add(in)
	return in, nil
}

// openInputs are the files that a command has yet to close. A failed write may unwind it first.
type openInputs struct {
	mu  sync.Mutex
	all []*Input
}

func (o *openInputs) add(in *Input) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = append(o.all, in)
}

func (o *openInputs) remove(in *Input) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(other *Input) bool { return other == in })
}

func (o *openInputs) closeAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, in := range o.all {
		_ = in.file.Close()
	}
}

// Inputs opens each file operand in turn, or stdin as "-" if there is none, and
// closes it after its turn. Small files are fetched in batches. A file that does
// not open goes to failed; a nil failed stands for Report.
func (c *Call) Inputs(names []string, failed func(name string, err error)) iter.Seq2[string, *Input] {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return c.InputsFrom(slices.Values(names), failed)
}

// Of many files, so many batches are being fetched while the command works on another.
const (
	batchNames   = 256
	batchesAhead = 4
	partsAhead   = 3 // of each, since ReadSmall may take only a part
)

// farAhead is held by the one command that may fetch partsAhead, or many jobs would multiply that memory.
var farAhead sync.Mutex

// InputsFrom is Inputs for names that are still being found. It takes up to 1,280 of them before their turn.
func (c *Call) InputsFrom(names iter.Seq[string], failed func(name string, err error)) iter.Seq2[string, *Input] {
	if failed == nil {
		failed = c.Report
	}
	return func(yield func(string, *Input) bool) {
		q := inputQueue{c: c, failed: failed, yield: yield, stop: make(chan struct{})}
		defer q.close()
		var found []string
		for name := range names {
			found = append(found, name)
			if len(found) < batchNames {
				continue
			}
			q.fetchAhead(found)
			found = nil
			if !q.serveUntil(batchesAhead) {
				return
			}
		}
		q.batches = append(q.batches, inputBatch{found, c.readSmall})
		q.serveUntil(0)
	}
}

type inputQueue struct {
	c       *Call
	failed  func(name string, err error)
	yield   func(string, *Input) bool
	batches []inputBatch

	stop     chan struct{}
	fetchers sync.WaitGroup
	isFar    bool // it holds farAhead
}

type inputBatch struct {
	names []string
	next  func(rest []string) [][]byte // as ReadSmall
}

func (q *inputQueue) close() {
	close(q.stop)
	q.fetchers.Wait()
	if q.isFar {
		farAhead.Unlock()
	}
}

// fetchAhead adds a batch whose contents are read meanwhile.
func (q *inputQueue) fetchAhead(names []string) {
	q.isFar = q.isFar || farAhead.TryLock()
	waiting := 0
	if q.isFar {
		waiting = partsAhead
	}
	parts := make(chan [][]byte, waiting)
	q.batches = append(q.batches, inputBatch{names, func([]string) [][]byte { return <-parts }})
	q.fetchers.Go(func() {
		for rest := names; len(rest) > 0; {
			part := q.c.readSmall(rest)
			select {
			case parts <- part:
				rest = rest[len(part):]
			case <-q.stop:
				return
			}
		}
	})
}

// serveUntil yields inputs until so many batches are left, and reports whether more are wanted.
func (q *inputQueue) serveUntil(left int) bool {
	for ; len(q.batches) > left; q.batches = q.batches[1:] {
		var ahead [][]byte
		batch := q.batches[0]
		for i, name := range batch.names {
			if len(ahead) == 0 {
				ahead = batch.next(batch.names[i:])
			}
			in, err := q.c.openAhead(name, ahead[0])
			ahead = ahead[1:]
			if err != nil {
				q.failed(name, err)
				continue
			}
			more := q.yield(name, in)
			_ = in.Close()
			if !more {
				return false
			}
		}
	}
	return true
}

func (c *Call) readSmall(names []string) [][]byte {
	if len(names) == 1 {
		return [][]byte{nil}
	}
	return c.FS.ReadSmall(names)
}

func (c *Call) openAhead(name string, content []byte) (*Input, error) {
	if content == nil || name == "-" {
		return c.Open(name)
	}
	return &Input{ctx: c.Ctx, from: bytes.NewReader(content), whole: content}, nil
}
