package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"sezwho/internal/model"
)

const (
	mostSamples = 400
	// mostGaps is how many of its longest gaps a metric may stay away.
	mostGaps = 10
)

// track follows one metric.
type track struct {
	Key string `json:"key"`
	// Anchors are in the order of their steps.
	Anchors []model.Anchor `json:"anchors"`
	Last    *Reading       `json:"last"`
	// Judged is the newest reading within the anchors' steps, or else the first after them.
	Judged *Point `json:"judged"`
	// Missed means that the last anchor is in a part of the file that was not read.
	Missed bool `json:"missed"`
	// Bad is the newest reading that was not finite. It is a Breach until a check finds only finite ones.
	Bad    *Reading `json:"bad"`
	Breach bool     `json:"breach"`
	// Overdue means that a reading should have come by now.
	Overdue bool `json:"overdue"`
	// Gap is the most steps that two readings were apart. Lapsed means that they have stopped coming, as when NaN is logged as null.
	Gap     int64   `json:"gap"`
	Lapsed  bool    `json:"lapsed"`
	Samples []Point `json:"samples"`
	// Stride is the fewest steps between two samples.
	Stride int64 `json:"stride"`

	read bool
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func figure(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

func reading(step int64, value float64) *Reading {
	if !finite(value) {
		return &Reading{step, nil, figure(value)}
	}
	return &Reading{step, &value, figure(value)}
}

func (t *track) add(step int64, value float64, afterGap bool) {
	first := !t.read
	if t.Last != nil && (!first || !afterGap) {
		t.Gap = max(t.Gap, step-t.Last.Step)
	}
	t.read, t.Breach, t.Last = true, t.Breach && !first, reading(step, value)
	if !finite(value) {
		t.Bad, t.Breach = t.Last, true
		return
	}
	if n := len(t.Samples); n == 0 || step-t.Samples[n-1].Step > t.Stride {
		t.Samples = append(t.Samples, Point{step, value})
	}
	if len(t.Samples) > mostSamples {
		for i := range mostSamples/2 + 1 {
			t.Samples[i] = t.Samples[2*i]
		}
		t.Samples, t.Stride = t.Samples[:mostSamples/2+1], (step-t.Samples[0].Step)/mostSamples
	}
	if len(t.Anchors) == 0 {
		return
	}
	start, end := t.span()
	switch {
	case step < start:
	case step <= end:
		t.Judged = &Point{step, value}
	case t.Missed || t.Judged != nil && t.Judged.Step >= end:
	case first && afterGap:
		t.Judged, t.Missed = nil, true
	default:
		t.Judged = &Point{step, value}
	}
}

// span is the first and last step that the band covers.
func (t *track) span() (start, end int64) {
	if t.Anchors[0].Step == nil {
		return math.MinInt64, math.MaxInt64
	}
	return *t.Anchors[0].Step, *t.Anchors[len(t.Anchors)-1].Step
}

func (t *track) band(step int64) (low, high float64) {
	for i, to := range t.Anchors[1:] {
		if from := t.Anchors[i]; step < *to.Step {
			part := float64(step-*from.Step) / float64(*to.Step-*from.Step)
			return from.Low + part*(to.Low-from.Low), from.High + part*(to.High-from.High)
		}
	}
	last := t.Anchors[len(t.Anchors)-1]
	return last.Low, last.High
}

func (t *track) rewind(step int64) {
	t.Samples = slices.DeleteFunc(t.Samples, func(p Point) bool { return p.Step >= step })
	if t.Last != nil && t.Last.Step >= step {
		t.Last = nil
		if n := len(t.Samples); n > 0 {
			t.Last = reading(t.Samples[n-1].Step, t.Samples[n-1].Value)
		}
	}
	if t.Bad != nil && t.Bad.Step >= step {
		t.Bad, t.Breach = nil, false
	}
	if t.Judged != nil && t.Judged.Step >= step {
		t.Judged = nil
	}
	if t.Missed {
		_, end := t.span()
		t.Missed = step > end
	}
	t.Stride = 0
}

// judge says in numbers where the metric stands.
func (t *track) judge() (model.Verdict, string) {
	switch {
	case t.Last == nil && t.Overdue:
		return model.Unknown, t.Key + " is in no line of the metrics: is that its key?"
	case t.Last == nil:
		return "", t.Key + " has no reading yet"
	case t.Breach && t.Last.Value != nil:
		return model.Fail, fmt.Sprintf("%s was %s at step %d, and is now %s", t.Key, t.Bad.Text, t.Bad.Step, t.Last.Text)
	}
	text := fmt.Sprintf("%s is %s at step %d", t.Key, t.Last.Text, t.Last.Step)
	if t.Breach {
		return model.Fail, text
	} else if len(t.Anchors) == 0 {
		return "", text
	}
	start, end := t.span()
	switch {
	case t.Missed:
		return model.Unknown, fmt.Sprintf("%s; its last anchor, at step %d, is in a part of the file that was not read", text, end)
	case t.Lapsed && t.Last.Step < end:
		return model.Unknown, text + ", and has had no number since, although the job has gone on"
	case t.Judged == nil && t.Overdue:
		return model.Unknown, fmt.Sprintf("%s, and was never logged within its band, which starts at step %d", text, start)
	case t.Judged == nil:
		return "", fmt.Sprintf("%s; its band starts at step %d", text, start)
	case t.Judged.Step != t.Last.Step:
		text += fmt.Sprintf(", and was %s at step %d", figure(t.Judged.Value), t.Judged.Step)
	}
	low, high := t.band(t.Judged.Step)
	band, value := figure(low)+".."+figure(high), t.Judged.Value
	// The ends of a band are sums, which may be off in their last bit.
	switch slack := 1e-12 * math.Abs(value); {
	case value > high+slack:
		return model.Fail, fmt.Sprintf("%s: %s above its band %s", text, figure(value-high), band)
	case value < low-slack:
		return model.Fail, fmt.Sprintf("%s: %s below its band %s", text, figure(low-value), band)
	}
	return model.Pass, text + ": inside its band " + band
}

func (t *track) curve(step *int64) Curve {
	c := Curve{Key: t.Key, Last: t.Last, Samples: append([]Point{}, t.Samples...), Band: []Bound{}}
	c.Verdict, c.Text = t.judge()
	if n := len(c.Samples); n > 0 && t.Last.Value != nil && t.Last.Step > c.Samples[n-1].Step {
		c.Samples = append(c.Samples, Point{t.Last.Step, *t.Last.Value})
	}
	for _, a := range t.Anchors {
		if a.Step == nil {
			c.Band = append(c.Band, Bound{0, a.Low, a.High})
		}
		c.Band = append(c.Band, Bound{*cmp.Or(a.Step, step, new(int64(0))), a.Low, a.High})
	}
	return c
}
