package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// Whatever answers no request is noise, which has a budget in bytes. A request
// costs much, since each may hold a goroutine.
const (
	noiseBurst  = 64 << 20
	noiseRate   = 4 << 20 // a second
	messageCost = 256
	requestCost = 64 << 10
)

const (
	probeID        = 0 // the SDK counts from 1
	maxOtherAnswer = 1 << 20
)

var errFlood = errors.New("the server floods its connection with output that answers no request")

// A message is a JSON-RPC message in its sender's bytes.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	claim *ledger.Claim
}

// A lone surrogate or a repeated key, which JavaScript and Python let out, does not lose a result.
var lenient = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// decode leaves the raw values of large data in place, as slices of it.
func decode(data []byte, into any) error {
	const worthSharing = 64 << 10
	if len(data) < worthSharing {
		return jsonv2.Unmarshal(data, into, lenient)
	}
	share := jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, value *jsontext.Value) (err error) {
		*value, err = nextValue(dec, data)
		return err
	})
	return jsonv2.Unmarshal(data, into, lenient, jsonv2.WithUnmarshalers(share))
}

// nextValue reads a value, and returns it as a slice of the decoder's input.
func nextValue(dec *jsontext.Decoder, input []byte) (jsontext.Value, error) {
	value, err := dec.ReadValue()
	end := int(dec.InputOffset())
	return input[end-len(value) : end : end], err
}

// elements returns the first few of an array's elements, as slices of it.
func elements(array jsontext.Value, most int) (all []jsontext.Value) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(array), lenient)
	if token, _ := dec.ReadToken(); token.Kind() != '[' {
		return nil
	}
	for len(all) < most {
		element, err := nextValue(dec, array)
		if err != nil {
			break
		}
		all = append(all, element)
	}
	return all
}

func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

func (m *message) number() (int64, bool) {
	id, err := strconv.ParseInt(string(bytes.Trim(m.ID, `"`)), 10, 64)
	return id, err == nil
}

// An rpcError is the server's own refusal of a request.
type rpcError struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data"`
}

func (e *rpcError) Error() string {
	const shown = 4000
	text := e.Message
	if present(e.Data) && len(e.Data) < shown {
		text += " " + string(e.Data)
	}
	return fmt.Sprintf("%s (error %d)", text, e.Code)
}

func (m *message) refusal() *rpcError {
	if !present(m.Error) {
		return nil
	}
	var refusal rpcError
	if decode(m.Error, &refusal) != nil {
		refusal = rpcError{Code: jsonrpc.CodeInternalError, Message: string(m.Error)}
	}
	return &refusal
}

// receive taps one incoming frame, and returns what the SDK is to see of it, or
// nil. on is the exchange whose HTTP response carried the frame, if any. The
// frame's claim goes with an answer to its exchange, and is otherwise released.
func (s *session) receive(f frame, on *exchange) jsonrpc.Message {
	m := message{claim: f.claim}
	defer func() { m.claim.Release() }()
	switch {
	case !bytes.HasPrefix(bytes.TrimSpace(f.data), []byte("{")):
	case decode(f.data, &m) != nil:
		s.failRequest(f.data, f.data, errors.New("the server's answer is not valid JSON"))
	case m.Method != "":
		return s.receiveRequest(&m, len(f.data), on)
	case len(m.Result) > 0 || len(m.Error) > 0:
		if answer := s.receiveAnswer(&m, on); answer != nil {
			return answer
		}
	}
	s.charge(len(f.data))
	return nil
}

func (s *session) charge(cost int) {
	if !s.noise.AllowN(time.Now(), max(cost, messageCost)) {
		s.end(errFlood)
	}
}

func (s *session) receiveRequest(m *message, size int, on *exchange) jsonrpc.Message {
	if !present(m.ID) {
		s.charge(size)
		switch m.Method {
		case "notifications/tools/list_changed", "notifications/prompts/list_changed":
			s.noteChange()
		case "notifications/cancelled":
			return &jsonrpc.Request{Method: m.Method, Params: json.RawMessage(m.Params)}
		}
		return nil
	}
	s.charge(max(size, requestCost))
	var plainID any
	_ = decode(m.ID, &plainID)
	id, err := jsonrpc.MakeID(plainID)
	if err != nil || size > maxOtherAnswer {
		return nil
	}
	if m.Method == methodElicit {
		m.Params = s.attribute(m.Params, on)
	}
	return &jsonrpc.Request{ID: id, Method: m.Method, Params: json.RawMessage(m.Params)}
}

func (s *session) noteChange() {
	s.changes.Add(1)
	signal(s.listChanged)
}

// receiveAnswer gives an exchange its answer, and the SDK an empty one.
func (s *session) receiveAnswer(m *message, on *exchange) *jsonrpc.Response {
	number, numbered := m.number()
	s.mu.Lock()
	if !numbered && on != nil && present(m.Error) {
		number, numbered = on.id, true
	}
	ex := s.pending[number]
	if ex != nil {
		ex.answer = new(*m)
		m.claim = nil
	}
	delete(s.pending, number)
	delete(s.abandoned, number)
	s.mu.Unlock()

	id, _ := jsonrpc.MakeID(float64(number))
	switch {
	case !numbered:
		return nil
	case number == probeID:
		signal(s.probed)
		return nil
	case ex != nil && ex.call != nil:
		s.answered.Store(true)
		return &jsonrpc.Response{ID: id, Result: json.RawMessage(`{"content":[]}`)}
	case ex != nil:
		return &jsonrpc.Response{ID: id, Result: toolsWithHeaders(m.Result)}
	case s.ready.Load() || len(m.Result) > maxOtherAnswer:
		return nil
	}
	s.charge(len(m.Result) + len(m.Error))
	if refusal := m.refusal(); refusal != nil {
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{
			Code: refusal.Code, Message: refusal.Message, Data: json.RawMessage(refusal.Data),
		}}
	}
	return &jsonrpc.Response{ID: id, Result: json.RawMessage(m.Result)}
}

const (
	edgeSize       = 256
	versionPattern = `"jsonrpc"\s*:\s*"2\.0"`
	idPattern      = `"id"\s*:\s*(\d+)`
)

var (
	idAtStart = lazy.Regexp(`^\s*\{\s*(?:` + versionPattern + `\s*,\s*)?` + idPattern +
		`\s*,\s*(?:` + versionPattern + `\s*,\s*)?"(?:result|error)"`)
	answerAtStart = lazy.Regexp(`^\s*\{\s*(?:` + versionPattern + `\s*,\s*)?"(?:result|error)"`)
	idAtEnd       = lazy.Regexp(`,\s*` + idPattern + `\s*(?:,\s*` + versionPattern + `\s*)?\}\s*$`)
)

// failRequest fails the request that a frame answers, going by the frame's two
// ends because it cannot be parsed. It reports whether it could tell.
func (s *session) failRequest(start, end []byte, cause error) bool {
	start, end = start[:min(len(start), edgeSize)], end[max(0, len(end)-edgeSize):]
	match := idAtStart().FindSubmatch(start)
	if match == nil && answerAtStart().Match(start) {
		match = idAtEnd().FindSubmatch(end)
	}
	if match == nil {
		return false
	}
	id, _ := strconv.ParseInt(string(match[1]), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ex := s.pending[id]; ex != nil {
		ex.fail(cause)
	}
	return s.ready.Load()
}

func (s *session) tooLarge() error { return source.TooLarge(s.server.config.ResultMB) }
func (s *session) frameLimit() int { return s.server.config.ResultMB << 20 }
