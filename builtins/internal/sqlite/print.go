package sqlite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

// A mode is a way of printing rows, as .mode names it.
type mode struct {
	layout                        string // list, json, jobject, html, insert, line, count, off, or a key of frames
	quoting                       string // off, csv, sql, html, json or tcl
	columnSeparator, rowSeparator string
	null                          string
	headers                       bool
}

var modes = map[string]mode{
	"ascii":    {"list", "off", "\x1f", "\x1e", "", false},
	"box":      {"box", "off", "", "", "", true},
	"column":   {"column", "off", "", "", "", true},
	"count":    {"count", "off", "", "", "", false},
	"csv":      {"list", "csv", ",", "\r\n", "", false},
	"html":     {"html", "html", "", "", "null", true},
	"insert":   {"insert", "sql", "", "", "NULL", false},
	"jatom":    {"list", "json", ",", "\n", "null", false},
	"jobject":  {"jobject", "json", "", "", "null", false},
	"json":     {"json", "json", "", "", "null", false},
	"line":     {"line", "off", ": ", "\n", "", false},
	"list":     {"list", "off", "|", "\n", "", false},
	"markdown": {"markdown", "off", "", "", "", true},
	"off":      {"off", "off", "", "", "", false},
	"psql":     {"psql", "off", "", "", "", true},
	"qbox":     {"box", "sql", "", "", "NULL", true},
	"quote":    {"list", "sql", ",", "\n", "NULL", false},
	"table":    {"table", "off", "", "", "", true},
	"tabs":     {"list", "csv", "\t", "\n", "", false},
	"tcl":      {"list", "tcl", " ", "\n", `""`, false},
}

// A format is a mode with what has been set since.
type format struct {
	mode
	name       string
	headersSet bool // so that the next mode keeps them
	table      string
	escape     string
	widths     []int // negative for the right
	align      string
	wrap       int
}

func (f *format) setMode(name string) {
	headers := f.headers
	f.mode, f.name, f.table = modes[name], name, "tab"
	if f.headersSet {
		f.headers = headers
	}
}

func (f *format) setHeaders(on bool) { f.headers, f.headersSet = on, true }

func (f *format) setEscape(how string) (err error) {
	f.escape, err = cmdline.Choice("--escape", how, "ascii", "symbol", "off")
	return err
}

// print runs a statement and prints its rows.
func (f *format) print(out textio.Writer, statement *sqlite3.Stmt) {
	if _, framed := frames[f.layout]; framed {
		f.printTable(out, statement)
		return
	}
	count := 0
	var names, row []string
	for ; statement.Step(); count++ {
		if count == 0 {
			names = f.names(statement)
			row = make([]string, len(names))
		}
		for i := range row {
			row[i] = f.cell(statement, i)
		}
		f.printRow(out, names, row, count == 0)
	}
	switch {
	case f.layout == "json" && count > 0:
		out.WriteString("]\n")
	case f.layout == "count" && statement.ColumnCount() > 0:
		out.WriteString(strconv.Itoa(count) + "\n")
	}
}

func (f *format) names(statement *sqlite3.Stmt) []string {
	names := make([]string, statement.ColumnCount())
	for i := range names {
		names[i] = statement.ColumnName(i)
		switch own := modes[f.name]; own.layout {
		case "insert":
			names[i] = identifier(names[i])
		case "box":
			names[i] = f.quote("off", names[i])
		default:
			names[i] = f.quote(own.quoting, names[i])
		}
	}
	return names
}

func (f *format) printRow(out textio.Writer, names, row []string, first bool) {
	switch f.layout {
	case "list":
		if first && f.headers {
			f.printRow(out, nil, names, false)
		}
		out.WriteString(strings.Join(row, f.columnSeparator))
		out.WriteString(f.rowSeparator)
	case "json", "jobject":
		for i := range row {
			row[i] = names[i] + ":" + row[i]
		}
		before, after := ",\n", ""
		if f.layout == "jobject" {
			before, after = "", "\n"
		} else if first {
			before = "["
		}
		out.WriteString(before + "{" + strings.Join(row, ",") + "}" + after)
	case "html":
		if first && f.headers {
			out.WriteString("<TR>\n<TH>" + strings.Join(names, "\n<TH>") + "\n</TR>\n")
		}
		out.WriteString("<TR>\n<TD>" + strings.Join(row, "\n<TD>") + "\n</TR>\n")
	case "insert":
		columns := ""
		if f.headers {
			columns = "(" + strings.Join(names, ",") + ")"
		}
		out.WriteString("INSERT INTO " + f.table + columns + " VALUES(" + strings.Join(row, ",") + ");\n")
	case "line":
		if !first {
			out.WriteByte('\n')
		}
		width := widest(names)
		for i, name := range names {
			below := "\n" + strings.Repeat(" ", width+len(f.columnSeparator))
			out.WriteString(pad(name, width, 'R') + f.columnSeparator + strings.ReplaceAll(row[i], "\n", below) + "\n")
		}
	}
}

