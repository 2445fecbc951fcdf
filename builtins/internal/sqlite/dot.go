package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/shell/command"
)

type dotCommand struct {
	usage       string // its first word is the name
	least, most int    // arguments
	run         func(args []string) error
}

const many = 1 << 30

// dotCommands are in the order in which a shortened name is tried.
func (s *session) dotCommands() []dotCommand {
	set := func(p *bool) func([]string) error {
		return func(args []string) (err error) { *p, err = onOrOff(args[0]); return err }
	}
	return []dotCommand{
		{"backup ?DB? FILE", 1, 2, func(args []string) error { return s.copyDatabase(args, false) }},
		{"bail on|off", 1, 1, set(&s.bail)},
		{"changes on|off", 1, 1, set(&s.changes)},
		{"clone FILE", 1, 1, func(args []string) error { _, err := s.query("vacuum into ?", args[0]); return err }},
		{"crlf on|off", 1, 1, s.setLineEnds},
		{"databases", 0, 0, s.listDatabases},
		{"dump ?--data-only? ?--nosys? ?--preserve-rowids? ?PATTERN?...", 0, many, s.dump},
		{"echo on|off", 1, 1, set(&s.echo)},
		{"eqp on|off", 1, 1, set(&s.plans)},
		{"exit ?STATUS?", 0, 1, s.exit},
		{"fullschema ?--indent?", 0, 1, s.fullSchema},
		{"headers on|off", 1, 1, func(args []string) error { s.headersSet = true; return set(&s.headers)(args) }},
		{"help", 0, many, s.help},
		{"import ?--csv|--ascii? ?--skip N? ?--colsep C? ?--rowsep C? ?--schema S? ?-v? FILE TABLE", 2, many, s.importFile},
		{"indexes ?PATTERN?", 0, 1, func(args []string) error { return s.listNames("'index'", "%"+cmdline.Operand(args, 0, "")+"%") }},
		{"indices ?PATTERN?", 0, 1, func(args []string) error { return s.listNames("'index'", "%"+cmdline.Operand(args, 0, "")+"%") }},
		{"mode ?" + strings.Join(slices.Sorted(maps.Keys(modes)), "|") + "? ?TABLE? ?OPTION?...", 0, many, s.changeMode},
		{"nullvalue TEXT", 1, 1, func(args []string) error { s.null = args[0]; return nil }},
		{"output ?--bom? ?FILE?", 0, many, s.redirect},
		{"once ?--bom? FILE", 1, many, func(args []string) error { s.once = 2; return s.redirect(args) }},
		{"open ?--new? ?--readonly? ?FILE?", 0, 3, s.open},
		{"print TEXT...", 0, many, func(args []string) error { s.out.WriteString(strings.Join(args, " ") + "\n"); return nil }},
		{"parameter set NAME VALUE | unset NAME | list | clear | init", 1, 3, s.parameter},
		{"quit", 0, 0, s.exit},
		{"read FILE", 1, 1, s.read},
		{"restore ?DB? FILE", 1, 2, func(args []string) error { return s.copyDatabase(args, true) }},
		{"schema ?--indent? ?--nosys? ?PATTERN?", 0, 3, func(args []string) error { return s.schema(args, true) }},
		{"save FILE", 1, 2, func(args []string) error { return s.copyDatabase(args, false) }},
		{"separator COLUMN ?ROW?", 1, 2, s.setSeparators},
		{"shell COMMAND...", 1, many, s.system},
		{"show", 0, 0, s.show},
		{"system COMMAND...", 1, many, s.system},
		{"tables ?PATTERN?", 0, 1, func(args []string) error { return s.listNames("'table','view'", cmdline.Operand(args, 0, "%")) }},
		{"timeout MILLISECONDS", 1, 1, s.setTimeout},
		{"timer on|off", 1, 1, set(&s.timer)},
		{"width N...", 0, many, s.setWidths},
	}
}

