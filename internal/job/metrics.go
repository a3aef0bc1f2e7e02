package job

import (
	"maps"
	"math"
	"slices"
	"strings"

	"sezwho/internal/model"
	"sezwho/internal/redact"
)

// mostTracks bounds the metrics that are followed unasked. As many again are let in if they are not finite.
const mostTracks = 24

// metrics is what has been learnt from a job's log.
type metrics struct {
	Cursor cursor `json:"cursor"`
	Step   *int64 `json:"step"`
	// Stepped is set once this file has had a step. Stepless counts the objects before that.
	Stepped  bool     `json:"stepped"`
	Stepless int      `json:"stepless"`
	Garbled  int      `json:"garbled"`
	Skipped  int64    `json:"skipped"`
	Restart  *int64   `json:"restart"`
	Tracks   []*track `json:"tracks"`

	rewound bool
}

func newMetrics(s model.JobSpec) (m metrics) {
	for _, a := range s.Anchors {
		t := m.follow(a.Key)
		t.Anchors = append(t.Anchors, a)
	}
	for _, key := range s.Keys {
		m.follow(key)
	}
	return m
}

func (m *metrics) track(key string) *track {
	if i := slices.IndexFunc(m.Tracks, func(t *track) bool { return strings.EqualFold(t.Key, key) }); i >= 0 {
		return m.Tracks[i]
	}
	return nil
}

func (m *metrics) follow(key string) *track {
	if m.track(key) == nil {
		m.Tracks = append(m.Tracks, &track{Key: key})
	}
	return m.track(key)
}

// read takes in the window's new lines, and reports whether the job went back to an earlier step.
func (m *metrics) read(s model.JobSpec, w *window) (restarted bool) {
	before, at := m.Step, 0
	same := w.continues(m.Cursor)
	switch {
	case same:
		at = int(m.Cursor.Overlap)
	case w.from > 0:
		at = strings.IndexByte(w.data, '\n') + 1
		if m.Skipped += w.from + int64(at); w.file == m.Cursor.File && w.from >= m.Cursor.Offset-m.Cursor.Overlap {
			m.Skipped -= m.Cursor.Offset
		}
	default:
		m.Skipped = 0
	}
	if !same {
		m.Stepped, m.Stepless, m.Garbled = false, 0, 0
	}
	for line := range strings.Lines(w.data[at:]) {
		text := strings.Trim(line, "\ufeff\x00 \t\r\n")
		values := numbers(text)
		if values == nil && !strings.HasSuffix(line, "\n") {
			// It is still being written.
			break
		}
		at += len(line)
		if values != nil {
			// The start of another file is no restart, unless that file also ends at an earlier step.
			m.rewound = false
			stepped := m.Stepped
			m.take(s, values, !same && w.from > 0)
			restarted = restarted || m.rewound && stepped
		} else if text != "" {
			m.Garbled++
		}
	}
	overlap := w.data[max(0, at-1024):at]
	m.Cursor = cursor{w.file, w.from + int64(at), int64(len(overlap)), model.HashOf([]byte(overlap))}
	return restarted || before != nil && *m.Step < *before
}

func (m *metrics) take(s model.JobSpec, values map[string]float64, afterGap bool) {
	keys := slices.Sorted(maps.Keys(values))
	var step int64
	if i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, s.StepKey) }); i >= 0 && math.Abs(values[keys[i]]) < 1<<62 {
		step = int64(values[keys[i]])
		keys = slices.Delete(keys, i, i+1)
	} else if m.Stepped {
		step = *m.Step
	} else {
		m.Stepless++
		return
	}
	// An evaluation may report an earlier step late. Only a metric that itself goes back shows a restart.
	if m.Step != nil && step < *m.Step && (!m.Stepped || len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool {
		t := m.track(key)
		return t != nil && t.Last != nil && step < t.Last.Step
	})) {
		m.rewind(step)
	}
	if m.Stepped = true; m.Step == nil || step > *m.Step {
		m.Step = &step
	}
	for _, key := range keys {
		t, room := m.track(key), mostTracks
		if !finite(values[key]) {
			room *= 2
		}
		if t == nil && len(s.Keys) == 0 && len(m.Tracks) < room && len(key) < 100 && redact.Text(key) == key {
			t = m.follow(key)
		}
		if t != nil {
			t.add(step, values[key], afterGap)
		}
	}
}

// rewind forgets what came after the checkpoint that the job started again from.
func (m *metrics) rewind(step int64) {
	if m.Step, m.rewound = &step, true; m.Stepped {
		m.Restart = &step
	}
	for _, t := range m.Tracks {
		t.rewind(step)
	}
}
