package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cells"
	"github.com/toolpipe/toolpipe/shell/command"
)

var columnCommand = command.Command{
	Name:        "column",
	Usage:       "[OPTION]... [FILE]...",
	Summary:     "Lay lines out in columns, or with -t as a table.",
	Help:        "COLUMNS are names or numbers, joined by commas.",
	Differences: []string{"With -l, the last cell starts at its first word, however many blanks come before. A column named twice in -O is printed once, and no other is lost."},
	Run:         runColumn,
}

func runColumn(c *command.Call) error {
	t := columnTable{out: c.Stdout, gap: "  ", name: "table"}
	var table, byRows, keepEmpty bool
	columns, _ := c.Shell.LookupEnv("COLUMNS")
	width, _ := strconv.Atoi(columns)
	width = cmp.Or(max(width, 0), 80)
	flags := c.Flags()
	flags.Bool(&table, "-t, --table", "make a table, with a row for each line")
	flags.Each("-s, --separator=CHARS", "each of CHARS ends a cell; by default, a run of blanks does", func(chars string) {
		t.separators = &chars
	})
	flags.String(&t.gap, "-o, --output-separator=TEXT", "put TEXT between columns; two spaces by default")
	flags.String(&t.headings, "-N, --table-columns=NAMES", "head the columns with NAMES")
	flags.Bool(&t.noHeadings, "-d, --table-noheadings", "do not print the names")
	flags.Int(&t.limit, "-l, --table-columns-limit=N", "put the rest of the line in column N")
	flags.String(&t.right, "-R, --table-right=COLUMNS", "align these to the right; 0 is all")
	flags.String(&t.hidden, "-H, --table-hide=COLUMNS", "leave these out; - is all that have no name")
	flags.String(&t.order, "-O, --table-order=COLUMNS", "print these first")
	flags.Bool(&t.json, "-J, --json", "print the table as JSON; needs -N")
	flags.String(&t.name, "-n, --table-name=NAME", "with -J, the table's key")
	flags.Bool(&keepEmpty, "-L, --keep-empty-lines, --table-empty-lines", "keep empty lines")
	flags.Int(&width, "-c, --output-width=N", "without -t, fill N columns")
	flags.Bool(&byRows, "-x, --fillrows", "without -t, fill rows before columns")
	flags.Accept("-e, --table-header-repeat", "there are no pages")
	flags.Accept("-E, --table-noextreme=COLUMNS", "cells are never cut")
	flags.Refuse("-T, --table-truncate=COLUMNS", "shorten the cells with awk's substr first")
	flags.Refuse("-W, --table-wrap=COLUMNS", "shorten the cells with awk's substr first")
	flags.Refuse("-r, -i, -p, --tree, --tree-id, --tree-parent=COLUMN", "indent the cells with awk first")
	names := flags.Operands()
	switch {
	case t.json && t.headings == "":
		return errors.New("option --table-columns required for --json")
	case !table && !t.json && t.headings+t.right+t.hidden+t.order != "":
		return errors.New("option --table required for all --table-*")
	case byRows && (table || t.json):
		return errors.New("mutually exclusive arguments: --table --fillrows")
	}
	var entries []string
	textio.EachLine(c, names, '\n', func(line []byte, _ bool) {
		if text := columnEscape(line); strings.TrimLeft(text, " \t\v\f\r") != "" {
			entries = append(entries, text)
		} else if keepEmpty {
			entries = append(entries, "")
		}
	})
	switch {
	case len(entries) == 0:
	case table || t.json:
		return t.print(entries)
	default:
		columnFill(c.Stdout, entries, width, byRows)
	}
	return nil
}

// columnEscape spells out the bytes that are not valid UTF-8.
func columnEscape(line []byte) string {
	if utf8.Valid(line) {
		return string(line)
	}
	var text []byte
	for char := range bytes.SplitSeq(line, nil) {
		if utf8.Valid(char) {
			text = append(text, char...)
		} else {
			text = fmt.Appendf(text, `\x%02x`, char)
		}
	}
	return string(text)
}

// columnFill prints entries in as many columns as fit, padded with tabs.
func columnFill(out *command.Output, entries []string, width int, byRows bool) {
	const tab = 8
	widest := 0
	for _, entry := range entries {
		widest = max(widest, cells.String(entry))
	}
	step := (widest/tab + 1) * tab
	columns := max(width/step, 1)
	rows := (len(entries) + columns - 1) / columns
	for row := range rows {
		first, stride, end := row, rows, len(entries)
		if byRows {
			first, stride, end = row*columns, 1, min((row+1)*columns, end)
		}
		for i := first; i < end; i += stride {
			out.WriteString(entries[i])
			if i+stride < end {
				textio.Repeat(out, '\t', step/tab-cells.String(entries[i])/tab)
			}
		}
		out.WriteByte('\n')
	}
}
