package child

import (
	"os"
	"sync"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// parent matches the parent's replies to the requests that wait for them.
type parent struct {
	conn  *wire.Conn
	slots slotPool

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]*request
}

type request struct {
	id      uint32
	into    []byte // where a Data reply is read to
	replies chan reply
}

type reply struct {
	op   wire.Op
	size int
	*wire.Reader
}

func newParent(conn *wire.Conn) *parent { return &parent{conn: conn, waiting: map[uint32]*request{}} }

// listen reads until the connection ends. Frames that answer no request go to obey.
func (p *parent) listen(obey func(wire.Op, *wire.Reader)) {
	for {
		h, err := p.conn.ReadHeader()
		if err != nil {
			return
		}
		req := p.addressee(h)
		var body []byte
		if h.Op == wire.Data && req != nil {
			body = req.into[:h.Size]
		} else {
			body = make([]byte, h.Size)
		}
		if p.conn.ReadBody(body) != nil {
			return
		}
		if h.ID == 0 {
			obey(h.Op, wire.NewReader(body))
		} else if req != nil {
			req.replies <- reply{h.Op, h.Size, wire.NewReader(body)}
		}
	}
}

func (p *parent) addressee(h wire.Header) *request {
	p.mu.Lock()
	defer p.mu.Unlock()
	req := p.waiting[h.ID]
	if h.Op == wire.Reply || h.Op == wire.Data || h.Op == wire.InSlot {
		delete(p.waiting, h.ID)
	}
	return req
}

func (p *parent) expect(into []byte) *request {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	if p.lastID == 0 {
		p.lastID++
	}
	// A cancelled tool call may get its reply while its wish for a file is still unread.
	req := &request{id: p.lastID, into: into, replies: make(chan reply, 2)}
	p.waiting[req.id] = req
	return req
}

func (p *parent) forget(req *request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, req.id)
}

// A link is one run's use of the connection. Once it is closed, whatever the run
// left behind can send nothing that the parent would take for the next run's.
type link struct {
	parent *parent
	changes

	mu     sync.RWMutex
	closed bool
}

func newLink(p *parent) *link { return &link{parent: p} }

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

func (l *link) send(op wire.Op, id uint32, fields wire.Fields, tail []byte) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return os.ErrClosed
	}
	return l.parent.conn.Send(op, id, fields, tail)
}

// post is send for a frame that need not go at once.
func (l *link) post(op wire.Op, fields wire.Fields, tail []byte) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return os.ErrClosed
	}
	return l.parent.conn.Post(op, fields, tail)
}

func (l *link) begin(op wire.Op, fields wire.Fields, into []byte) (*request, error) {
	req := l.parent.expect(into)
	if err := l.send(op, req.id, fields, nil); err != nil {
		l.parent.forget(req)
		return nil, err
	}
	return req, nil
}

// ask sends a request whose reply starts with an error's cause.
func (l *link) ask(op wire.Op, fields wire.Fields) (*wire.Reader, error) {
	req, err := l.begin(op, fields, nil)
	if err != nil {
		return wire.NewReader(nil), err
	}
	in := (<-req.replies).Reader
	return in, in.Cause()
}

// read sends a request for bytes, which arrive straight in p.
func (l *link) read(op wire.Op, fields wire.Fields, p []byte) (int, error) {
	req, err := l.begin(op, fields, p)
	if err != nil {
		return 0, err
	}
	return req.awaitData()
}

func (req *request) awaitData() (int, error) {
	answer := <-req.replies
	switch answer.op {
	case wire.Data:
		return answer.size, nil
	case wire.InSlot:
		return answer.Count(len(req.into)), nil
	}
	return 0, answer.Cause()
}

// write sends bytes in chunks, and waits for no reply.
func (l *link) write(op wire.Op, fields wire.Fields, p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += wire.MaxChunk {
		if err := l.post(op, fields, p[sent:min(sent+wire.MaxChunk, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

func (l *link) note(text string) { _ = l.send(wire.Note, 0, wire.Fields{}.Text(clip(text)), nil) }

func (l *link) trapped() { _ = l.send(wire.Trapped, 0, nil, nil) }

func (l *link) running(pid int) bool {
	in, err := l.ask(wire.Running, wire.Fields{}.Int(int64(pid)))
	return err == nil && in.Bool()
}

type output struct {
	link *link
	op   wire.Op
}

func (o *output) Write(p []byte) (int, error) { return o.link.write(o.op, nil, p) }

type input struct {
	link       *link
	oneAtATime sync.Mutex
}

func (in *input) Read(p []byte) (int, error) {
	in.oneAtATime.Lock()
	defer in.oneAtATime.Unlock()
	p = p[:min(len(p), wire.MaxChunk)]
	return in.link.read(wire.Stdin, wire.Fields{}.Int(int64(len(p))), p)
}
