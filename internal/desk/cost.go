package desk

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sezwho/internal/model"
)

// Spending sums some runs. A figure that none of them reported is null.
type Spending struct {
	// Key is the day, task, agent or model that the runs share.
	Key   string `json:"key,omitempty"`
	Title string `json:"title,omitempty"`
	Runs  int    `json:"runs"`
	// CostUSD leaves out the runs that Unknown counts.
	CostUSD *float64 `json:"cost_usd"`
	Unknown int      `json:"unknown"`
	Tokens  *int64   `json:"tokens"`
	Turns   *int     `json:"turns"`
	Seconds float64  `json:"seconds"`
}

func addKnown[N int | int64 | float64](sum **N, figure *N) {
	if figure != nil {
		*sum = new(*cmp.Or(*sum, new(N)) + *figure)
	}
}

func (s *Spending) add(r *model.Run) {
	s.Runs++
	s.Seconds += time.Duration(r.Spent().Time).Seconds()
	addKnown(&s.Turns, r.Report.Turns)
	if addKnown(&s.CostUSD, r.Report.CostUSD); r.Report.CostUSD == nil {
		s.Unknown++
	}
	if r.Report.Tokens != nil {
		addKnown(&s.Tokens, new(r.Report.Tokens.Total()))
	}
}

// Costs sets what inference really cost beside what the operator is charged.
type Costs struct {
	Since   time.Time  `json:"since"`
	Total   Spending   `json:"total"`
	ByDay   []Spending `json:"by_day"`
	ByTask  []Spending `json:"by_task"`
	ByAgent []Spending `json:"by_agent"`
	ByModel []Spending `json:"by_model"`

	// Verified counts the tasks among these that are done. PerVerifiedUSD
	// spreads the whole cost over them, that of failures too.
	Verified       int      `json:"verified_tasks"`
	PerVerifiedUSD *float64 `json:"per_verified_task_usd"`
	// MonthlyUSD projects the cost of the Days since the first run to 30.
	Days       int      `json:"days"`
	MonthlyUSD *float64 `json:"monthly_usd"`

	// Metered is the runs that are paid by use, and Covered those that a subscription paid for.
	Metered Spending `json:"metered"`
	Covered Spending `json:"covered"`
	// SubscriptionsUSD is a month of the subscriptions in the settings.
	SubscriptionsUSD *float64 `json:"subscriptions_usd"`
	// ChargedMonthlyUSD is those, with the metered cost projected. It is null if either part is unknown.
	ChargedMonthlyUSD *float64 `json:"charged_monthly_usd"`
}

// wakeKey starts the key of a schedule's wakes, which stand among the tasks.
const wakeKey = "wake:"

// Costs sums the runs that were launched since a time and have ended.
func (d *Desk) Costs(ctx context.Context, since time.Time) (c Costs, err error) {
	runs, err := d.Ledger.LaunchedSince(ctx, since)
	if err != nil {
		return c, err
	}
	runs = slices.DeleteFunc(runs, func(r *model.Run) bool { return r.Live() || r.Report.Outcome == model.NotStarted })
	now := d.Now()
	c = Costs{Since: since.UTC(), Days: 1,
		ByDay: group(runs, func(r *model.Run) string { return r.LaunchedAt.In(now.Location()).Format(time.DateOnly) }),
		ByTask: dearestFirst(group(runs, func(r *model.Run) string {
			if r.Wake != nil {
				return wakeKey + string(r.Wake.Schedule)
			}
			return string(r.Task)
		})),
		ByAgent: dearestFirst(group(runs, func(r *model.Run) string { return r.Agent })),
		ByModel: dearestFirst(group(runs, func(r *model.Run) string { return cmp.Or(r.Report.Model, "unknown") })),
	}
	for _, r := range runs {
		c.Total.add(r)
		c.Days = max(c.Days, int(now.Sub(r.LaunchedAt)/(24*time.Hour))+1)
		if login := r.Report.Login; login == model.Subscription || login == "" && d.Config.Agents[r.Agent].Subscription != nil {
			c.Covered.add(r)
		} else {
			c.Metered.add(r)
		}
	}
	for i, spending := range c.ByTask {
		if name, wakes := strings.CutPrefix(spending.Key, wakeKey); wakes {
			c.ByTask[i].Title = "The wakes of " + name
			continue
		}
		task, err := d.Ledger.Task(ctx, model.TaskID(spending.Key))
		if err != nil {
			return c, err
		}
		if c.ByTask[i].Title = task.Title; task.State == model.Done {
			c.Verified++
		}
	}
	for _, profile := range d.Config.Agents {
		addKnown(&c.SubscriptionsUSD, profile.Subscription)
	}
	c.project()
	return c, nil
}

func (c *Costs) project() {
	monthly := func(cost *float64) *float64 {
		if cost == nil {
			return nil
		}
		return new(*cost * 30 / float64(c.Days))
	}
	c.MonthlyUSD = monthly(c.Total.CostUSD)
	if c.Total.CostUSD != nil && c.Verified > 0 {
		c.PerVerifiedUSD = new(*c.Total.CostUSD / float64(c.Verified))
	}
	if (c.Covered.Runs == 0 || c.SubscriptionsUSD != nil) && (c.Metered.Runs == 0 || c.Metered.CostUSD != nil) {
		addKnown(&c.ChargedMonthlyUSD, c.SubscriptionsUSD)
		addKnown(&c.ChargedMonthlyUSD, monthly(c.Metered.CostUSD))
	}
}

func group(runs []*model.Run, keyOf func(*model.Run) string) []Spending {
	sums := map[string]Spending{}
	for _, r := range runs {
		sum := sums[keyOf(r)]
		sum.Key = keyOf(r)
		sum.add(r)
		sums[sum.Key] = sum
	}
	return orEmpty(slices.SortedFunc(maps.Values(sums), func(a, b Spending) int { return cmp.Compare(a.Key, b.Key) }))
}

func dearestFirst(sums []Spending) []Spending {
	slices.SortStableFunc(sums, func(a, b Spending) int {
		return cmp.Compare(*cmp.Or(b.CostUSD, new(0.0)), *cmp.Or(a.CostUSD, new(0.0)))
	})
	return sums
}
