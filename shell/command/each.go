package command

// Two names that [Tools] may have, for a command that calls one tool many times. Each
// is followed by the tool's own command line.
const (
	// ToolKind calls nothing. It prints one of the kinds below, or nothing for a
	// command that is not a tool.
	ToolKind = "each:kind"

	// ToolValue makes the call, and prints its result as one JSON value.
	ToolValue = "each:value"

	// Patiently may follow ToolValue, with how often to repeat a call that fails, and how long each try may take.
	Patiently = "each:patiently"
)

// What [ToolKind] prints.
const (
	KindRead    = "read"
	KindWrite   = "write"
	KindDepends = "depends" // only for a tool's name alone: ask again with the arguments
)
