package curl

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A piece of a -w format is one of text, a variable and a header.
type piece struct{ text, variable, header string }

var (
	formatMark    = lazy.Regexp(`%%|\\[nrt]|%\{([^}]*)\}|%header\{([^}]+)\}`)
	formatEscapes = map[string]string{"%%": "%", `\n`: "\n", `\r`: "\r", `\t`: "\t"}
)

func parseFormat(format string) (pieces []piece, err error) {
	known := (&transfer{invocation: &invocation{}}).variables(nil)
	for {
		at := formatMark().FindStringSubmatchIndex(format)
		if at == nil {
			return append(pieces, piece{text: format}), nil
		}
		p := piece{text: formatEscapes[format[at[0]:at[1]]]}
		if at[2] >= 0 {
			p.variable = format[at[2]:at[3]]
			if _, ok := known[p.variable]; !ok {
				return nil, command.Unsupported("-w %{"+p.variable+"}", "there are "+strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
		} else if at[4] >= 0 {
			p.header = format[at[4]:at[5]]
		}
		pieces, format = append(pieces, piece{text: format[:at[0]]}, p), format[at[1]:]
	}
}

func (t *transfer) variables(outcome error) map[string]string {
	failure, failed := errors.AsType[*network.Failure](outcome)
	if !failed {
		failure = &network.Failure{}
	}
	status := fmt.Sprintf("%03d", t.response.Status)
	effective, next, uploaded := t.typed, "", 0
	if t.url != nil {
		effective = network.Normalize(t.url)
	}
	if u := t.redirect(); u != nil {
		next = u.String()
	}
	if t.posts {
		uploaded = len(t.data)
	}
	return map[string]string{
		"http_code": status, "response_code": status, "http_version": t.response.Version, "method": t.verb,
		"content_type": t.response.Header.Get("Content-Type"),
		"url":          t.typed, "url_effective": effective, "redirect_url": next, "num_redirects": strconv.Itoa(t.redirects),
		"size_download": strconv.Itoa(len(t.response.Body)), "size_upload": strconv.Itoa(uploaded),
		"size_header": strconv.Itoa(len(t.heads)),
		"time_total":  fmt.Sprintf("%.6f", time.Since(t.began).Seconds()),
		"exitcode":    strconv.Itoa(failure.Status), "errormsg": failure.Message,
		"stdout": "", "stderr": "",
	}
}

// writeOut prints the -w format for a transfer that has ended.
func (t *transfer) writeOut(outcome error) error {
	if t.format == nil {
		return nil
	}
	variables := t.variables(outcome)
	var to io.Writer = &t.stdout
	for _, p := range t.format {
		switch p.variable {
		case "stdout":
			to = &t.stdout
		case "stderr":
			to = t.call.Stderr
		}
		text := p.text + variables[p.variable] + t.response.Header.Get(p.header)
		if err := t.hold(len(text)); err != nil {
			return err
		}
		_, _ = io.WriteString(to, text)
	}
	return nil
}
