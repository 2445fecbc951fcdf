// Package sqlite is the command line of sqlite3: its options, dot commands and output modes.
//
// Left to itself the library would open the host's files. Every connection here is made with the
// session's own storage, and an authorizer keeps SQL from naming another.
package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3"
	lite "github.com/ncruces/go-sqlite3/vfs"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A session is one run of sqlite3.
type session struct {
	c           *command.Call
	storage     *storage
	storageName string

	path           string
	readOnly       bool
	timeout        time.Duration
	db, calculator *sqlite3.Conn // nil until they are needed

	// Between prepare and the authorizer.
	preparing, needsHold bool
	refusal              error

	format
	out        textio.Writer
	outName    string
	redirected func() error // ends .output or .once
	once       int          // how many more commands are to end before .once does
	script     *script      // that is being read, if any
	depth      int

	bail, echo, changes, timer, plans bool
	errors, status                    int
	quit                              bool
}

var sessions atomic.Int64

// Run runs sqlite3.
func Run(c *command.Call) (err error) {
	s := &session{c: c, out: c.Stdout, timeout: 10 * time.Second,
		storage: &storage{c: c, databases: map[string]*database{}}, storageName: "script" + strconv.FormatInt(sessions.Add(1), 10)}
	s.setMode("list")
	first, operands, err := s.parseOptions()
	if err != nil {
		return err
	}
	lite.Register(s.storageName, s.storage)
	defer lite.Unregister(s.storageName)
	defer func() { // also when a failed write to stdout unwinds the command
		failure := recover()
		err = cmp.Or(err, s.disconnect(), s.calculator.Close())
		if exhausted, ok := failure.(error); ok {
			err = fmt.Errorf("%s; a query may take %d MB, or less if the script's own limit is lower", message(exhausted), maxMemory>>20)
		} else if failure != nil {
			panic(failure)
		}
	}()
	s.runAll(first, operands)
	s.report("Error", s.endRedirection())
	if s.errors > 0 {
		s.status = cmp.Or(s.status, 1)
	}
	if s.status != 0 && c.Ctx.Err() == nil {
		return command.Exit(s.status)
	}
	return c.Ctx.Err()
}

func (s *session) runAll(first, operands []string) {
	s.path = ":memory:"
	if len(operands) > 0 && !s.isScript(operands[0]) {
		s.path, operands = operands[0], operands[1:]
	}
	for _, text := range first {
		if !s.stopped() {
			s.runCommand(text, s.argument(text))
		}
	}
	for i := 0; i < len(operands) && !s.stopped(); i++ {
		text, before := operands[i], s.errors
		if s.isScript(text) {
			text = ".read " + strconv.Quote(text)
		}
		s.runCommand(text, s.argument(operands[i]))
		s.quit = s.quit || s.errors > before
	}
	if len(operands) == 0 && !s.stopped() {
		s.report("Error", s.runScript(s.c.Stdin, ""))
	}
}

// isScript reports whether an operand names a file of SQL.
func (s *session) isScript(name string) bool {
	if !strings.HasSuffix(name, ".sql") && !strings.HasSuffix(name, ".txt") {
		return false
	}
	f, header := &file{s: s.storage, name: name}, make([]byte, len("SQLite format 3"))
	defer f.Close()
	n, _ := f.ReadAt(header, 0)
	return n > 0 && string(header) != "SQLite format 3"
}

// argument says where on the command line a text stands.
func (s *session) argument(text string) string {
	n, suffix := slices.Index(s.c.Args, text)+1, "th"
	if n%10 >= 1 && n%10 <= 3 && n/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[n%10-1]
	}
	return fmt.Sprintf("in %d%s command line argument", n, suffix)
}

func (s *session) stopped() bool { return s.quit || s.bail && s.errors > 0 || s.c.Ctx.Err() != nil }

// parseOptions returns the commands that options give, and the operands.
func (s *session) parseOptions() (first, operands []string, err error) {
	f := s.c.Flags()
	for _, name := range strings.Fields("ascii box column csv html json line list markdown quote table tabs") {
		f.On("--"+name, "print in this mode", func() { s.setMode(name) })
	}
	f.On("--header, --headers", "print the names of the columns", func() { s.setHeaders(true) })
	f.On("--noheader", "do not", func() { s.setHeaders(false) })
	f.String(&s.columnSeparator, "--separator=TEXT", "what separates columns")
	f.String(&s.rowSeparator, "--newline=TEXT", "what ends rows")
	f.String(&s.null, "--nullvalue=TEXT", "what stands for NULL")
	f.Func("--escape=HOW", "show control characters as ascii (^A) or symbol, or leave them (off)", s.setEscape)
	f.List(&first, "--cmd=COMMAND", "run COMMAND first")
	f.Each("--init=FILE", "run FILE first", func(name string) { first = slices.Insert(first, 0, ".read "+strconv.Quote(name)) })
	f.Bool(&s.bail, "--bail", "stop at the first error in stdin too")
	f.Bool(&s.echo, "--echo", "print each command before it is run")
	f.Bool(&s.readOnly, "--readonly", "change nothing in DATABASE")
	mustExist := false
	f.Bool(&mustExist, "--ifexists", "fail if DATABASE does not exist")
	f.On("--version", "print SQLite's version", func() {
		first = []string{".mode list", "select sqlite_version()||' '||sqlite_source_id()||' (64-bit)'", ".quit"}
	})
	f.Accept("--batch, --noinit", "there is no prompt, and no ~/.sqliterc is read")
	f.Refuse("--A, --zip, --append, --deserialize", "use a plain database file, and zip or tar for archives")
	f.Refuse("--interactive, --safe, --nonce, --nofollow, --vfs, --stats, --mmap, --screenwidth", "leave it out")
	s.c.Args = doubleDashes(s.c.Args)
	f.IsOperand = func(arg string) bool { return strings.ContainsAny(arg, " \n") } // SQL that starts with a comment
	operands, err = f.Parse()
	if err == nil && mustExist && len(operands) > 0 {
		_, err = s.c.FS.Stat(operands[0])
	}
	return first, operands, err
}

