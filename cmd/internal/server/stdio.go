package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeLines serves one client that sends a message a line, as over stdio. Unlike the
// SDK's transport, it answers a line that it cannot read and goes on, and it can stop
// while the client reads nothing.
func (s *Server) ServeLines(ctx context.Context, in io.Reader, out io.Writer) error {
	c := &lineConn{
		limit:    MaxRequestBytes(s.engine.Config().Limits.ScriptKB),
		incoming: make(chan jsonrpc.Message),
		outgoing: make(chan []byte),
		written:  make(chan error, 1),
		batches:  map[jsonrpc.ID]*batch{},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, c.stopSoon)()
	go c.readLines(bufio.NewReaderSize(in, 64<<10))
	go c.writeLines(out)
	err := s.Serve(ctx, c)
	if ctx.Err() != nil || c.ctx.Err() != nil && (errors.Is(err, io.EOF) || errors.Is(err, context.Canceled)) {
		return nil
	}
	return err
}

// A lineConn is both the transport and its one connection.
type lineConn struct {
	limit    int
	incoming chan jsonrpc.Message // closed at the end of the input
	outgoing chan []byte
	written  chan error
	ctx      context.Context // once it ends, nothing waits for the client
	stop     context.CancelFunc

	writing sync.Mutex

	mu      sync.Mutex
	batches map[jsonrpc.ID]*batch // by each call that has no answer yet
}

// A batch gathers the answers to the calls that came as one array.
type batch struct {
	waiting int
	answers [][]byte
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *lineConn) SessionID() string                               { return "" }

func (c *lineConn) Close() error {
	c.stop()
	return nil
}

// stopSoon leaves time for the last answers to reach a client that does read.
func (c *lineConn) stopSoon() { time.AfterFunc(2*time.Second, c.stop) }

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message, open := <-c.incoming:
		if open {
			return message, nil
		}
	case <-c.ctx.Done():
	}
	return nil, io.EOF
}

func (c *lineConn) readLines(in *bufio.Reader) {
	defer c.stopSoon()
	defer close(c.incoming)
	var line []byte
	for {
		piece, err := in.ReadSlice('\n')
		if len(line) <= c.limit {
			line = append(line, piece...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		for _, message := range c.decode(line) {
			select {
			case c.incoming <- message:
			case <-c.ctx.Done():
				return
			}
		}
		if err != nil {
			return
		}
		line = nil
	}
}

// decode returns a line's messages, or answers it with an error.
func (c *lineConn) decode(line []byte) []jsonrpc.Message {
	if len(line) > c.limit {
		c.reject(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is over %d MB, and nothing was run; a script's limit is limits.scriptKB", c.limit>>20))
		return nil
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if len(line) == 0 {
		return nil
	}
	if !json.Valid(line) {
		c.reject(line, jsonrpc.CodeParseError, "the line is not JSON")
		return nil
	}
	var items []json.RawMessage
	isBatch := line[0] == '[' && json.Unmarshal(line, &items) == nil && len(items) > 0
	if !isBatch {
		items = []json.RawMessage{line}
	}
	var messages []jsonrpc.Message
	for _, item := range items {
		message, err := jsonrpc.DecodeMessage(item)
		if err != nil {
			c.reject(item, jsonrpc.CodeInvalidRequest, "not a JSON-RPC message: "+err.Error())
			continue
		}
		messages = append(messages, message)
	}
	if isBatch {
		c.expect(messages)
	}
	return messages
}

// reject does not wait, so that the end of the input is seen even if the client reads nothing.
func (c *lineConn) reject(line []byte, code int, why string) {
	answer, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": idOf(line), "error": map[string]any{"code": code, "message": why}})
	go func() { _ = c.send(answer) }()
}

// idOf returns the id of a message, if that comes before what is wrong with it.
func idOf(line []byte) json.RawMessage {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(line))
	_, err := decoder.ReadToken()
	for err == nil {
		key, keyErr := decoder.ReadToken()
		if keyErr != nil {
			break
		}
		isID := key.String() == "id"
		var value jsontext.Value
		value, err = decoder.ReadValue()
		if isID && (value.Kind() == '"' || value.Kind() == '0') {
			return json.RawMessage(value)
		}
	}
	return nil
}

func (c *lineConn) expect(messages []jsonrpc.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := &batch{}
	for _, message := range messages {
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && c.batches[request.ID] == nil {
			c.batches[request.ID] = b
			b.waiting++
		}
	}
}

// gather returns what to send for an answer: itself, its whole batch, or nothing yet.
func (c *lineConn) gather(id jsonrpc.ID, answer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.batches[id]
	if b == nil {
		return answer
	}
	delete(c.batches, id)
	b.answers = append(b.answers, answer)
	if len(b.answers) < b.waiting {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(b.answers, []byte(",")), []byte("]"))
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if response, ok := message.(*jsonrpc.Response); ok && err == nil {
		line = c.gather(response.ID, line)
	}
	if line == nil {
		return err
	}
	return c.send(line)
}

func (c *lineConn) send(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	select {
	case c.outgoing <- append(line, '\n'):
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	select {
	case err := <-c.written:
		return err
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

// writeLines is the one goroutine that a client which reads nothing can hold for good.
func (c *lineConn) writeLines(out io.Writer) {
	for {
		select {
		case line := <-c.outgoing:
			_, err := out.Write(line)
			c.written <- err
		case <-c.ctx.Done():
			return
		}
	}
}
