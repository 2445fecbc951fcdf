package sqlite

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

func (s *session) databases() ([][]string, error) {
	return s.query("select name, file from pragma_database_list")
}

func (s *session) listDatabases([]string) error {
	databases, err := s.databases()
	for _, db := range databases {
		access := "r/w"
		if readOnly, _ := s.db.ReadOnly(db[0]); readOnly {
			access = "r/o"
		}
		fmt.Fprintf(s.out, "%s: %s %s\n", db[0], cmp.Or(db[1], `""`), access)
	}
	return err
}

// objects returns the type, name, SQL and "DB." of what all databases hold. That is "" for main.
func (s *session) objects(condition string, args ...string) (all [][]string, err error) {
	databases, err := s.databases()
	for _, db := range databases {
		rows, err := s.query("select type, name, sql, '' from "+quoted(db[0])+".sqlite_schema where "+condition+" order by rowid", args...)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if db[0] != "main" {
				row[3] = db[0] + "."
			}
		}
		all = append(all, rows...)
	}
	return all, err
}

const notSystem = `name not like 'sqlite\_%' escape '\'`

func (s *session) listNames(types, pattern string) error {
	objects, err := s.objects("type in ("+types+") and name like ? and "+notSystem, pattern)
	var names []string
	for _, object := range objects {
		names = append(names, object[3]+object[1])
	}
	slices.Sort(names)
	printColumns(s.out, names)
	return err
}

func (s *session) schema(args []string, withColumns bool) error {
	var indent, noSystem bool
	args, err := parseOptions(args, map[string]any{"indent": &indent, "nosys": &noSystem})
	if err != nil {
		return err
	}
	pattern, condition := "%", `lower(tbl_name) like ? escape '\'`
	if len(args) > 0 {
		pattern = strings.ToLower(strings.TrimPrefix(args[0], "main."))
	}
	if strings.ContainsAny(pattern, "*?[") {
		condition = "lower(tbl_name) glob ?"
	}
	if noSystem {
		condition += " and " + notSystem
	}
	objects, err := s.objects("sql not null and "+condition, pattern)
	for _, object := range objects {
		kind, name, sql, db := object[0], object[1], object[2], object[3]
		if before, after, found := strings.Cut(sql, strings.ToUpper(kind)+" "); found {
			sql = before + strings.ToUpper(kind) + " " + db + after
		}
		if indent && (kind == "table" || kind == "index") {
			sql = indented(sql)
		}
		if withColumns && (kind == "view" || strings.HasPrefix(sql, "CREATE VIRTUAL")) {
			sql += "\n/* " + db + identifier(name) + "(" + strings.Join(s.columns(db, name), ",") + ") */"
		}
		s.printStatement(sql)
	}
	return err
}

func (s *session) fullSchema(args []string) error {
	if err := s.schema(append(args, "--nosys"), false); err != nil {
		return err
	}
	tables, err := s.query("select name from sqlite_schema where name glob 'sqlite_stat[14]'")
	if len(tables) == 0 {
		s.out.WriteString("/* No STAT tables available */\n")
		return err
	}
	s.out.WriteString("ANALYZE sqlite_schema;\n")
	for _, table := range tables {
		err = cmp.Or(err, s.dumpRows(table[0], false))
	}
	s.out.WriteString("ANALYZE sqlite_schema;\n")
	return err
}

// columns returns the names, as SQL writes them, of a table's columns that can be given values.
func (s *session) columns(db, table string) (names []string) {
	rows, _ := s.query("pragma " + db + "table_info(" + quoted(table) + ")") // a broken view has none
	for _, row := range rows {
		names = append(names, identifier(row[1]))
	}
	return names
}

func (s *session) printStatement(sql string) {
	var text statementText
	text.add(sql[strings.LastIndexByte(sql, '\n')+1:] + ";")
	if text.last[1] != ";" && text.closer == "" { // it ends in a comment
		sql += "\n"
	}
	s.out.WriteString(sql + ";\n")
}

// indented puts each column of a long CREATE statement on a line of its own.
func indented(sql string) string {
	const short = 79
	var tokens []string
	for _, token := range regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|\[[^]]*]|--[^\n]*\n|\s+|.`).FindAllString(sql, -1) {
		if strings.TrimSpace(token) == "" {
			token = " "
		}
		if last := len(tokens) - 1; last >= 0 && tokens[last] == " " && (token == "(" || token == ")") {
			tokens = tokens[:last]
		} else if last >= 0 && tokens[last] == "(" && token == " " {
			continue
		}
		tokens = append(tokens, token)
	}
	if plain := strings.Join(tokens, ""); len(plain) < short {
		return plain
	}
	depth := 0
	for i, token := range tokens {
		depth += strings.Count("(", token) - strings.Count(")", token)
		switch {
		case depth == 1 && (token == "(" || token == ","):
			tokens[i] += "\n  "
		case depth == 0 && token == ")":
			tokens[i] = "\n)"
		case token == " " && strings.HasSuffix(tokens[i-1], "\n  "):
			tokens[i] = ""
		}
	}
	return strings.Join(tokens, "")
}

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
