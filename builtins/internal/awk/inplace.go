package awk

import (
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// beginEdit sends what is printed to a new file, which then takes the place of the one being read.
func (in *interp) beginEdit(name string) {
	if !in.global("inplace::enable").toBool() {
		return
	}
	info, err := in.call.FS.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		in.call.Warnf("warning: `%s' is not a regular file, so it is not edited in place", name)
		return
	}
	file, err := files.Draft(in.call, name, vfs.ReplaceName, info.Mode().Perm())
	if err != nil {
		in.fatalf("cannot edit `%s' in place: %s", name, command.Reason(err))
	}
	in.draft, in.output = file, &writer{name: name, to: file, limit: fileBuffer}
}

func (in *interp) finishEdit() {
	if in.draft == nil {
		return
	}
	name := in.output.name
	in.flush(in.output)
	suffix := in.toText(in.global("inplace::suffix").value)
	if suffix == "" {
		suffix = in.toText(in.global("INPLACE_SUFFIX").value)
	}
	if suffix != "" {
		in.checkWrite(in.output, files.KeepAs(in.call.FS, name, name+suffix))
	}
	in.checkWrite(in.output, files.Finish(in.call, in.draft, nil))
	in.draft, in.output = nil, in.stdout
}
