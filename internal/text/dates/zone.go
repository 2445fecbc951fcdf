// Package dates reads and writes dates as GNU date does.
package dates

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // commands cannot rely on the host's files
)

var namedZones sync.Map

// Zone returns the zone that a value of TZ means: a name such as Asia/Tokyo, or
// a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3. Anything else is UTC, as in C.
func Zone(tz string) *time.Location {
	tz = strings.TrimPrefix(strings.TrimPrefix(tz, ":"), "/usr/share/zoneinfo/")
	if tz == "" || tz == "UTC" {
		return time.UTC
	}
	if known, ok := namedZones.Load(tz); ok {
		return known.(*time.Location)
	}
	if tz != "Local" {
		if named, err := time.LoadLocation(tz); err == nil {
			namedZones.Store(tz, named)
			return named
		}
	}
	return ruleZone(tz)
}

// Now returns the present time in the zone that the environment's TZ names.
func Now(lookupEnv func(name string) (string, bool)) time.Time {
	tz, _ := lookupEnv("TZ")
	return time.Now().In(Zone(tz))
}

// Date is time.Date, except that a time that the clocks skip moves forward, as in C.
func Date(year, month, day, hour, minute, second int, zone *time.Location) time.Time {
	t := time.Date(year, time.Month(month), day, hour, minute, second, 0, zone)
	_, offset := t.Zone()
	wanted := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	return t.Add(max(wanted.Sub(t)-time.Duration(offset)*time.Second, 0))
}

// ruleZone wraps a POSIX rule as the footer of an otherwise empty zone file,
// which is the only way in which package time takes one.
func ruleZone(rule string) *time.Location {
	name := rule[:min(len(rule)-len(strings.TrimLeftFunc(rule, isLetter)), 100)]
	if len(name) < 3 {
		name = ""
	}
	const zoneRecordSize = 6
	block := append([]byte("TZif2"), make([]byte, 15+4*4)...)
	block = append(block, 0, 0, 0, 1, 0, 0, 0, byte(len(name)+1))
	block = append(block, make([]byte, zoneRecordSize)...)
	block = append(block, name+"\x00"...)
	zone, err := time.LoadLocationFromTZData(rule, []byte(string(block)+string(block)+"\n"+rule+"\n"))
	if err != nil {
		return time.UTC
	}
	return zone
}
