package sqlite

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
)

// An importer reads records as the real program does, which is more lenient than encoding/csv,
// and keeps the empty lines and the carriage returns within quotes that encoding/csv drops.
type importer struct {
	*session
	name        string
	rest        []byte
	line, start int // the line that is being read, and the one on which the record began
	comma, end  byte
	plain       bool // quotes mean nothing

	added, failed int
}

func (s *session) importFile(args []string) error {
	var csv, verbose bool
	var comma, end, schema string
	skip, im := 0, &importer{session: s, line: 1}
	args, err := parseOptions(args, map[string]any{"csv": &csv, "ascii": &im.plain, "v": &verbose,
		"skip": setNumber(&skip), "colsep": setText(&comma), "rowsep": setText(&end), "schema": setText(&schema)})
	if err != nil || len(args) != 2 {
		return cmp.Or(err, errors.New(".import needs a FILE and a TABLE"))
	}
	usual := s.mode
	if csv {
		usual = modes["csv"]
	} else if im.plain {
		usual = modes["ascii"]
	}
	im.plain = im.plain || !csv && s.name == "ascii"
	im.comma, im.end = cmp.Or(comma, usual.columnSeparator, "|")[0], strings.Replace(cmp.Or(end, usual.rowSeparator, "\n"), "\r\n", "\n", 1)[0]
	if err := im.load(args[0]); err != nil {
		return err
	}
	for ; skip > 0 && len(im.rest) > 0; skip-- {
		im.record(nil)
	}
	table := quoted(args[1])
	if schema != "" {
		table = quoted(schema) + "." + table
	}
	return im.into(table, verbose)
}

// load reads all of the input before the database is locked, for it may come from another sqlite3.
func (im *importer) load(name string) error {
	im.name = name
	if label, inline := strings.CutPrefix(name, "<<"); inline && im.script != nil {
		for line, ok := im.script.next(); ok && line != label; line, ok = im.script.next() {
			im.rest = append(im.rest, line+"\n"...)
		}
		return nil
	}
	in, err := im.source(name)
	if err != nil {
		return err
	}
	defer in.Close()
	text, _ := search.FromBOM(bufio.NewReader(in))
	im.rest, err = io.ReadAll(text)
	return err
}

func (im *importer) warn(format string, args ...any) {
	fmt.Fprintf(im.c.Stderr, "%s:%d: %s\n", im.name, im.start, fmt.Sprintf(format, args...))
}

// record appends the fields of the next record.
func (im *importer) record(fields [][]byte) [][]byte {
	im.start = im.line
	for {
		size := 0
		if !im.plain && len(im.rest) > 0 && im.rest[0] == '"' {
			fields = append(fields, im.quotedField())
		} else {
			for size < len(im.rest) && im.rest[size] != im.comma && im.rest[size] != im.end {
				size++
			}
			fields = append(fields, im.rest[:size])
		}
		if size == len(im.rest) {
			im.rest = nil
			return fields
		}
		ended := im.rest[size] == im.end
		im.rest = im.rest[size+1:]
		if ended {
			im.line++
			if last := len(fields) - 1; size > 0 && !im.plain {
				fields[last] = bytes.TrimSuffix(fields[last], []byte("\r"))
			}
			return fields
		}
	}
}

// quotedField reads up to the separator after the closing quote, and unquotes in place.
func (im *importer) quotedField() []byte {
	field := im.rest[:0]
	for im.rest = im.rest[1:]; ; field = append(field, '"') {
		text, after, closed := bytes.Cut(im.rest, []byte{'"'})
		im.line += bytes.Count(text, []byte{im.end})
		field, im.rest = append(field, text...), after
		switch {
		case !closed:
			im.warn(`unterminated "-quoted field`)
			im.errors++
			return field
		case len(after) == 0 || after[0] == im.comma || after[0] == im.end:
			return field
		case len(after) > 1 && after[0] == '\r' && after[1] == im.end:
			im.rest = after[1:]
			return field
		case after[0] == '"':
			im.rest = after[1:]
		default:
			im.warn(`unescaped " character`)
		}
	}
}

func (im *importer) into(table string, verbose bool) error {
	width, made, err := im.ensureTable(table)
	if err != nil {
		return err
	}
	if err := im.db.Exec("savepoint import"); err != nil {
		return err
	}
	batch := 1
	if made { // it has no constraint that a row could break, and many rows a statement are faster
		batch = max(256/width, 1)
	}
	err = im.insertAll(table, width, batch)
	im.errors += im.failed
	if err == nil {
		err = im.db.Exec("release import")
	}
	if err != nil {
		_ = im.db.Exec("rollback to import; release import")
	} else if verbose {
		fmt.Fprintf(im.out, "Added %d rows with %d errors using %d lines of input\n", im.added, im.failed, im.line-1)
	}
	return err
}

// ensureTable returns the number of a table's columns. It makes the table from the first record if there is none.
func (im *importer) ensureTable(table string) (width int, made bool, err error) {
	schema, name, found := strings.Cut(table, `"."`)
	pragma := "pragma table_info(" + table + ")"
	if found {
		pragma = "pragma " + schema + `".table_info("` + name + ")"
	}
	if columns, err := im.query(pragma); err != nil || len(columns) > 0 {
		return len(columns), false, err
	}
	if len(im.rest) == 0 {
		return 0, false, errors.New(im.name + ": empty file")
	}
	fields, uses := im.record(nil), map[string]int{}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = cmp.Or(string(field), "?")
		uses[strings.ToLower(names[i])]++
	}
	for i, name := range names {
		if uses[strings.ToLower(name)] > 1 {
			names[i] = fmt.Sprintf("%s_%d", name, i+1)
			im.warn("the column %q occurs twice, and is renamed %q", name, names[i])
		}
		names[i] = " " + quoted(names[i])
		if i%4 == 0 {
			names[i] = "\n" + names[i]
		}
	}
	return len(names), true, im.db.Exec("CREATE TABLE " + table + "(\n" + strings.Join(names, ",")[2:] + ")")
}

// row appends the next record, made to fit the table. A nil field is NULL.
func (im *importer) row(fields [][]byte, width int) [][]byte {
	end := len(fields) + width
	fields = im.record(fields)
	if found := len(fields) - end + width; found < width {
		im.warn("expected %d columns but found %d - filling the rest with NULL", width, found)
		fields = append(fields, make([][]byte, width-found)...)
	} else if found > width {
		im.warn("expected %d columns but found %d - extras ignored", width, found)
	}
	return fields[:end]
}

func (im *importer) insertAll(table string, width, batch int) (err error) {
	var insert *sqlite3.Stmt
	var fields [][]byte
	defer func() { _ = insert.Close() }()
	for len(im.rest) > 0 && err == nil {
		for fields = fields[:0]; len(fields) < width*batch && len(im.rest) > 0; {
			fields = im.row(fields, width)
		}
		if insert == nil || insert.BindCount() != len(fields) {
			_ = insert.Close()
			rows := strings.Repeat(",(?"+strings.Repeat(",?", width-1)+")", len(fields)/width)
			insert, _, err = im.prepare("insert into " + table + " values " + rows[1:])
		}
		for i := 0; i < len(fields) && err == nil; i++ {
			err = insert.BindRawText(i+1, fields[i])
		}
		if err == nil {
			err = insert.Exec()
		}
		if errors.Is(err, sqlite3.CONSTRAINT) || errors.Is(err, sqlite3.MISMATCH) {
			im.warn("INSERT failed: %s", message(err))
			im.failed, err = im.failed+1, nil
		} else {
			im.added += len(fields) / width
		}
	}
	return err
}
