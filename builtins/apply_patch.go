package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/edit"
	"github.com/toolpipe/toolpipe/shell/command"
)

var applyPatchCommand = command.Command{
	Name:    "apply_patch",
	Usage:   "[PATCH]",
	Summary: "Add, change, move and delete files by a *** Begin Patch text: all of them, or none.",
	Help: `Without PATCH it reads stdin. Use patch for the output of diff.
  *** Begin Patch
  *** Update File: app.py
  *** Move to: main.py
  @@ def start():
       port = 80
  -    debug = True
  +    debug = False
  *** Add File: NOTES
  +text
  *** Delete File: old.py
  *** End Patch
The text after @@ is a line above the change, or its start, however it is indented.
*** End of File ties a change to the end. Kept and removed lines must match the file,
indentation included. Only if none do, white space at their ends may differ, and then
plain quotes, dashes and spaces may stand for typographic ones.`,
	Differences: []string{
		"A change that fits in several places, with no @@ text to choose one, is refused.",
		"A change whose lines are indented otherwise than the file's is refused.",
		"Add File and Move to never overwrite a file; delete it earlier in the patch.",
	},
	Run: edit.ApplyPatch,
}
