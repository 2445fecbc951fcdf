package sqlite

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cells"
)

// A stroke is how one line of a table is drawn. A rule has a fill, and the zero stroke is not drawn.
type stroke struct{ left, between, right, fill string }

type frame struct{ row, top, belowHeader, betweenRows, bottom stroke }

var (
	barRow    = stroke{"| ", " | ", " |", ""}
	plainRule = stroke{"+-", "-+-", "-+", "-"}
	openRule  = stroke{"-", "-+-", "-", "-"}
	frames    = map[string]frame{
		"column":   {row: stroke{between: "  "}, belowHeader: stroke{between: "  ", fill: "-"}, betweenRows: stroke{fill: " "}},
		"markdown": {row: barRow, belowHeader: stroke{"|-", "-|-", "-|", "-"}},
		"table":    {barRow, plainRule, plainRule, plainRule, plainRule},
		"psql":     {row: stroke{" ", " | ", "", ""}, belowHeader: openRule, betweenRows: openRule},
		"box": {stroke{"│ ", " │ ", " │", ""}, stroke{"╭─", "─┬─", "─╮", "─"}, stroke{"╞═", "═╪═", "═╡", "═"},
			stroke{"├─", "─┼─", "─┤", "─"}, stroke{"╰─", "─┴─", "─╯", "─"}},
	}
)

type tableCell struct {
	lines []string
	align byte // L, C or R
}

func (f *format) printTable(out textio.Writer, statement *sqlite3.Stmt) {
	rows := f.collect(statement)
	if rows == nil {
		return
	}
	widths, tall := make([]int, len(rows[0])), false
	for n, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], widest(cell.lines), f.width(i), -f.width(i))
			tall = tall || len(cell.lines) > 1 && (n > 0 || !f.headers)
		}
	}
	frame := frames[f.layout]
	frame.top.drawRule(out, widths)
	for n, row := range rows {
		if n == 1 && f.headers {
			frame.belowHeader.drawRule(out, widths)
		} else if n > 0 && tall {
			frame.betweenRows.drawRule(out, widths)
		}
		frame.row.drawRow(out, widths, row)
	}
	frame.bottom.drawRule(out, widths)
}

func (f *format) width(column int) int {
	if column < len(f.widths) {
		return f.widths[column]
	}
	return 0
}

// collect runs a statement and returns its rows, below their headers if those are on.
func (f *format) collect(statement *sqlite3.Stmt) (rows [][]tableCell) {
	add := func(cell func(column int) (text string, align byte)) {
		row := make([]tableCell, statement.ColumnCount())
		for i := range row {
			text, align := cell(i)
			row[i] = tableCell{wrap(text, cmp.Or(max(f.width(i), -f.width(i)), f.wrap)), align}
		}
		rows = append(rows, row)
	}
	for statement.Step() {
		if rows == nil && f.headers {
			names := f.names(statement)
			add(func(i int) (string, byte) { return names[i], 'C' })
		}
		add(func(i int) (string, byte) {
			align := byte('L')
			if kind := statement.ColumnType(i); i < len(f.align) {
				align = f.align[i]
			} else if kind == sqlite3.INTEGER || kind == sqlite3.FLOAT || f.width(i) < 0 {
				align = 'R'
			}
			return f.cell(statement, i), align
		})
	}
	return rows
}

func (s stroke) draw(out textio.Writer, parts []string) {
	out.WriteString(strings.TrimRight(s.left+strings.Join(parts, s.between)+s.right, " ") + "\n")
}

func (s stroke) drawRule(out textio.Writer, widths []int) {
	if s.fill == "" {
		return
	}
	parts := make([]string, len(widths))
	for i, width := range widths {
		parts[i] = strings.Repeat(s.fill, width)
	}
	s.draw(out, parts)
}

func (s stroke) drawRow(out textio.Writer, widths []int, row []tableCell) {
	parts := make([]string, len(row))
	for line := 0; slices.ContainsFunc(row, func(cell tableCell) bool { return line < len(cell.lines) }); line++ {
		for i, cell := range row {
			parts[i] = pad(cmdline.Operand(cell.lines, line, ""), widths[i], cell.align)
		}
		s.draw(out, parts)
	}
}

func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, cells.String(text))
	}
	return width
}

func pad(text string, width int, align byte) string {
	spare := max(width-cells.String(text), 0)
	before := spare * strings.IndexByte("LCR", align) / 2
	return strings.Repeat(" ", before) + text + strings.Repeat(" ", spare-before)
}

// wrap cuts text into lines, with tabs expanded. Past a width other than 0 it cuts
// at a blank in the second half of the line, or else at the edge of a word there.
func wrap(text string, width int) (result []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n") {
		for before, after, found := strings.Cut(line, "\t"); found; before, after, found = strings.Cut(line, "\t") {
			line = before + strings.Repeat(" ", 8-cells.String(before)%8) + after
		}
		for width > 0 && len(line) > width {
			end := cutPoint(line, width)
			if end == len(line) {
				break
			}
			result = append(result, strings.TrimRight(line[:end], " "))
			line = strings.TrimLeft(line[end:], " ")
		}
		result = append(result, line)
	}
	return result
}

func cutPoint(line string, width int) int {
	used, blank, edge, wasWord := 0, 0, 0, false
	for i, r := range line {
		isWord := unicode.IsLetter(r) || unicode.IsDigit(r)
		if used >= width/2 && r == ' ' {
			blank = i
		} else if used >= width/2 && isWord != wasWord {
			edge = i
		}
		used, wasWord = used+max(cells.Rune(r), 0), isWord
		if used > width && i > 0 {
			return cmp.Or(blank, edge, i)
		}
	}
	return len(line)
}

// printColumns lays names out down as many columns as fit on a screen.
func printColumns(out textio.Writer, names []string) {
	const screen, leastGap, mostGap = 80, 2, 5
	for height := 1; height <= len(names); height++ {
		columns := slices.Collect(slices.Chunk(names, height))
		widths, spare := make([]int, len(columns)), screen
		row := make([]tableCell, len(columns))
		for i, column := range columns {
			widths[i], row[i] = widest(column), tableCell{column, 'L'}
			spare -= widths[i]
		}
		if gaps := len(columns) - 1; gaps == 0 || spare >= leastGap*gaps {
			stroke{between: strings.Repeat(" ", min(max(spare, 0)/max(gaps, 1), mostGap))}.drawRow(out, widths, row)
			return
		}
	}
}
