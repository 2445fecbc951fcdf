package sqlite

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha3"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/ext/stats"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/dates"
)

// addFunctions adds what the real program has beyond the library. The functions that touch
// files are DIRECTONLY, so that a view or trigger in somebody else's database cannot call them.
func (s *session) addFunctions() error {
	return cmp.Or(fts5.Register(s.db), rtree.Register(s.db), stats.Register(s.db), s.useScriptZone(),
		s.db.CreateFunction("readfile", 1, sqlite3.DIRECTONLY, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if data, err := textio.ReadFile(s.c, args[0].Text()); err == nil {
				ctx.ResultBlob(data)
			}
		}),
		s.db.CreateFunction("writefile", 2, sqlite3.DIRECTONLY, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			data := args[1].RawBlob()
			ctx.ResultInt(len(data))
			if err := textio.Save(s.c, args[0].Text(), data); err != nil {
				ctx.ResultError(err)
			}
		}),
		s.db.CreateFunction("sha3", 1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if args[0].Type() != sqlite3.NULL {
				sum := sha3.Sum256(args[0].RawBlob())
				ctx.ResultBlob(sum[:])
			}
		}),
		s.db.CreateFunction("sha1", 1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if args[0].Type() != sqlite3.NULL {
				sum := sha1.Sum(args[0].RawBlob())
				ctx.ResultText(hex.EncodeToString(sum[:]))
			}
		}))
}

// useScriptZone makes 'localtime' and 'utc' follow the script's TZ. The library knows only the
// process's zone, so the date functions pass their work on to a second, empty database.
func (s *session) useScriptZone() (err error) {
	zone := dates.Now(s.c.Shell.LookupEnv).Location()
	if zone == time.Local {
		return nil
	}
	hasZone := regexp.MustCompile(`(?i)^now$|:.*(z|[-+]\d\d:\d\d)\s*$`)
	for _, name := range []string{"date", "time", "datetime", "julianday", "unixepoch", "strftime"} {
		err = cmp.Or(err, s.db.CreateFunction(name, -1, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			first := strings.Count(name, "strftime") // the argument that is the time
			literals, isUTC := make([]string, len(args)), len(args) > first && hasZone.MatchString(args[first].Text())
			for i, arg := range args {
				literals[i] = literal(arg.Type(), arg.Text())
				toUTC := strings.EqualFold(arg.Text(), "utc")
				if i > first && (toUTC || strings.EqualFold(arg.Text(), "localtime")) {
					literals[i] = s.zoneShift(zone, literals[first:i], toUTC, isUTC)
					isUTC = toUTC
				}
			}
			s.calculate(name, literals, func(result *sqlite3.Stmt) {
				switch result.ColumnType(0) {
				case sqlite3.INTEGER:
					ctx.ResultInt64(result.ColumnInt64(0))
				case sqlite3.FLOAT:
					ctx.ResultFloat(result.ColumnFloat(0))
				case sqlite3.TEXT:
					ctx.ResultText(result.ColumnText(0))
				}
			})
		}))
	}
	return err
}

// zoneShift returns the modifier that moves a moment from UTC to the zone, or back.
func (s *session) zoneShift(zone *time.Location, moment []string, toUTC, isUTC bool) string {
	offset := 0
	s.calculate("unixepoch", moment, func(result *sqlite3.Stmt) {
		t := time.Unix(result.ColumnInt64(0), 0).UTC()
		if !toUTC {
			_, offset = t.In(zone).Zone()
		} else if !isUTC {
			offset = int(dates.Date(t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), zone).Unix() - t.Unix())
		}
	})
	return fmt.Sprintf("'%+d seconds'", offset)
}

// calculate calls a function as SQLite has it. Only a lack of memory can fail here, which the library also meets with a panic.
func (s *session) calculate(function string, literals []string, use func(*sqlite3.Stmt)) {
	var err error
	if s.calculator == nil {
		s.calculator, err = sqlite3.Open("file::memory:?vfs=" + s.storageName)
	}
	var statement *sqlite3.Stmt
	if err == nil {
		statement, _, err = s.calculator.Prepare("select " + function + "(" + strings.Join(literals, ",") + ")")
	}
	if err != nil {
		panic(err)
	}
	defer statement.Close()
	if statement.Step() {
		use(statement)
	}
}
