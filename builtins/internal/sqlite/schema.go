package sqlite

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
