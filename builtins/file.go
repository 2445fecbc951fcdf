package builtins

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/filetype"
	"github.com/toolpipe/toolpipe/internal/text/cells"
	"github.com/toolpipe/toolpipe/shell/command"
)

var fileCommand = command.Command{
	Name:    "file",
	Usage:   "[OPTION]... FILE...",
	Summary: "Say what kind of file each is.",
	Differences: []string{
		"It knows text and its encodings, JSON, CSV, scripts, a few languages, and some 25 binary formats; the rest is text or data.",
		"For most binary formats it gives the name without the details.",
	},
	Run: runFile,
}

func runFile(c *command.Call) (err error) {
	var brief, mime, charset, follow, noPadding, strict bool
	var list string
	separator := ":"
	f := c.Flags()
	f.Bool(&brief, "-b, --brief", "print no names")
	f.On("-i, --mime", "print the MIME type and the encoding", func() { mime, charset = true, true })
	f.Bool(&mime, "--mime-type", "print the MIME type")
	f.Bool(&charset, "--mime-encoding", "print the encoding")
	f.Bool(&follow, "-L, --dereference", "follow symbolic links")
	f.On("-h, --no-dereference", "do not (the default)", func() { follow = false })
	f.Bool(&noPadding, "-N, --no-pad", "do not align the descriptions")
	f.String(&separator, "-F, --separator=TEXT", "put TEXT after each name")
	f.String(&list, "-f, --files-from=FILE", "take the names from FILE, one a line")
	f.Bool(&strict, "-E", "fail on a file that cannot be read")
	f.Refuse("-z, --uncompress", "try zcat FILE | file -")
	names := f.Operands()
	if list != "" {
		names, err = files.ReadNames(c, list, '\n')
	} else if len(names) == 0 {
		err = files.ErrMissingOperand
	}
	width := 0
	for _, name := range names {
		width = max(width, cells.String(name))
	}
	for _, name := range names {
		kind, failure := fileIdentify(c, name, follow)
		text := kind.Description
		switch {
		case failure != nil:
			text = fmt.Sprintf("cannot open `%s' (%s)", name, command.Reason(failure))
			if strict {
				text, err = "ERROR: "+text, command.Exit(1)
			}
		case mime && charset:
			text = kind.MIME + "; charset=" + kind.Charset
		case mime:
			text = kind.MIME
		case charset:
			text = kind.Charset
		}
		padding := width - cells.String(name)
		if name == "-" {
			name = "/dev/stdin"
		}
		if noPadding {
			padding = 0
		}
		if !brief {
			text = name + separator + strings.Repeat(" ", padding+1) + text
		}
		c.Stdout.WriteString(text + "\n")
	}
	return err
}

func fileIdentify(c *command.Call, name string, follow bool) (filetype.Type, error) {
	if name != "-" {
		info, err := files.Describe(c.FS, name, follow)
		if err != nil {
			return filetype.Type{}, err
		}
		if !info.Mode().IsRegular() {
			return fileSpecial(c.FS, name, info), nil
		}
	}
	in, err := c.Open(name)
	if err != nil {
		return filetype.Type{}, err
	}
	defer in.Close()
	var data bytes.Buffer
	_, err = files.Stream(&data, io.LimitReader(in, filetype.SampleSize))
	return filetype.Identify(data.Bytes()), err
}

func fileSpecial(fsys command.FS, name string, info fs.FileInfo) filetype.Type {
	kind := strings.IndexByte("dlpscb", files.TypeLetter(info.Mode()))
	description := [...]string{"directory", "symbolic link to ", "fifo (named pipe)", "socket", "character special", "block special"}[kind]
	if files.IsLink(info) {
		target, _ := fsys.Readlink(name)
		description += target
		if _, err := fsys.Stat(name); err != nil {
			description = "broken " + description
		}
	} else if info.Mode()&fs.ModeSticky != 0 {
		description = "sticky, " + description
	}
	mime := [...]string{"directory", "symlink", "fifo", "socket", "chardevice", "blockdevice"}[kind]
	return filetype.Type{Description: description, MIME: "inode/" + mime, Charset: "binary"}
}