// doubleDashes spells options as the flag parser knows them: sqlite3 takes -csv for --csv.
func doubleDashes(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		if len(args[i]) > 1 && args[i][0] == '-' && args[i][1] != '-' {
			args[i] = "-" + args[i]
		}
		if slices.Contains([]string{"--separator", "--newline", "--nullvalue", "--cmd", "--init"}, args[i]) {
			i++
		}
	}
	return args
}

// report prints an error, if there is one.
func (s *session) report(heading string, err error) {
	if err == nil {
		return
	}
	s.errors++
	if s.c.Ctx.Err() != nil {
		return
	}
	text := message(err)
	if strings.Contains(text, " is not supported; ") {
		s.c.Shell.Note("sqlite3: " + text)
	}
	fmt.Fprintf(s.c.Stderr, "%s: %s\n", heading, text)
}

// pointAt shows the place in sql of an error that has one.
func (s *session) pointAt(sql string, err error) {
	located, ok := errors.AsType[*sqlite3.Error](err)
	if !ok || located.SQL() == "" || len(located.SQL()) > len(sql) {
		return
	}
	const mostBefore, arrowBefore = 50, "error here ---"
	at := len(sql) - len(located.SQL())
	sql, at = sql[max(at-mostBefore, 0):], min(at, mostBefore)
	arrow := strings.Repeat(" ", at) + "^--- error here"
	if at >= mostBefore/2 {
		arrow = strings.Repeat(" ", at-len(arrowBefore)) + arrowBefore + "^"
	}
	fmt.Fprintf(s.c.Stderr, "  %s\n  %s\n", strings.NewReplacer("\n", " ", "\t", " ").Replace(fmt.Sprintf("%.78s", sql)), arrow)
}

// runCommand runs a dot command or SQL. where is for its errors.
func (s *session) runCommand(text, where string) {
	if s.echo {
		s.out.WriteString(text + "\n")
	}
	if strings.HasPrefix(text, ".") {
		s.report("Error "+where, s.runDotCommand(text))
	} else {
		s.runSQL(text, where)
	}
	s.once--
	if s.once == 0 {
		s.report("Error "+where, s.endRedirection())
	}
}

func (s *session) runSQL(sql, where string) {
	started := time.Now()
	for sql != "" && !s.stopped() {
		statement, rest, err := s.prepare(sql)
		if err != nil || statement == nil {
			s.report("Parse error "+where, err)
			s.pointAt(sql, err)
			break
		}
		err = s.runStatement(statement, sql[:len(sql)-len(rest)])
		s.report("Error "+where, cmp.Or(s.finish(statement), err))
		sql = strings.TrimSpace(rest)
	}
	if s.changes && s.db != nil {
		fmt.Fprintf(s.out, "changes: %d   total_changes: %d\n", s.db.Changes(), s.db.TotalChanges())
	}
	if s.timer {
		fmt.Fprintf(s.out, "Run Time: real %.6f\n", time.Since(started).Seconds())
	}
}

func (s *session) runStatement(statement *sqlite3.Stmt, sql string) error {
	if statement.ColumnCount() == 4 && statement.ColumnName(2) == "notused" && strings.Contains(strings.ToLower(sql), "explain") {
		return s.printPlan(sql)
	}
	if s.plans {
		_ = s.printPlan("explain query plan " + sql) // some statements have none
	}
	if err := s.bind(statement); err != nil {
		return err
	}
	s.print(s.out, statement)
	return nil
}

// bind gives a statement's parameters the values that .parameter has stored.
func (s *session) bind(statement *sqlite3.Stmt) (err error) {
	if statement.BindCount() == 0 {
		return nil
	}
	lookup, _, missing := s.prepare("select value from temp.sqlite_parameters where key = ?")
	if missing != nil {
		return nil
	}
	for i := 1; i <= statement.BindCount() && err == nil; i++ {
		err = cmp.Or(lookup.Reset(), lookup.BindText(1, cmp.Or(statement.BindName(i), "?"+strconv.Itoa(i))))
		if lookup.Step() {
			err = statement.BindValue(i, lookup.ColumnValue(0))
		}
	}
	return cmp.Or(err, lookup.Close())
}

func (s *session) printPlan(sql string) error {
	steps, err := s.query(sql)
	var branch func(parent, indent string)
	branch = func(parent, indent string) {
		children := slices.DeleteFunc(slices.Clone(steps), func(step []string) bool { return step[1] != parent })
		for i, step := range children {
			joint, below := "|--", "|  "
			if i == len(children)-1 {
				joint, below = "`--", "   "
			}
			s.out.WriteString(indent + joint + step[3] + "\n")
			branch(step[0], indent+below)
		}
	}
	if len(steps) > 0 {
		s.out.WriteString("QUERY PLAN\n")
		branch("0", "")
	}
	return err
}
