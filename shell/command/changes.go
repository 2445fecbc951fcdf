package command

// Changes is a name that [Tools] have where a folder is mounted as an overlay, and that does the work of
// the command changes. It is followed by patch, stat, name-status, revert or apply, and then by absolute paths.
const Changes = "changes:run"
