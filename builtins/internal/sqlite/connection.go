package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

const maxMemory = 1 << 30

// plainURI matches the URIs whose parameters are harmless. vfs=os, above all, would reach the host.
var plainURI = lazy.Regexp(`^file:[^?#]*(\?((mode|cache|immutable)=\w+(&|$))*)?$`)

func checkName(name string) error {
	if strings.HasPrefix(name, "file:") && !plainURI().MatchString(name) {
		return command.Unsupported("a URI with parameters other than mode, cache and immutable", "name the file itself")
	}
	return nil
}

// uri returns the name by which SQLite opens a database in the script's files.
func (s *session) uri(name string, readOnly bool) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	if !strings.HasPrefix(name, "file:") {
		name = "file:" + url.PathEscape(name)
	}
	path, parameters, _ := strings.Cut(name, "?")
	if readOnly && !strings.Contains(path, ":memory:") {
		parameters += "&mode=ro"
	}
	return path + "?vfs=" + s.storageName + "&" + parameters, nil
}

// connect opens the database, unless it is open.
func (s *session) connect() error {
	if s.db != nil {
		return nil
	}
	uri, err := s.uri(s.path, s.readOnly)
	if err != nil {
		return err
	}
	s.storage.holding, s.storage.closing = false, false
	s.db, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(s.c.Ctx, maxMemory), uri)
	if err != nil {
		s.quit = true
		return fmt.Errorf("unable to open database %q: %s", s.path, message(err))
	}
	if err := s.configure(); err != nil {
		return cmp.Or(err, s.disconnect())
	}
	return nil
}

func (s *session) configure() (err error) {
	s.db.SetInterrupt(s.c.Ctx)
	// The library is built with other defaults than the real program.
	for option, on := range map[sqlite3.DBConfig]bool{
		sqlite3.DBCONFIG_ENABLE_FKEY: false, sqlite3.DBCONFIG_DQS_DML: true, sqlite3.DBCONFIG_DQS_DDL: true,
	} {
		_, _ = s.db.Config(option, on)
	}
	for _, main := range s.storage.databases {
		if main.inWALMode() {
			err = s.hold()
		}
	}
	return cmp.Or(err, s.db.BusyTimeout(s.timeout), s.db.SetAuthorizer(s.authorize), s.addFunctions(),
		s.db.Exec("pragma cache_size=-32000")) // each page that misses the cache costs a trip to the parent
}

// hold puts SQLite in the only mode in which it can use a write-ahead log without shared memory.
func (s *session) hold() error {
	if s.storage.holding {
		return nil
	}
	s.storage.holding = true
	return s.db.Exec("pragma locking_mode=exclusive")
}

func (s *session) disconnect() error {
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db, s.storage.closing = nil, true
	for _, statement := range slices.Collect(db.Stmts()) {
		_ = statement.Close()
	}
	return db.Close()
}

// authorize sees each ATTACH, also the one within VACUUM, and notes what needs hold.
func (s *session) authorize(action sqlite3.AuthorizerActionCode, name, value, _, _ string) sqlite3.AuthorizerReturnCode {
	switch {
	case action == sqlite3.AUTH_PRAGMA && strings.EqualFold(name, "journal_mode") && strings.EqualFold(value, "wal"):
		s.needsHold = true
	case action != sqlite3.AUTH_ATTACH:
	case name == "" && s.preparing: // a name that is still to be computed, and so cannot be checked
		s.refusal = command.Unsupported("ATTACH of anything but a literal file name", "write the name, or ':memory:', in quotes")
	default:
		s.refusal = checkName(name)
		s.needsHold = s.preparing && name != ":memory:"
	}
	if s.refusal != nil {
		return sqlite3.AUTH_DENY
	}
	return sqlite3.AUTH_OK
}

// prepare compiles the first statement of sql, which is nil if there is none.
func (s *session) prepare(sql string) (statement *sqlite3.Stmt, rest string, err error) {
	if err := s.connect(); err != nil {
		return nil, "", err
	}
	s.preparing, s.needsHold, s.refusal = true, false, nil
	statement, rest, err = s.db.Prepare(sql)
	s.preparing = false
	if err == nil && s.needsHold {
		err = s.hold()
	}
	return statement, rest, cmp.Or(s.refusal, err)
}

// finish closes a statement that has been run, and returns its error.
func (s *session) finish(statement *sqlite3.Stmt) error {
	err := cmp.Or(s.refusal, statement.Err(), statement.Close())
	return cmp.Or(s.storage.verify(), err)
}

// query returns the rows of one of our own statements, as text.
func (s *session) query(sql string, args ...string) (rows [][]string, err error) {
	statement, _, err := s.prepare(sql)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		_ = statement.BindText(i+1, arg)
	}
	for statement.Step() {
		row := make([]string, statement.ColumnCount())
		for i := range row {
			row[i] = statement.ColumnText(i)
		}
		rows = append(rows, row)
	}
	return rows, s.finish(statement)
}

// message words an error as the real program does.
func message(err error) string {
	text := strings.TrimPrefix(command.Describe(err), "sqlite3: ")
	if _, cause, found := strings.Cut(text, ": "); found && (errors.Is(err, sqlite3.ERROR) || errors.Is(err, sqlite3.CONSTRAINT)) {
		return cause
	}
	return text
}
