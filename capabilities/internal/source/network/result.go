package network

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/policy"
)

// The statuses with which curl exits when no response comes.
const (
	statusNoHost      = 6
	statusNoConnect   = 7
	statusPartial     = 18
	statusHandshake   = 35
	statusEmptyReply  = 52
	statusReceive     = 56
	statusCertificate = 60
)

// StatusTimeout is curl's status for a request that took too long.
const StatusTimeout = 28

// A Response is an HTTP response as the script may see it.
type Response struct {
	Head    string // the status line and the headers, with the empty line after them
	Version string
	Status  int
	Header  http.Header
	Body    string
}

// A Failure is an error with the status that curl has for it.
type Failure struct {
	Status  int
	Message string
}

func (f *Failure) Error() string { return fmt.Sprintf("(%d) %s", f.Status, f.Message) }

// result has the head and the body as blocks, which the broker can redact.
func result(resp *http.Response, body []byte) *source.Result {
	var head strings.Builder
	fmt.Fprintf(&head, "%s %s\r\n", strings.Replace(resp.Proto, "2.0", "2", 1), resp.Status)
	_ = resp.Header.Write(&head)
	head.WriteString("\r\n")
	block := source.Block{Data: body, MIMEType: httpclient.MediaType(resp.Header.Get("Content-Type"))}
	if utf8.Valid(block.Data) {
		block = source.Block{Text: string(block.Data)}
	}
	return &source.Result{Blocks: []source.Block{{Text: head.String()}, block}}
}

func (n *Network) failure(ctx context.Context, err error, inBody bool) (*source.Result, error) {
	if _, tooLarge := errors.AsType[*policy.LimitError](err); tooLarge || ctx.Err() != nil {
		return nil, httpclient.FateOfError(err).Mark(err)
	}
	f := classify(err, inBody)
	return &source.Result{IsError: true, Fate: httpclient.FateOfError(err), Blocks: []source.Block{{Text: n.secrets.Error(f).Error()}}}, nil
}

func classify(err error, inBody bool) *Failure {
	_, noHost := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case noHost:
		return &Failure{statusNoHost, "Could not resolve host: " + err.Error()}
	case timeout != nil && timeout.Timeout():
		return &Failure{StatusTimeout, "Operation timed out"}
	case httpclient.Unreached(err):
		return &Failure{statusNoConnect, "Failed to connect: " + err.Error()}
	case badCertificate:
		return &Failure{statusCertificate, "SSL certificate problem: " + err.Error()}
	case strings.Contains(err.Error(), "tls: "):
		return &Failure{statusHandshake, err.Error()}
	case inBody && errors.Is(err, io.ErrUnexpectedEOF):
		return &Failure{statusPartial, "Transfer closed with data remaining"}
	case errors.Is(err, io.EOF):
		return &Failure{statusEmptyReply, "Empty reply from server"}
	}
	return &Failure{statusReceive, "Failure in receiving network data: " + err.Error()}
}

// ParseResult reads a tool's result back. Its error is a [*Failure].
func ParseResult(result *source.Result) (*Response, error) {
	first := result.Blocks[0].Text
	if result.IsError {
		f := &Failure{Status: statusReceive}
		_, _ = fmt.Sscanf(first, "(%d)", &f.Status)
		_, f.Message, _ = strings.Cut(first, " ")
		return nil, f
	}
	last := result.Blocks[len(result.Blocks)-1]
	if len(result.Blocks) == 1 { // a dry run's answer to a write
		first = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
	}
	r := &Response{Head: first, Body: last.Text + string(last.Data)}
	lines := textproto.NewReader(bufio.NewReader(strings.NewReader(first)))
	statusLine, _ := lines.ReadLine()
	_, _ = fmt.Sscanf(statusLine, "HTTP/%s %d", &r.Version, &r.Status)
	header, _ := lines.ReadMIMEHeader()
	r.Header = http.Header(header)
	return r, nil
}
