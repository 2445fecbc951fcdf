package rg

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
)

type statistics struct {
	elapsed             time.Duration
	searches, withMatch int
	searched, printed   int // bytes
	lines, matches      int
}

func (s *statistics) add(more statistics) {
	s.elapsed += more.elapsed
	s.searches += more.searches
	s.withMatch += more.withMatch
	s.searched += more.searched
	s.printed += more.printed
	s.lines += more.lines
	s.matches += more.matches
}

// jsonData is a text as JSON, in base64 if it is not UTF-8.
func jsonData(text []byte) string {
	if !utf8.Valid(text) {
		return `{"bytes":"` + base64.StdEncoding.EncodeToString(text) + `"}`
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // it fails only on invalid UTF-8
	return `{"text":` + string(quoted) + "}"
}

func (r *searcher) printJSON(line *search.Line) {
	name, kind, number := jsonData([]byte(r.name)), "context", "null"
	if !r.started {
		r.put(`{"type":"begin","data":{"path":` + name + "}}\n")
	}
	r.started = true
	if line.Selected {
		kind = "match"
	}
	if r.scanner.Numbered {
		number = strconv.Itoa(line.Number)
	}
	text := r.findSpans(line)
	if line.Ended {
		text = append(text[:len(text):len(text)], r.delim)
	}
	r.put(fmt.Sprintf(`{"type":%q,"data":{"path":%s,"lines":%s,"line_number":%s,"absolute_offset":%d,"submatches":[`,
		kind, name, jsonData(text), number, line.Offset))
	for i, span := range r.spans {
		if i > 0 {
			r.put(",")
		}
		r.put(fmt.Sprintf(`{"match":%s,"start":%d,"end":%d}`, jsonData(text[span.start:min(span.end, len(text))]), span.start, span.end))
	}
	r.put("]}}\n")
}

func (r *searcher) endJSON() {
	if !r.started {
		r.file = statistics{searches: 1}
		return
	}
	s, binaryOffset := r.file, "null"
	if r.scanner.NUL >= 0 {
		binaryOffset = strconv.FormatInt(r.scanner.NUL, 10)
	}
	r.c.Stdout.Printf(`{"type":"end","data":{"path":%s,"binary_offset":%s,"stats":{`+
		`"elapsed":{"secs":%d,"nanos":%d,"human":"%.6fs"},"searches":1,"searches_with_match":%d,`+
		`"bytes_searched":%d,"bytes_printed":%d,"matched_lines":%d,"matches":%d}}}`+"\n",
		jsonData([]byte(r.name)), binaryOffset, s.elapsed/time.Second, s.elapsed%time.Second, s.elapsed.Seconds(),
		s.withMatch, s.searched, s.printed, s.lines, s.matches)
}

func (r *searcher) printTotals(elapsed time.Duration) {
	s := r.total
	duration := func(d time.Duration) string {
		return fmt.Sprintf(`{"human":"%.6fs","nanos":%d,"secs":%d}`, d.Seconds(), d%time.Second, d/time.Second)
	}
	if r.json { // ripgrep's summary counts only the files that it printed
		r.c.Stdout.Printf(`{"data":{"elapsed_total":%s,"stats":{"bytes_printed":%d,"bytes_searched":%d,"elapsed":%s,`+
			`"matched_lines":%d,"matches":%d,"searches":%d,"searches_with_match":%d}},"type":"summary"}`+"\n",
			duration(elapsed), s.printed, s.searched, duration(s.elapsed), s.lines, s.matches, s.withMatch, s.withMatch)
	} else if r.stats {
		r.c.Stdout.Printf("\n%d matches\n%d matched lines\n%d files contained matches\n%d files searched\n"+
			"%d bytes printed\n%d bytes searched\n%.6f seconds spent searching\n%.6f seconds\n",
			s.matches, s.lines, s.withMatch, s.searches, s.printed, s.searched, s.elapsed.Seconds(), elapsed.Seconds())
	}
}
