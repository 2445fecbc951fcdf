package yq

import (
	"math"
	"time"

	"github.com/mikefarah/yq/v4/pkg/yqlib"
)

// preferences are the settings that yqlib keeps in globals.
type preferences struct {
	yaml        yqlib.YamlPreferences
	kyaml       yqlib.KYamlPreferences
	json        yqlib.JsonPreferences
	xml         yqlib.XmlPreferences
	csv, tsv    yqlib.CsvPreferences
	properties  yqlib.PropertiesPreferences
	shell       yqlib.ShellVariablesPreferences
	ini         yqlib.INIPreferences
	lua         yqlib.LuaPreferences
	security    yqlib.SecurityPreferences
	interpolate bool
	parser      yqlib.ExpressionParserInterface
	now         func() time.Time
}

func defaultPreferences() preferences {
	p := preferences{
		yaml: yqlib.NewDefaultYamlPreferences(), kyaml: yqlib.NewDefaultKYamlPreferences(),
		json: yqlib.NewDefaultJsonPreferences(), xml: yqlib.NewDefaultXmlPreferences(),
		csv: yqlib.NewDefaultCsvPreferences(), tsv: yqlib.NewDefaultTsvPreferences(),
		properties: yqlib.NewDefaultPropertiesPreferences(), shell: yqlib.NewDefaultShellVariablesPreferences(),
		ini: yqlib.NewDefaultINIPreferences(), lua: yqlib.NewDefaultLuaPreferences(), interpolate: true,
		// The library's own operators stay off, should one ever get past ParseExpression.
		security: yqlib.SecurityPreferences{DisableEnvOps: true, DisableFileOps: true},
	}
	p.json.ColorsEnabled = false
	return p
}

func swap[T any](a, b *T) { *a, *b = *b, *a }

// swapIn exchanges the preferences with yqlib's, so a second call undoes it.
func (p *preferences) swapIn() {
	swap(&p.yaml, &yqlib.ConfiguredYamlPreferences)
	swap(&p.kyaml, &yqlib.ConfiguredKYamlPreferences)
	swap(&p.json, &yqlib.ConfiguredJSONPreferences)
	swap(&p.xml, &yqlib.ConfiguredXMLPreferences)
	swap(&p.csv, &yqlib.ConfiguredCsvPreferences)
	swap(&p.tsv, &yqlib.ConfiguredTsvPreferences)
	swap(&p.properties, &yqlib.ConfiguredPropertiesPreferences)
	swap(&p.shell, &yqlib.ConfiguredShellVariablesPreferences)
	swap(&p.ini, &yqlib.ConfiguredINIPreferences)
	swap(&p.lua, &yqlib.ConfiguredLuaPreferences)
	swap(&p.security, &yqlib.ConfiguredSecurityPreferences)
	swap(&p.interpolate, &yqlib.StringInterpolationEnabled)
	swap(&p.parser, &yqlib.ExpressionParser)
	swap(&p.now, &yqlib.Now)
}

// turn is full while one job's preferences are in yqlib. Only that job may call the library.
var turn = make(chan struct{}, 1)

func (j *job) takeTurn() error {
	select {
	case turn <- struct{}{}:
	case <-j.c.Ctx.Done():
		return j.c.Ctx.Err()
	}
	yqlib.GetLogger().SetLevel(math.MaxInt) // it writes to the process's stderr
	yqlib.InitExpressionParser()
	j.libraryParser, j.hasTurn = yqlib.ExpressionParser, true
	j.swapIn()
	return nil
}

func (j *job) endTurn() {
	if j.hasTurn {
		j.swapIn()
		j.hasTurn = false
		<-turn
	}
}

// outsideTurn does I/O, which may wait for another yq. If the job is killed meanwhile it
// unwinds the library, which must not go on without the turn.
func (j *job) outsideTurn(do func() error) error {
	j.endTurn()
	err := do()
	if killed := j.takeTurn(); killed != nil {
		panic(killed)
	}
	return err
}
