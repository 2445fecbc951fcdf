package builtins

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

var dfCommand = command.Command{
	Name:    "df",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Show how much of the quota for files is left.",
	Differences: []string{
		"Overlays share the workspace's quota. For an rw mount it shows how much scripts may add, not the host's disk.",
		"Inodes are not counted: -i is refused.",
	},
	Run: runDf,
}

var dfHeadings = map[string]string{
	"source": "Filesystem", "fstype": "Type", "size": "Size", "used": "Used", "avail": "Avail", "pcent": "Use%", "file": "File", "target": "Mounted on",
}

// dfWidths are the least widths of the columns; those of text are negative.
var dfWidths = map[string]int{"source": -14, "fstype": -4, "size": 5, "used": 5, "avail": 5, "pcent": 4, "file": -1, "target": -1}

type dfTable struct {
	unit            files.Unit
	portable, typed bool
	output          string
	fields          []string
	rows            [][]string
}

func runDf(c *command.Call) error {
	df := dfTable{unit: files.Unit{Bytes: 1024}}
	names, err := df.parse(c.Flags())
	if err != nil {
		return err
	}
	volumes := vfs.VolumesOf(c.FS)
	if len(volumes) == 0 {
		return errors.New("no file systems processed")
	}
	if len(names) == 0 {
		for _, volume := range volumes {
			df.add(volume, "-")
		}
	}
	for _, name := range names {
		resolved, err := c.FS.EvalSymlinks(name)
		if err != nil {
			c.Report(files.QuoteIfNeeded(name), err)
			continue
		}
		innermost := volumes[0]
		for _, volume := range volumes {
			if strings.HasPrefix(resolved+"/", volume.Guest+"/") {
				innermost = volume
			}
		}
		df.add(innermost, name)
	}
	df.print(c)
	return nil
}

func (df *dfTable) parse(f *command.Flags) ([]string, error) {
	df.unit.Declare(f, "-B, --block-size=SIZE")
	f.On("-H", "as --si", func() { df.unit = files.Unit{Bytes: 1, Human: 1000} })
	f.On("-k", "count in units of 1K", func() { df.unit = files.Unit{Bytes: 1 << 10} })
	f.On("-m", "count in units of 1M", func() { df.unit = files.Unit{Bytes: 1 << 20} })
	f.Bool(&df.portable, "-P, --portability", "use the headings of POSIX")
	f.Bool(&df.typed, "-T, --print-type", "show each one's type")
	f.String(&df.output, "--output=FIELDS", "show these of source,fstype,size,used,avail,pcent,file,target")
	f.Accept("-a, --all, -l, --local, --sync, --no-sync", "the default")
	f.Refuse("-i, --inodes", "each file counts against the quota in bytes; see df -h")
	f.Refuse("-t, --type=TYPE", "filter the output of df -T")
	f.Refuse("-x, --exclude-type=TYPE", "filter the output of df -T")
	names := f.Operands()
	df.fields = []string{"source", "size", "used", "avail", "pcent", "target"}
	if df.typed {
		df.fields = slices.Insert(df.fields, 1, "fstype")
	}
	if df.output != "" {
		df.fields = strings.Split(df.output, ",")
	}
	for _, field := range df.fields {
		if dfHeadings[field] == "" {
			return nil, fmt.Errorf("option --output: field ‘%s’ unknown", field)
		}
	}
	return names, nil
}

func (df *dfTable) heading(field string) string {
	switch {
	case df.unit.Human != 0:
	case field == "size" && df.portable:
		return strconv.FormatInt(df.unit.Bytes, 10) + "-blocks"
	case field == "size" && df.unit.Bytes < 1024:
		return strconv.FormatInt(df.unit.Bytes, 10) + "B-blocks"
	case field == "size":
		return strings.Replace(size.Human(df.unit.Bytes, 1024), ".0", "", 1) + "-blocks"
	case field == "avail" && df.output == "":
		return "Available"
	case field == "pcent" && df.portable:
		return "Capacity"
	}
	return dfHeadings[field]
}

func (df *dfTable) add(v vfs.Volume, file string) {
	cells := map[string]string{
		"source": "workspace", "fstype": "tmpfs", "pcent": "-", "file": file, "target": v.Guest,
		"size": df.unit.Format(v.Size), "used": df.unit.Format(v.Used), "avail": df.unit.Format(v.Free),
	}
	if v.Guest != "/" {
		kind := []string{vfs.ReadOnly: "ro", vfs.Overlay: "overlay", vfs.ReadWrite: "rw"}[v.Mode]
		cells["source"], cells["fstype"] = kind, kind
	}
	if total := v.Used + v.Free; total > 0 {
		cells["pcent"] = fmt.Sprintf("%d%%", (v.Used*100+total-1)/total)
	}
	var row []string
	for _, field := range df.fields {
		row = append(row, cells[field])
	}
	df.rows = append(df.rows, row)
}

func (df *dfTable) print(c *command.Call) {
	if len(df.rows) == 0 {
		return
	}
	headings := make([]string, len(df.fields))
	rows := append([][]string{headings}, df.rows...)
	for i, field := range df.fields {
		headings[i] = df.heading(field)
		width := max(dfWidths[field], -dfWidths[field])
		for _, row := range rows {
			width = max(width, len(row[i]))
		}
		if dfWidths[field] < 0 {
			width = -width
		}
		for _, row := range rows {
			row[i] = fmt.Sprintf("%*s", width, row[i])
		}
	}
	for _, row := range rows {
		c.Stdout.Printf("%s\n", strings.TrimRight(strings.Join(row, " "), " "))
	}
}
