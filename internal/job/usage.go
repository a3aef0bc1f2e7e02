package job

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/proc"
)

const (
	weekHours  = 7 * 24
	usageEvery = 5 * time.Minute
)

// Utilisation is how a GPU, or a host whose jobs name none, spent the last seven days. Its shares add up to 1.
type Utilisation struct {
	Host model.Host `json:"host"`
	GPU  *int       `json:"gpu"`
	// Busy is time with a job running, and Idle time that was watched and had none.
	Busy    float64 `json:"busy"`
	Idle    float64 `json:"idle"`
	Unknown float64 `json:"unknown"`
}

// usage holds a meter for each machine that had a job in the last week.
type usage []*meter

type meter struct {
	Host model.Host `json:"host"`
	GPU  *int       `json:"gpu"`
	// State is running, dead or unknown as of At, and may be joined to a look made by Until.
	State model.JobState `json:"state"`
	At    time.Time      `json:"at"`
	Until time.Time      `json:"until"`
	// Used is when it last had a job.
	Used time.Time `json:"used"`
	// Busy and Idle are seconds by the hour since 1970.
	Busy map[int64]float64 `json:"busy"`
	Idle map[int64]float64 `json:"idle"`
}

func usageFile(d *desk.Desk) string { return filepath.Join(d.Dir, "jobs", ".usage.json") }

// loadUsage takes a damaged file for time that was not observed.
func loadUsage(d *desk.Desk) (u usage) {
	if data, _ := os.ReadFile(usageFile(d)); json.Unmarshal(data, &u) != nil {
		return nil
	}
	return u
}

func usageDue(d *desk.Desk) bool {
	_, err := os.Stat(usageFile(d))
	return err == nil && due(usageFile(d), usageEvery, d.Now())
}

func (u *usage) meter(h model.Host, gpu *int) *meter {
	number := func(gpu *int) int { return *cmp.Or(gpu, new(-1)) }
	i, found := slices.BinarySearchFunc(*u, h, func(m *meter, h model.Host) int {
		return cmp.Or(cmp.Compare(m.Host, h), cmp.Compare(number(m.GPU), number(gpu)))
	})
	if !found {
		*u = slices.Insert(*u, i, &meter{Host: h, GPU: gpu, Busy: map[int64]float64{}, Idle: map[int64]float64{}})
	}
	return (*u)[i]
}

// account books the time since its last call.
func account(ctx context.Context, d *desk.Desk) error {
	lock, err := proc.WaitLock(ctx, file(d, ".usage", ".lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	views, err := List(ctx, d)
	if err != nil {
		return err
	}
	u, now := loadUsage(d), d.Now()
	states, lasts := map[*meter]model.JobState{}, map[*meter]time.Duration{}
	for _, v := range views {
		var meters []*meter
		for _, gpu := range v.Spec.GPUs {
			meters = append(meters, u.meter(v.Spec.Host, &gpu))
		}
		if meters == nil {
			meters = append(meters, u.meter(v.Spec.Host, nil))
		}
		for _, m := range meters {
			m.Used, lasts[m] = now, max(lasts[m], fresh(v.Spec))
			if v.State == model.JobRunning || v.State == model.JobUnknown && states[m] == "" {
				states[m] = v.State
			}
		}
	}
	u = slices.DeleteFunc(u, func(m *meter) bool { return now.Sub(m.Used) > weekHours*time.Hour })
	if len(u) == 0 {
		return os.RemoveAll(usageFile(d))
	}
	for _, m := range u {
		m.observe(cmp.Or(states[m], model.JobDead), now, max(lasts[m], fresh(model.JobSpec{})))
	}
	return save(usageFile(d), &u, now)
}

// observe gives each of two looks half of the time between them, if they are close enough.
func (m *meter) observe(state model.JobState, now time.Time, lasts time.Duration) {
	if now.After(m.At) && !now.After(m.Until) {
		middle := m.At.Add(now.Sub(m.At) / 2)
		m.book(m.State, m.At, middle)
		m.book(state, middle, now)
	}
	m.State, m.At, m.Until = state, now, now.Add(lasts)
	for _, hours := range []map[int64]float64{m.Busy, m.Idle} {
		maps.DeleteFunc(hours, func(hour int64, _ float64) bool { return !inWeek(hour, now) })
	}
}

func inWeek(hour int64, now time.Time) bool {
	back := now.Unix()/3600 - hour
	return back >= 0 && back < weekHours
}

func (m *meter) book(state model.JobState, from, to time.Time) {
	hours := map[model.JobState]map[int64]float64{model.JobRunning: m.Busy, model.JobDead: m.Idle}[state]
	for hours != nil && from.Before(to) {
		hour, next := from.Unix()/3600, from.Truncate(time.Hour).Add(time.Hour)
		// An hour that the clock went through twice still has 3600 seconds.
		hours[hour] += min(min(next.Sub(from), to.Sub(from)).Seconds(), 3600-m.Busy[hour]-m.Idle[hour])
		from = next
	}
}

// Week returns the utilisation of each machine that had a job in the last seven days.
func Week(d *desk.Desk) []Utilisation {
	now, all := d.Now(), []Utilisation{}
	whole := float64((weekHours-1)*3600 + now.Unix()%3600 + 1)
	share := func(hours map[int64]float64) (sum float64) {
		for hour, seconds := range hours {
			if inWeek(hour, now) {
				sum += seconds
			}
		}
		return sum / whole
	}
	for _, m := range loadUsage(d) {
		busy, idle := share(m.Busy), share(m.Idle)
		all = append(all, Utilisation{m.Host, m.GPU, busy, idle, max(0, 1-busy-idle)})
	}
	return all
}