func (s *session) runDotCommand(line string) error {
	words := splitWords(line[1:])
	if len(words) == 0 {
		return nil
	}
	for _, dot := range s.dotCommands() {
		if name, _, _ := strings.Cut(dot.usage, " "); !strings.HasPrefix(name, words[0]) {
			continue
		}
		if args := words[1:]; len(args) >= dot.least && len(args) <= dot.most {
			return dot.run(args)
		}
		if strings.HasSuffix(strings.TrimSpace(line), ";") {
			return errors.New("usage: ." + dot.usage + "; a ; at the end is dropped unless it is in quotes")
		}
		return errors.New("usage: ." + dot.usage)
	}
	return command.Unsupported("."+words[0], ".help lists the dot commands")
}

// splitWords splits a dot command. Only double quotes know backslashes, and a semicolon after a word is dropped.
func splitWords(line string) (words []string) {
	line = strings.TrimSuffix(strings.TrimSpace(line), ";")
	for ; line != ""; line = strings.TrimSpace(line) {
		var word string
		switch line[0] {
		case '\'':
			word, line, _ = strings.Cut(line[1:], "'")
		case '"':
			word, line = cutEscaped(line[1:])
		default:
			word = strings.Fields(line)[0]
			line = line[len(word):]
		}
		words = append(words, word)
	}
	return words
}

func cutEscaped(line string) (word, rest string) {
	var text []byte
	for line != "" && line[0] != '"' {
		char, after := line[0], line[1:]
		if code, _, tail, err := strconv.UnquoteChar(line, '"'); char == '\\' && err == nil && code <= 0xff {
			char, after = byte(code), tail
		} else if char == '\\' && after != "" {
			char, after = after[0], after[1:]
		}
		text, line = append(text, char), after
	}
	return string(text), strings.TrimPrefix(line, `"`)
}

// parseOptions applies a dot command's options, each named without dashes, and returns its other arguments.
func parseOptions(args []string, options map[string]any) (rest []string, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		if len(args[i]) < 2 || args[i][0] != '-' {
			rest = append(rest, args[i])
			continue
		}
		switch target := options[strings.TrimLeft(args[i], "-")].(type) {
		case *bool:
			*target = true
		case func(string) error:
			if i+1 == len(args) {
				return nil, fmt.Errorf("%s needs a value", args[i])
			}
			i++
			err = target(args[i])
		default:
			err = command.Unsupported("the option "+args[i], "use one of --"+strings.Join(slices.Sorted(maps.Keys(options)), ", --"))
		}
	}
	return rest, err
}

func setText(p *string) func(string) error {
	return func(value string) error { *p = value; return nil }
}

func setNumber(p *int) func(string) error { return cmdline.Into(p, strconv.Atoi) }

func onOrOff(word string) (bool, error) {
	at := slices.Index([]string{"off", "on", "no", "yes", "0", "1", "false", "true"}, strings.ToLower(word))
	if at < 0 {
		return false, fmt.Errorf("not a boolean value: %q; use on or off", word)
	}
	return at%2 == 1, nil
}

func (s *session) help([]string) error {
	for _, dot := range s.dotCommands() {
		s.out.WriteString("." + dot.usage + "\n")
	}
	return nil
}

func (s *session) exit(args []string) error {
	s.quit = true
	return setNumber(&s.status)(cmdline.Operand(args, 0, "0"))
}

func (s *session) changeMode(args []string) error {
	if len(args) == 0 {
		s.out.WriteString(".mode " + s.name + "\n")
		return nil
	}
	if args[0] != "" && args[0][0] != '-' {
		name, err := cmdline.Choice(".mode", strings.Replace(strings.Replace(args[0], "columns", "column", 1), "lines", "line", 1), slices.Sorted(maps.Keys(modes))...)
		if args[0] == "tab" { // also the start of table
			name, err = "tabs", nil
		}
		if err != nil {
			return err
		}
		s.setMode(name)
		args = args[1:]
	}
	rest, err := parseOptions(args, s.modeOptions())
	if len(rest) > 0 && s.layout != "insert" {
		return fmt.Errorf("extra argument to .mode: %s", rest[0])
	} else if len(rest) > 0 {
		s.table = identifier(rest[0])
	}
	return err
}

