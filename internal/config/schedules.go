package config

import "sezwho/internal/model"

// Schedule starts an agent at set times.
type Schedule struct {
	Wake
	Cron string
}

func (d *decoder) schedules(v value, c *Config) map[model.ScheduleName]Schedule {
	all := map[model.ScheduleName]Schedule{}
	d.eachNamed(v, "{nightly: {cron: 0 3 * * *, prompt: Review the open issues}}", func(name string, v value) {
		var s Schedule
		d.fields(v, "{cron: 0 3 * * *, prompt: Review the open issues}", append(d.wakeKeys(&s.Wake), key{"cron", into(&s.Cron, d.command)}))
		d.checkWake(v, c, &s.Wake)
		all[model.ScheduleName(name)] = s
	})
	return all
}
