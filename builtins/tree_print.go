package builtins

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
)

// treeLines are what comes before an entry, before the last, and before what lies below each.
type treeLines struct{ branch, lastBranch, below, belowLast string }

func (t *treeDrawer) print(roots []*treeNode) {
	drawing := treeLines{"├── ", "└── ", "│\u00a0\u00a0 ", "    "}
	if t.noIndent {
		drawing = treeLines{}
	} else if t.charset != "" && !strings.HasPrefix(strings.ToLower(t.charset), "utf") {
		drawing = treeLines{"|-- ", "`-- ", "|   ", "    "}
	}
	var total int64
	for _, root := range roots {
		t.printNode(root, drawing, "", "")
		total += root.size
	}
	if t.noReport {
		return
	}
	out := t.c.Stdout
	out.WriteByte('\n')
	if t.du && t.human != 0 {
		out.Printf(" %s used in ", t.size(total))
	} else if t.du {
		out.Printf(" %s bytes used in ", t.size(total))
	}
	out.WriteString(files.Count(t.folders, "directory", "directories"))
	if !t.foldersOnly {
		out.WriteString(", " + files.Count(t.files, "file", "files"))
	}
	out.WriteByte('\n')
}

func (t *treeDrawer) printNode(n *treeNode, drawing treeLines, lead, below string) {
	line := lead + t.details(n) + t.quote(t.label(n))
	if n.target != "" {
		line += " -> " + t.quote(n.target)
	}
	if t.classify && n.targetInfo != nil && !t.foldersOnly {
		line += files.Indicator(n.targetInfo.Mode())
	}
	if n.note != "" {
		line += "  [" + n.note + "]"
	}
	t.c.Stdout.WriteString(line + "\n")
	for i, child := range n.children {
		if i < len(n.children)-1 {
			t.printNode(child, drawing, below+drawing.branch, below+drawing.below)
		} else {
			t.printNode(child, drawing, below+drawing.lastBranch, below+drawing.belowLast)
		}
	}
}

func (o *treeOptions) label(n *treeNode) string {
	if o.fullPaths {
		return n.Path
	}
	return n.name
}

func (o *treeOptions) quote(name string) string {
	if o.quoted {
		return `"` + name + `"`
	}
	return name
}

func (t *treeDrawer) details(n *treeNode) string {
	if n.Info == nil {
		return ""
	}
	var fields []string
	if t.inodes {
		fields = append(fields, fmt.Sprintf("%7d", files.Inode(n.Info).Number))
	}
	if t.modes {
		fields = append(fields, files.ModeString(n.Info.Mode()))
	}
	for _, shown := range [...]bool{t.owners, t.groups} {
		if shown {
			fields = append(fields, fmt.Sprintf("%-8s", files.Owner))
		}
	}
	if t.sizes {
		fields = append(fields, t.size(n.size))
	}
	if t.dates || t.timeFormat != "" {
		fields = append(fields, t.date(n))
	}
	if len(fields) == 0 {
		return ""
	}
	return "[" + strings.Join(fields, " ") + "]  "
}

func (t *treeDrawer) date(n *treeNode) string {
	style := files.ListingStyle
	if t.timeFormat != "" {
		style = files.TimeStyle{Recent: t.timeFormat, Old: t.timeFormat}
	}
	return style.Format(t.time(n), dates.Now(t.c.Shell.LookupEnv))
}

// size rounds to the nearest, where ls and du round up.
func (o *treeOptions) size(bytes int64) string {
	base := int64(o.human)
	if base == 0 {
		return fmt.Sprintf("%11d", bytes)
	}
	if bytes < base {
		return fmt.Sprintf("%4d", bytes)
	}
	units := map[int64]string{1024: "KMGTPE", 1000: "kMGTPE"}[base]
	for ; bytes >= base*base; bytes /= base {
		units = units[1:]
	}
	if bytes/base >= 10 {
		return fmt.Sprintf("%3.0f%c", float64(bytes)/float64(base), units[0])
	}
	return fmt.Sprintf("%3.1f%c", float64(bytes)/float64(base), units[0])
}

func (t *treeDrawer) printJSON(roots []*treeNode) {
	out, newline := t.c.Stdout, "\n"
	if t.noIndent {
		newline = ""
	}
	out.WriteString("[" + newline)
	t.printJSONNodes(roots, 1, newline)
	if !t.noReport {
		out.WriteString("," + newline + strings.Repeat("  ", len(newline)) + `{"type":"report"`)
		if t.du {
			out.Printf(`,"size":%d`, roots[0].size)
		}
		out.Printf(`,"directories":%d`, t.folders)
		if !t.foldersOnly {
			out.Printf(`,"files":%d`, t.files)
		}
		out.WriteString("}")
	}
	out.WriteString(newline + "]\n")
}

func (t *treeDrawer) printJSONNodes(nodes []*treeNode, depth int, newline string) {
	out, indent := t.c.Stdout, strings.Repeat("  ", depth*len(newline))
	for i, n := range nodes {
		out.WriteString(indent + "{" + t.jsonFields(n))
		if len(n.children) > 0 {
			out.WriteString(`,"contents":[` + newline)
			t.printJSONNodes(n.children, depth+1, newline)
			out.WriteString(indent + "]")
		}
		out.WriteString("}")
		if i < len(nodes)-1 {
			out.WriteString(",")
		}
		out.WriteString(newline)
	}
}

func (t *treeDrawer) jsonFields(n *treeNode) string {
	var fields []string
	add := func(wanted bool, key string, value any) {
		if wanted {
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(value)
			fields = append(fields, `"`+key+`":`+strings.TrimSpace(text.String()))
		}
	}
	if n.Info == nil {
		add(true, "name", n.name)
	} else {
		mode := n.Info.Mode()
		kinds := [...]string{"file", "directory", "link", "fifo", "socket", "char", "block"}
		add(true, "type", kinds[strings.IndexByte("fdlpscb", files.TypeLetter(mode))])
		add(true, "name", t.label(n))
		add(n.target != "", "target", n.target)
		add(t.inodes, "inode", files.Inode(n.Info).Number)
		add(t.modes, "mode", fmt.Sprintf("%04o", files.Bits(mode)))
		add(t.modes, "prot", files.ModeString(mode))
		add(t.owners, "user", files.Owner)
		add(t.groups, "group", files.Owner)
		add(t.sizes && t.human == 0, "size", n.size)
		add(t.human != 0, "size", strings.TrimSpace(t.size(n.size)))
		add(t.dates || t.timeFormat != "", "time", t.date(n))
	}
	add(n.note != "", "error", n.note)
	return strings.Join(fields, ",")
}
