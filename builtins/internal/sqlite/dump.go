package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A dumper writes a database as SQL.
type dumper struct {
	*session
	dataOnly, noSystem, rowids bool
	writable                   bool // the dump has made the schema so
}

func (s *session) dump(args []string) error {
	d := &dumper{session: s}
	patterns, err := parseOptions(args, map[string]any{"data-only": &d.dataOnly, "nosys": &d.noSystem, "preserve-rowids": &d.rowids, "newlines": new(bool)})
	if err != nil {
		return err
	}
	if _, err := s.query("savepoint dump"); err != nil { // so that all tables are of one moment
		return err
	}
	err = d.dumpMatching(patterns)
	_, released := s.query("release dump")
	return cmp.Or(err, released)
}

func (d *dumper) dumpMatching(patterns []string) error {
	matches := []string{fmt.Sprint(len(patterns) == 0)}
	for i := range patterns { // a virtual table brings the tables that hold its data
		matches = append(matches, fmt.Sprintf(`name like ?%d escape '\' or exists (select 1 from sqlite_schema v where v.name like ?%[1]d escape '\'
			and v.sql like 'CREATE VIRTUAL%%' and substr(o.name, 1, length(v.name)+1) = v.name||'_')`, i+1))
	}
	objects, err := d.query(`select type, name, sql from sqlite_schema o where sql not null and (`+strings.Join(matches, " or ")+`)
		order by type != 'table', name = 'sqlite_sequence', type desc, rowid`, patterns...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(objects, func(object []string) bool { return strings.HasPrefix(object[2], "CREATE VIRTUAL") }) {
		d.statement("/* WARNING: Script requires that SQLITE_DBCONFIG_DEFENSIVE be disabled */\nPRAGMA foreign_keys=OFF")
	} else {
		d.statement("PRAGMA foreign_keys=OFF")
	}
	d.statement("BEGIN TRANSACTION")
	for _, object := range objects {
		if err := d.dumpObject(object[0], object[1], object[2]); err != nil {
			d.statement("ROLLBACK")
			return err
		}
	}
	if d.writable {
		d.statement("PRAGMA writable_schema=OFF")
	}
	d.statement("COMMIT")
	return nil
}

func (d *dumper) statement(sql string) {
	if !d.dataOnly {
		d.printStatement(sql)
	}
}

func (d *dumper) dumpObject(kind, name, sql string) error {
	isVirtual, isSystem := strings.HasPrefix(sql, "CREATE VIRTUAL"), strings.HasPrefix(name, "sqlite_")
	if isSystem && d.noSystem {
		return nil
	}
	if !d.writable && (isVirtual || name == "sqlite_sequence") {
		d.statement("PRAGMA writable_schema=ON")
		d.writable = true
	}
	switch {
	case kind != "table":
		d.statement(sql)
		return nil
	case isVirtual:
		d.statement(fmt.Sprintf("INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table',%s,%[1]s,0,%s)",
			sqlite3.Quote(name), sqlite3.Quote(sql)))
		return nil
	case name == "sqlite_sequence":
		d.statement("CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);\nDELETE FROM sqlite_sequence")
	case isSystem:
		d.statement("ANALYZE sqlite_schema")
	case strings.HasPrefix(sql, `CREATE TABLE "`) || strings.HasPrefix(sql, "CREATE TABLE '"):
		d.statement(strings.Replace(sql, "TABLE", "TABLE IF NOT EXISTS", 1))
	default:
		d.statement(sql)
	}
	return d.dumpRows(name, d.rowids)
}

func (s *session) dumpRows(table string, rowids bool) error {
	columns, inserts := s.columns("", table), format{mode: modes["insert"], name: "insert", table: identifier(table)}
	if rowids {
		// Only a table whose rowid is no column of its own has one to preserve.
		hidden, _ := s.query(`select 1 from pragma_table_list(?1) where not wr and (select group_concat(upper(type))
			from pragma_table_info(?1) where pk) is not 'INTEGER'`, table)
		if len(hidden) > 0 {
			columns, inserts.headers = slices.Insert(columns, 0, "rowid"), true
		}
	}
	statement, _, err := s.prepare("select " + strings.Join(columns, ",") + " from " + quoted(table))
	if err != nil {
		return err
	}
	inserts.print(s.out, statement)
	return s.finish(statement)
}
