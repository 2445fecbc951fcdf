package jq

import (
	"math"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/internal/text/dates"
)

var timeNatives = map[string]native{
	"now/0":    plain(func(value) (value, error) { return float64(time.Now().UnixMicro()) / 1e6, nil }),
	"mktime/0": plain(mktime),
	"gmtime/0": plain(func(v value) (value, error) { return breakDown("gmtime", v, greenwich) }),
	"localtime/0": fixed(&node{one: func(e *env, v value) (value, error) {
		return breakDown("localtime", v, localZone(e))
	}}),
	"strftime/1": with1(func(v, format value) (value, error) { return strftime("strftime", v, format, greenwich) }),
	"strflocaltime/1": withEnv(func(e *env, v, format value) (value, error) {
		return strftime("strflocaltime", v, format, localZone(e))
	}),
	"strptime/1": with1(strptime),
}

var greenwich = time.FixedZone("GMT", 0)

func localZone(e *env) *time.Location {
	variables, _ := environment(e, nil)
	name, _ := variables.(*object).Get("TZ").(string)
	return dates.Zone(name)
}

func fromEpoch(seconds float64, zone *time.Location) (time.Time, error) {
	const limit = 6.7e16 // where C's years overflow
	if !(math.Abs(seconds) < limit) {
		return time.Time{}, errorf("error converting number of seconds since epoch to datetime")
	}
	return time.Unix(int64(seconds), 0).In(zone), nil
}

// breakDown returns jq's form of a time: year, month from 0, day, hour, minute,
// second, day of the week and day of the year from 0.
func breakDown(name string, v value, zone *time.Location) (value, error) {
	seconds, ok := jsonval.Float(v)
	if !ok {
		return nil, errorf("%s() requires numeric inputs", name)
	}
	t, err := fromEpoch(seconds, zone)
	if err != nil {
		return nil, err
	}
	fields := fieldsOf(t).values()
	fields[fieldSecond] = float64(t.Second()) + (seconds - math.Floor(seconds))
	return jsonval.NewArray(fields...), nil
}

const (
	fieldYear = iota
	fieldMonth
	fieldDay
	fieldHour
	fieldMinute
	fieldSecond
	fieldWeekday
	fieldYearDay
	fieldCount
)

type timeFields [fieldCount]int

func fieldsOf(t time.Time) timeFields {
	return timeFields{t.Year(), int(t.Month()) - 1, t.Day(), t.Hour(), t.Minute(), t.Second(), int(t.Weekday()), t.YearDay() - 1}
}

func (f timeFields) in(zone *time.Location) time.Time {
	return time.Date(f[fieldYear], time.Month(f[fieldMonth]+1), f[fieldDay], f[fieldHour], f[fieldMinute], f[fieldSecond], 0, zone)
}

func (f timeFields) values() []value {
	values := make([]value, len(f))
	for i, field := range f {
		values[i] = jsonval.Int(field)
	}
	return values
}

func readFields(v value) (f timeFields, ok bool) {
	list, ok := v.(*array)
	f[fieldYear] = 1900
	for i := 0; ok && i < min(len(f), list.Len()); i++ {
		n, isNumber := jsonval.Float(list.At(i))
		ok = isNumber && !math.IsNaN(n)
		f[i] = int(max(math.MinInt32, min(n, math.MaxInt32)))
	}
	return f, ok
}

func mktime(v value) (value, error) {
	if jsonval.KindOf(v) != jsonval.KindArray {
		return nil, errorf("mktime requires array inputs")
	}
	fields, ok := readFields(v)
	if !ok {
		return nil, errorf("mktime requires parsed datetime inputs")
	}
	return float64(fields.in(time.UTC).Unix()), nil
}

func strftime(name string, v, format value, zone *time.Location) (_ value, err error) {
	var t time.Time
	if seconds, ok := jsonval.Float(v); ok {
		t, err = fromEpoch(seconds, zone)
	} else if fields, ok := readFields(v); ok {
		t = fields.in(zone)
	} else {
		err = errorf("%s/1 requires parsed datetime inputs", name)
	}
	if err != nil {
		return nil, err
	}
	layout, ok := format.(string)
	if !ok {
		return nil, errorf("%s/1 requires a string format", name)
	}
	return dates.Format(t, layout), nil
}
