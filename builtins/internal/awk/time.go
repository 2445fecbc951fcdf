package awk

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/dates"
)

const defaultTimeFormat = "%a %b %e %H:%M:%S %Z %Y"

var gmt = time.FixedZone("GMT", 0)

// numberOrNow compiles an argument that is the time of the call if it is left out.
func (c *compiler) numberOrNow(n *node) func() float64 {
	if n == nil {
		return func() float64 { return float64(time.Now().Unix()) }
	}
	return c.number(n)
}

// zone compiles the optional argument that asks for UTC.
func (c *compiler) zone(n *node) func() *time.Location {
	in, utc := c.interp, optional(n, c.test, false)
	return func() *time.Location {
		if utc() {
			return gmt
		}
		tz, _ := in.lookupEnv("TZ")
		return dates.Zone(tz)
	}
}

func (c *compiler) strftime(n *node) expr {
	layout, zone := optional(n.arg(0), c.text, defaultTimeFormat), c.zone(n.arg(2))
	seconds := c.numberOrNow(n.arg(1))
	return textual(func() string {
		format, at := layout(), seconds()
		if !(math.Abs(at) < 1<<55) {
			return ""
		}
		return dates.Format(time.Unix(int64(at), 0).In(zone()), format)
	})
}

func (c *compiler) mktime(n *node) expr {
	spec, zone := c.text(n.args[0]), c.zone(n.arg(1))
	return numeric(func() float64 {
		const daylight = 6 // the only part that may be left out
		parts := [...]int{daylight: -1}
		rest := spec()
		for i := range parts {
			rest = skipSpace(rest)
			after := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(rest, "+"), "-"), "0123456789")
			part, err := strconv.ParseInt(rest[:len(rest)-len(after)], 10, 32)
			if err == nil {
				parts[i], rest = int(part), after
			} else if i < daylight {
				return -1
			}
		}
		t := dates.Date(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], zone())
		if parts[daylight] >= 0 {
			t = withDaylight(t, parts[daylight] > 0)
		}
		return float64(t.Unix())
	})
}

// withDaylight reads t's clock as daylight or standard time, whichever was in force.
func withDaylight(t time.Time, daylight bool) time.Time {
	switch {
	case daylight == t.IsDST() || t.Location() == gmt:
		return t
	case daylight:
		return t.Add(-time.Hour)
	}
	return t.Add(time.Hour)
}