func (f *format) cell(statement *sqlite3.Stmt, column int) string {
	kind := statement.ColumnType(column)
	text := statement.ColumnText(column)
	switch {
	case kind == sqlite3.NULL && (f.layout == "insert" || f.layout == "html"):
		return modes[f.layout].null
	case kind == sqlite3.NULL:
		return f.null
	case f.quoting == "sql" || kind == sqlite3.FLOAT && f.quoting == "json":
		return literal(kind, text)
	case kind == sqlite3.INTEGER || kind == sqlite3.FLOAT:
		return text
	case kind == sqlite3.BLOB && (f.quoting == "json" || f.quoting == "tcl"):
		var escaped strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&escaped, byteEscapes[f.quoting], b)
		}
		return `"` + escaped.String() + `"`
	}
	text, _, _ = strings.Cut(text, "\x00")
	return f.quote(f.quoting, text)
}

var (
	byteEscapes = map[string]string{"json": `\u%04x`, "tcl": `\%03o`}
	htmlEscapes = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;", `"`, "&quot;", "'", "&#39;")
)

func (f *format) quote(quoting, text string) string {
	switch quoting {
	case "sql":
		return literal(sqlite3.TEXT, text)
	case "json", "tcl":
		return `"` + replaceBytes(text, `"\`, func(i int) string {
			if at := strings.IndexByte("\"\\\b\f\n\r\t", text[i]); at >= 0 {
				return `\` + `"\bfnrt`[at:at+1]
			}
			return fmt.Sprintf(byteEscapes[quoting], text[i])
		}) + `"`
	case "html":
		text = htmlEscapes.Replace(text)
	case "csv":
		needsQuotes := func(r rune) bool { return r <= ' ' || r >= 0x7f || r == '"' || r == '\'' }
		if text == "" || strings.ContainsFunc(text, needsQuotes) || strings.Contains(text, f.columnSeparator) {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
	}
	return replaceBytes(text, "", func(i int) string {
		switch b := text[i]; {
		case f.escape == "off" || b == '\t' || b == '\n' || strings.HasPrefix(text[i:], "\r\n"):
			return text[i : i+1]
		case f.escape == "symbol":
			return string(0x2400 + rune(b))
		default:
			return "^" + string(rune(b+'@'))
		}
	})
}

// replaceBytes replaces the control characters of text, and the bytes in also.
func replaceBytes(text, also string, replacement func(index int) string) string {
	var result strings.Builder
	done := 0
	for i := range len(text) {
		if text[i] < ' ' || also != "" && strings.IndexByte(also, text[i]) >= 0 {
			result.WriteString(text[done:i])
			result.WriteString(replacement(i))
			done = i + 1
		}
	}
	if done == 0 {
		return text
	}
	return result.String() + text[done:]
}

// literal writes a value as SQL.
func literal(kind sqlite3.Datatype, text string) string {
	switch kind {
	case sqlite3.NULL:
		return "NULL"
	case sqlite3.BLOB:
		return fmt.Sprintf("x'%x'", text)
	case sqlite3.TEXT:
		text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
			return text
		}
		text = strings.ReplaceAll(text, `\`, `\\`)
		return "unistr(" + replaceBytes(text, "", func(i int) string { return fmt.Sprintf(`\u%04x`, text[i]) }) + ")"
	}
	return strings.Replace(text, "Inf", "9.0e+999", 1)
}

const keywords = ` abort action add after all alter always analyze and as asc attach autoincrement before begin between by cascade case cast check
 collate column commit conflict constraint create cross current current_date current_time current_timestamp database default deferrable deferred
 delete desc detach distinct do drop each else end escape except exclude exclusive exists explain fail filter first following for foreign from
 full generated glob group groups having if ignore immediate in index indexed initially inner insert instead intersect into is isnull join key
 last left like limit match materialized natural no not nothing notnull null nulls of offset on or order others outer over partition plan pragma
 preceding primary query raise range recursive references regexp reindex release rename replace restrict returning right rollback row rows
 savepoint select set table temp temporary then ties to transaction trigger unbounded union unique update using vacuum values view virtual when
 where window with without`

// identifier quotes a name if SQL needs that.
func identifier(name string) string {
	isOdd := func(r rune) bool { return r >= 0x80 || !isWordChar(r) }
	if name == "" || name[0] <= '9' || strings.ContainsFunc(name, isOdd) || slices.Contains(strings.Fields(keywords), strings.ToLower(name)) {
		return quoted(name)
	}
	return name
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