func (s *session) modeOptions() map[string]any {
	headers := func(word string) error { s.setHeaders(word != "off"); return nil }
	return map[string]any{
		"colsep": setText(&s.columnSeparator), "rowsep": setText(&s.rowSeparator), "null": setText(&s.null),
		"wrap": setNumber(&s.wrap), "ww": new(bool), "escape": s.setEscape, "title": headers, "titles": headers,
		"wordwrap":  cmdline.Choose(new(string), "--wordwrap", "", "on"),
		"widths":    func(list string) error { return s.setWidths(strings.Split(list, ",")) },
		"tablename": func(name string) error { s.table = identifier(name); return nil },
		"align": func(letters string) error {
			if strings.Trim(letters, "LCRlcr") != "" {
				return errors.New("--align takes the letters L, C and R")
			}
			s.align = strings.ToUpper(letters)
			return nil
		},
		"quote": func(word string) (err error) {
			word, err = cmdline.Choice("--quote", word, "off", "on", "sql", "csv", "html", "tcl", "json")
			s.quoting = strings.Replace(" "+word, " on", " sql", 1)[1:]
			return err
		},
		"border": func(word string) error {
			on, err := onOrOff(word)
			if !on && s.layout == "table" {
				s.layout = "psql"
			} else if !on {
				return command.Unsupported("--border off in this mode", "use .mode table")
			}
			return err
		},
	}
}

func (s *session) setSeparators(args []string) error {
	s.columnSeparator, s.rowSeparator = args[0], cmdline.Operand(args, 1, s.rowSeparator)
	return nil
}

func (s *session) setLineEnds(args []string) error {
	if on, err := onOrOff(args[0]); !on {
		return err
	}
	return command.Unsupported(".crlf on", "pipe the output through unix2dos")
}

func (s *session) setWidths(args []string) (err error) {
	const widest = 30_000
	s.widths = make([]int, len(args))
	for i, arg := range args {
		err = cmp.Or(err, setNumber(&s.widths[i])(arg))
		s.widths[i] = max(min(s.widths[i], widest), -widest)
	}
	return err
}

func (s *session) setTimeout(args []string) error {
	milliseconds, err := strconv.Atoi(args[0])
	s.timeout = time.Duration(milliseconds) * time.Millisecond
	if err == nil && s.db != nil {
		return s.db.BusyTimeout(s.timeout)
	}
	return err
}

func (s *session) parameter(args []string) error {
	// The table's name is reserved.
	_, err := s.query("pragma writable_schema=on")
	if err == nil {
		err = s.db.Exec("create table if not exists temp.sqlite_parameters(key TEXT PRIMARY KEY, value) WITHOUT ROWID; pragma writable_schema=off")
	}
	var rows [][]string
	switch form := fmt.Sprint(args[0], len(args)); {
	case err != nil || form == "init1":
	case form == "clear1":
		_, err = s.query("delete from temp.sqlite_parameters")
	case form == "unset2":
		_, err = s.query("delete from temp.sqlite_parameters where key = ?", args[1])
	case form == "set3": // the value is an expression if it can be, and else text
		if _, notSQL := s.query("replace into temp.sqlite_parameters values (?, ("+args[2]+"))", args[1]); notSQL != nil {
			_, err = s.query("replace into temp.sqlite_parameters values (?, ?)", args[1:]...)
		}
	case form == "list1":
		rows, err = s.query("select format('%-*s %s', max(length(key)) over (), key, quote(value)) from temp.sqlite_parameters order by key")
	default:
		err = errors.New("usage: .parameter set NAME VALUE | unset NAME | list | clear | init")
	}
	for _, row := range rows {
		s.out.WriteString(row[0] + "\n")
	}
	return err
}

func (s *session) show([]string) error {
	word := map[bool]string{true: "on", false: "off"}
	widths := strings.TrimPrefix(strings.Trim(fmt.Sprint(s.widths), "[]")+" ", " ")
	settings := []string{"echo", word[s.echo], "eqp", word[s.plans], "explain", "auto", "headers", word[s.headers], "mode", s.name,
		"nullvalue", strconv.Quote(s.null), "output", cmp.Or(s.outName, "stdout"), "colseparator", strconv.Quote(s.columnSeparator),
		"rowseparator", strconv.Quote(s.rowSeparator), "stats", "off", "width", widths, "filename", s.path}
	for pair := range slices.Chunk(settings, 2) {
		fmt.Fprintf(s.out, "%12s: %s\n", pair[0], pair[1])
	}
	return nil
}
