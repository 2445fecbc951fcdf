package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/sqlite"
	"github.com/toolpipe/toolpipe/shell/command"
)

var sqlite3Command = command.Command{
	Name:    "sqlite3",
	Usage:   "[OPTION]... [DATABASE [SQL | .COMMAND]...]",
	Summary: "Run SQL on a SQLite database, or on CSV and JSON files.",
	Help: `Without SQL it reads stdin. The database :memory: leaves no file. sqlite3 :memory: .help lists the dot commands.
  sqlite3 -json :memory: '.import --csv u.csv u' 'select team, sum(spend) from u group by 1'
  sqlite3 :memory: "select value->>'id' from json_each(readfile('issues.json'))"`,
	Differences: []string{
		"It waits up to 10 seconds for a locked database; .timeout sets another time.",
		"Jobs take turns with a database in WAL mode, even to read; one that another program has open can only be read.",
		"After ATTACH or PRAGMA journal_mode=WAL, locks are kept to the end. ATTACH takes a file's name only as a literal.",
		"With -bail, the first error also ends the line that it is in.",
		".tables fails on a file that is not a database, where the real program has status 0.",
		"FTS3, FTS4, geopoly, dbstat, fsdir, zipfile and loadable extensions are missing.",
		"EXPLAIN prints in the current mode, and ~/.sqliterc is not read.",
	},
	Run: sqlite.Run,
}
