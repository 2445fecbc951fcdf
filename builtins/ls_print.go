package builtins

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/cells"
)

// The columns before a name that are aligned to the right.
const (
	lsInodeColumn = iota
	lsBlocksColumn
	lsLinksColumn
	lsSizeColumn
	lsColumnCount
)

type lsWidths [lsColumnCount]int

func (ls *lsLister) column(e lsEntry, column int) string {
	switch long := ls.format == lsLong; {
	case column == lsInodeColumn && ls.inodes:
		return strconv.FormatUint(files.Inode(e.Info).Number, 10)
	case column == lsBlocksColumn && ls.blocks:
		return ls.blockUnit().Format(files.Allocated(e.Info))
	case column == lsLinksColumn && long:
		return strconv.Itoa(files.Inode(e.Info).Links)
	case column == lsSizeColumn && long:
		return ls.sizeUnit().Format(e.Info.Size())
	}
	return ""
}

// print shows entries, in columns wide enough for all of peers.
func (ls *lsLister) print(entries, peers []lsEntry) {
	var widths lsWidths
	if ls.format != lsCommas {
		for _, e := range peers {
			for column := range widths {
				widths[column] = max(widths[column], len(ls.column(e, column)))
			}
		}
	}
	out := ls.c.Stdout
	if ls.format == lsLines || ls.format == lsLong {
		var line []byte
		for _, e := range entries {
			line = ls.appendEntry(line[:0], e, widths)
			out.Write(append(line, ls.end))
		}
		return
	}
	items := make([]lsItem, len(entries))
	for i, e := range entries {
		text := string(ls.appendEntry(nil, e, widths))
		items[i] = lsItem{text, cells.String(text)}
	}
	switch {
	case len(items) == 0:
	case ls.format == lsCommas:
		ls.printFlowing(items, ',')
	case ls.width == 0:
		ls.printFlowing(items, ' ')
	default:
		ls.printGrid(items)
	}
}

func (ls *lsLister) appendEntry(line []byte, e lsEntry, widths lsWidths) []byte {
	add := func(column int) {
		if text := ls.column(e, column); text != "" {
			line = append(append(append(line, strings.Repeat(" ", max(widths[column]-len(text), 0))...), text...), ' ')
		}
	}
	add(lsInodeColumn)
	add(lsBlocksColumn)
	if ls.format == lsLong {
		line = append(append(line, files.ModeString(e.Info.Mode())...), ' ')
		add(lsLinksColumn)
		line = ls.appendOwners(line)
		add(lsSizeColumn)
		line = append(append(line, ls.timeStyle.Format(ls.clock.Of(e.Info), ls.now)...), ' ')
	}
	line = append(line, ls.quote(e.name)...)
	if ls.format == lsLong && files.IsLink(e.Info) {
		return ls.appendTarget(line, e)
	}
	return ls.appendMark(line, e.Info)
}

func (ls *lsLister) appendOwners(line []byte) []byte {
	owner := files.Owner
	if ls.numeric {
		owner = strconv.Itoa(files.OwnerID)
	}
	for _, leftOut := range [...]bool{ls.noOwner, ls.noGroup} {
		if !leftOut {
			line = append(append(line, owner...), ' ')
		}
	}
	return line
}

func (ls *lsLister) appendTarget(line []byte, e lsEntry) []byte {
	target, err := ls.c.FS.Readlink(e.Path)
	if err != nil {
		ls.trouble(e.Entry, "cannot read symbolic link", err)
		return line
	}
	line = append(append(line, " -> "...), ls.quote(target)...)
	if len(ls.marks) > 1 {
		if info, err := ls.c.FS.Stat(e.Path); err == nil {
			return ls.appendMark(line, info)
		}
	}
	return line
}

func (ls *lsLister) appendMark(line []byte, info fs.FileInfo) []byte {
	if mark := files.Indicator(info.Mode()); strings.Contains(ls.marks, mark) {
		return append(line, mark...)
	}
	return line
}

type lsItem struct {
	text  string
	width int
}

func (ls *lsLister) printFlowing(items []lsItem, separator byte) {
	out, at := ls.c.Stdout, 0
	for i, item := range items {
		if i > 0 {
			out.WriteByte(separator)
			at += 2
			if ls.width == 0 || at+item.width < ls.width {
				out.WriteByte(' ')
			} else {
				out.WriteByte('\n')
				at = 0
			}
		}
		out.WriteString(item.text)
		at += item.width
	}
	out.WriteByte('\n')
}

func (ls *lsLister) printGrid(items []lsItem) {
	out, widths := ls.c.Stdout, ls.fitColumns(items)
	rows := (len(items) + len(widths) - 1) / len(widths)
	for row := range rows {
		at, columnStart := 0, 0
		for column, width := range widths {
			index := column*rows + row
			if ls.format == lsAcross {
				index = row*len(widths) + column
			}
			if index >= len(items) {
				break
			}
			ls.pad(at, columnStart)
			out.WriteString(items[index].text)
			at, columnStart = columnStart+items[index].width, columnStart+width
		}
		out.WriteByte('\n')
	}
}

// fitColumns returns the widths of as many columns as fit in a line.
func (ls *lsLister) fitColumns(items []lsItem) []int {
	const gap, narrowest = 2, 3
	for count := min(len(items), ls.width/narrowest+1); count > 1; count-- {
		widths, total := slices.Repeat([]int{narrowest}, count), narrowest*count
		for i, item := range items {
			column := i / ((len(items) + count - 1) / count)
			if ls.format == lsAcross {
				column = i % count
			}
			width := item.width
			if column < count-1 {
				width += gap
			}
			if width > widths[column] {
				widths[column], total = width, total+width-widths[column]
			}
		}
		if total < ls.width {
			return widths
		}
	}
	return []int{0}
}

func (ls *lsLister) pad(from, to int) {
	for from < to {
		if ls.tab > 0 && to/ls.tab > (from+1)/ls.tab {
			ls.c.Stdout.WriteByte('\t')
			from += ls.tab - from%ls.tab
		} else {
			ls.c.Stdout.WriteByte(' ')
			from++
		}
	}
}
