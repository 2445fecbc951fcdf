package builtins

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cells"
	"github.com/toolpipe/toolpipe/internal/text/jsonout"
	"github.com/toolpipe/toolpipe/shell/command"
)

type columnTable struct {
	out                            *command.Output
	separators                     *string
	gap, name                      string
	headings, right, hidden, order string
	limit                          int
	noHeadings, json               bool

	names []string
	count int // of columns
}

func (t *columnTable) print(lines []string) error {
	t.names = strings.FieldsFunc(t.headings, func(r rune) bool { return r == ',' })
	t.count = len(t.names)
	rows := make([][]string, len(lines))
	for i, line := range lines {
		rows[i] = t.split(line)
		t.count = max(t.count, len(rows[i]))
		if t.json && t.count > len(t.names) {
			return fmt.Errorf("line %d: for JSON the name of the column %d is required", i+1, len(t.names)+1)
		}
	}
	var chosen [3][]int
	for i, list := range [3]string{t.order, t.hidden, t.right} {
		var err error
		if chosen[i], err = t.choose(list); err != nil {
			return err
		}
	}
	var shown []int
	for _, column := range append(chosen[0], columnRange(0, t.count)...) {
		if !slices.Contains(shown, column) && !slices.Contains(chosen[1], column) {
			shown = append(shown, column)
		}
	}
	if t.json {
		t.printJSON(rows, shown)
		return nil
	}
	if len(t.names) > 0 && !t.noHeadings {
		rows = slices.Insert(rows, 0, t.names)
	}
	t.printAligned(rows, shown, chosen[2])
	return nil
}

func (t *columnTable) split(line string) (row []string) {
	separators := " \t"
	if t.separators != nil {
		separators = *t.separators
	}
	for more := line != ""; more; {
		if t.separators == nil {
			line = strings.TrimLeft(line, separators)
			if line == "" {
				break
			}
		}
		end := strings.IndexAny(line, separators)
		more = end >= 0 && len(row)+1 != t.limit
		if !more {
			end = len(line)
		}
		_, size := utf8.DecodeRuneInString(line[end:])
		row, line = append(row, line[:end]), line[end+size:]
	}
	return row
}

func columnRange(first, end int) (columns []int) {
	for column := first; column < end; column++ {
		columns = append(columns, column)
	}
	return columns
}

// choose returns the columns, from 0, that a list names.
func (t *columnTable) choose(list string) (columns []int, err error) {
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		switch number, err := strconv.ParseUint(item, 10, 31); {
		case item == "-":
			columns = append(columns, columnRange(len(t.names), t.count)...)
		case item == "0":
			columns = append(columns, columnRange(0, t.count)...)
		case err == nil:
			if number > 0 && int(number) <= t.count { // any other number names no column
				columns = append(columns, int(number)-1)
			}
		case slices.Contains(t.names, item):
			columns = append(columns, slices.Index(t.names, item))
		default:
			return nil, fmt.Errorf("undefined column name '%s'", item)
		}
	}
	return columns, nil
}

func (t *columnTable) printAligned(rows [][]string, shown, right []int) {
	widths := make([]int, t.count)
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], columnWidth(cell))
		}
	}
	for _, row := range rows {
		for i, column := range shown {
			cell := cmdline.Operand(row, column, "")
			padding := widths[column] - columnWidth(cell)
			if cell != "" && slices.Contains(right, column) {
				textio.Repeat(t.out, ' ', padding)
				padding = 0
			}
			t.out.WriteString(cell)
			if i+1 < len(shown) {
				textio.Repeat(t.out, ' ', padding)
				t.out.WriteString(t.gap)
			}
		}
		t.out.WriteByte('\n')
	}
}

// columnWidth measures a cell without the codes that colour it.
func columnWidth(cell string) (width int) {
	for {
		before, code, found := strings.Cut(cell, "\x1b[")
		_, after, ended := strings.Cut(code, "m")
		if !found || !ended {
			return width + cells.String(cell)
		}
		width, cell = width+cells.String(before), after
	}
}

func (t *columnTable) printJSON(rows [][]string, shown []int) {
	t.out.Printf("{\n   %s: [\n      ", columnQuote(strings.ToLower(t.name)))
	for r, row := range rows {
		if r > 0 {
			t.out.WriteByte(',')
		}
		t.out.WriteByte('{')
		for i, column := range shown {
			value := "null"
			if cell := cmdline.Operand(row, column, ""); cell != "" {
				value = columnQuote(cell)
			}
			if i > 0 {
				t.out.WriteByte(',')
			}
			t.out.WriteString("\n         " + columnQuote(strings.ToLower(t.names[column])) + ": " + value)
		}
		t.out.WriteString("\n      }")
	}
	t.out.WriteString("\n   ]\n}\n")
}

func columnQuote(text string) string { return string(jsonout.Value([]byte(text), true)) }
