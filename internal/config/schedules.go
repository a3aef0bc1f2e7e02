package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"sezwho/internal/model"
	"sezwho/internal/timetable"
)

// Schedule starts an agent at set times.
type Schedule struct {
	Wake
	Times timetable.Timetable
	// A slot that has not fired within Grace is missed. Unless Skip is set, one run then makes up for all that were.
	Grace model.Duration
	Skip  bool
}

// Heartbeat is an address that expects to hear from sezwho.
type Heartbeat struct {
	// URL has each $VAR yet to be expanded.
	URL   string
	Every model.Duration
}

func (d *decoder) schedules(v value, c *Config) map[model.ScheduleName]Schedule {
	all := map[model.ScheduleName]Schedule{}
	d.eachNamed(v, `{nightly: {cron: "0 3 * * *", prompt: Review the open issues}}`, func(name string, v value) {
		if !isIdentifier(name) {
			d.reject(v, "not a name: use letters, digits, - and _")
		}
		all[model.ScheduleName(name)] = d.schedule(v, c)
	})
	return all
}

func (d *decoder) schedule(v value, c *Config) Schedule {
	s, zone, before := Schedule{Grace: model.Duration(15 * time.Minute)}, time.Local, len(d.faults)
	var line value
	var every model.Duration
	if !d.fields(v, `{cron: "0 3 * * *", prompt: Review the open issues}`, append(d.wakeKeys(&s.Wake),
		key{"cron", later(&line)},
		key{"every", into(&every, d.duration)},
		key{"time_zone", func(v value) { zone = d.timeZone(v) }},
		key{"grace", into(&s.Grace, d.duration)},
		key{"missed", func(v value) { s.Skip = d.skips(v) }},
	)) && len(d.faults) > before {
		return s
	}
	switch {
	case (line.node == nil) == (every == 0):
		d.reject(v, `write either cron, such as "0 3 * * *", or every, such as 10m`)
	case line.node != nil:
		text, ok := d.scalar(line, `a cron line such as "0 3 * * *"`)
		var err error
		if s.Times, err = timetable.Cron(text, zone); err != nil && ok {
			d.reject(line, fmt.Sprintf(`%v: write minute, hour, day, month and weekday, such as "0 3 * * *"`, err))
		}
	case time.Duration(every) < time.Minute:
		d.reject(v, "every is under a minute: write 1m or more")
	default:
		s.Times = timetable.Interval(time.Duration(every), zone)
	}
	d.checkWake(v, c, &s.Wake)
	return s
}

func (d *decoder) timeZone(v value) *time.Location {
	name := d.word(v)
	if strings.EqualFold(name, "utc") {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		d.reject(v, fmt.Sprintf("%q is no time zone: write its name with its capitals, such as Europe/Berlin or UTC", name))
		return time.UTC
	}
	return zone
}

func (d *decoder) skips(v value) bool {
	text, ok := d.scalar(v, "catch_up or skip")
	if ok && fold(text) != "skip" && fold(text) != "catchup" {
		d.reject(v, fmt.Sprintf("found %q: write catch_up or skip", text))
	}
	return fold(text) == "skip"
}

// heartbeat reads an address, or a mapping.
func (d *decoder) heartbeat(v value) Heartbeat {
	h := Heartbeat{Every: model.Duration(5 * time.Minute)}
	if _, mapping := v.node.(*ast.MappingNode); mapping {
		d.fields(v, "{url: $HEARTBEAT_URL, every: 5m}", []key{{"url", into(&h.URL, d.word)}, {"every", into(&h.Every, d.duration)}})
	} else {
		h.URL = d.word(v)
	}
	if !strings.HasPrefix(h.URL, "$") && !strings.HasPrefix(h.URL, "http://") && !strings.HasPrefix(h.URL, "https://") {
		d.reject(v, "write an address that starts with https://, or a $VARIABLE that holds one")
	}
	return h
}
