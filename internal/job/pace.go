package job

import "time"

// mark is a step, and when it was written.
type mark struct {
	Step int64     `json:"step"`
	At   time.Time `json:"at"`
}

// pace measures the rate. A check that finds no new step is no sample, and a sample has the time at which the file
// was written, not read. So a late flush shows neither as a halt, nor afterwards as a burst.
type pace struct {
	// Base is what Last is measured against. Next takes its place once it is old enough for a file's whole seconds.
	Base mark `json:"base"`
	Next mark `json:"next"`
	Last mark `json:"last"`
}

func newPace(m mark) *pace { return &pace{m, m, m} }

func (p *pace) advance(m mark) {
	if m.At.Sub(p.Next.At) >= 30*time.Second {
		p.Base, p.Next = p.Next, m
	}
	p.Last = m
}

func (p *pace) rate() *float64 {
	if span := p.Last.At.Sub(p.Base.At); span >= time.Second && p.Last.Step > p.Base.Step {
		return new(float64(p.Last.Step-p.Base.Step) / span.Seconds())
	}
	return nil
}

func (p *pace) eta(total int64) *time.Time {
	const century = 100 * 365 * 24 * 3600
	if rate := p.rate(); rate != nil && total > p.Last.Step {
		if left := float64(total-p.Last.Step) / *rate; left < century {
			return new(p.Last.At.Add(time.Duration(left * float64(time.Second))).Round(time.Second))
		}
	}
	return nil
}
