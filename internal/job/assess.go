package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/host"
	"sezwho/internal/model"
	"sezwho/internal/snapshot"
	"sezwho/internal/watch"
)

// assessment turns one probe's answer into the job's next memory. It does no I/O.
type assessment struct {
	*memory
	job    *model.Job
	now    time.Time
	before Report
	raised desk.Conditions
}

func alarmPrefix(name model.JobName) string { return "job:" + string(name) + ":" }

func (m *memory) assess(j *model.Job, now time.Time, answer host.Answer, w *window, unreached error) {
	a := assessment{m, j, now, m.Report, m.Alarms}
	m.Report, m.Alarms = blank(), desk.Conditions{}
	r := &m.Report
	r.CheckedAt, r.Verdict, r.Snapshot = &now, model.Pass, a.before.Snapshot
	if w != nil {
		a.progress(w)
	}
	if r.Step = m.Log.Step; m.Pace != nil {
		r.AdvancedAt, r.Rate = new(m.Pace.Last.At), m.Pace.rate()
	}
	if unreached != nil {
		// What was wrong is not known to have ended.
		maps.Copy(m.Alarms, a.raised)
		a.fault("unknown", model.Unknown, unreached.Error())
	} else {
		a.state(answer, w != nil)
		a.stamp(answer)
	}
	if r.State == model.JobRunning && m.Pace != nil {
		r.ETA = m.Pace.eta(j.Spec.Steps)
	}
	a.curves()
	if r.State == model.JobFinished {
		a.raise("finished", model.Notice, "it finished "+a.atStep())
	}
}

func (a assessment) raise(condition string, level model.Level, text string) {
	id := model.AlarmID(alarmPrefix(a.job.Name) + condition)
	if raised, stands := a.raised[id]; stands {
		a.Alarms[id] = raised
	} else if _, first := a.Alarms[id]; !first {
		a.Alarms[id] = model.Raised{Level: level, Text: fmt.Sprintf("The job %s on %s: %s. See: sezwho job %[1]s", a.job.Name, host.Name(a.job.Spec.Host), strings.TrimRight(text, ".?"))}
	}
}

func (a assessment) fault(condition string, v model.Verdict, text string) {
	a.Report.Verdict, a.Report.Faults = worst(a.Report.Verdict, v), append(a.Report.Faults, text)
	a.raise(condition, model.Alarming, text)
}

func (a assessment) note(format string, args ...any) {
	a.Report.Notes = append(a.Report.Notes, fmt.Sprintf(format, args...))
}

func (a assessment) progress(w *window) {
	anew := !w.continues(a.Log.Cursor)
	restarted := a.Log.read(a.job.Spec, w)
	if a.Log.Step == nil {
		return
	}
	// Ages come in whole seconds, so a short one says only "just now".
	now := mark{*a.Log.Step, a.now}
	if w.age > 2*time.Second {
		now.At = a.now.Add(-w.age)
	}
	if last := a.before.CheckedAt; a.Pace != nil && now.At.Before(last.Add(-2*time.Second)) && a.before.State != model.JobUnknown {
		// A shared disk may have a clock of its own, but the step cannot be older than a look that did not find it.
		now.At = a.now
	}
	switch {
	case a.Pace == nil:
		// A launch that fails may still touch the last run's log.
		overAtLaunch := a.before.CheckedAt == nil && a.now.Sub(a.job.AddedAt) < time.Minute && a.complete()
		a.Pace, a.Leftover = newPace(now), overAtLaunch || now.At.Before(a.job.AddedAt.Add(-time.Minute))
	case a.now.Before(a.Pace.Last.At):
		a.Pace = newPace(mark{now.Step, a.now})
	case restarted, now.Step != a.Pace.Last.Step && a.before.State == model.JobDead:
		a.Pace, a.Leftover = newPace(now), false
	case now.Step != a.Pace.Last.Step:
		a.Leftover = false
		a.Pace.advance(now)
	case a.Leftover && anew && a.Log.Stepped:
		a.Pace, a.Leftover = newPace(now), false
	}
}

func (a assessment) atStep() string {
	switch step, total := a.Log.Step, a.job.Spec.Steps; {
	case step == nil:
		return "before any step"
	case total == 0:
		return fmt.Sprintf("at step %d", *step)
	default:
		return fmt.Sprintf("at step %d of %d", *step, total)
	}
}

// settling reports whether the job may still be loading its data.
func (a assessment) settling() bool {
	return a.now.Sub(a.job.AddedAt) < time.Duration(a.job.Spec.StallAfter)
}

// signs returns the verdict of all the signs of life, and that of the process alone if the job names one.
func (a assessment) signs(answer host.Answer) (all, own model.Verdict) {
	s, r := a.job.Spec, &a.Report
	add := func(found Sign) { r.Signs, all = append(r.Signs, found), worst(all, found.Verdict) }
	if s.PID != 0 {
		add(pidSign(answer, s.PID, &a.Born))
	}
	if s.Process != "" {
		add(processSign(answer, s.Process))
	}
	own = all
	if s.Tmux != "" {
		add(tmuxSign(answer, s.Tmux))
	}
	loaded := true
	for _, gpu := range s.GPUs {
		found := gpuSign(answer, gpu, s.GPUMemory)
		if loaded = loaded && found.Verdict == model.Pass; found.Verdict == model.Fail && !a.Loaded && a.settling() && !a.complete() {
			found = Sign{"", found.Text + ", so far"}
		}
		add(found)
	}
	a.Loaded = a.Loaded || loaded
	return all, own
}

func (a assessment) complete() bool {
	return a.job.Spec.Steps > 0 && a.Log.Step != nil && *a.Log.Step >= a.job.Spec.Steps && !a.Leftover
}

func (a assessment) saying(v model.Verdict) string {
	var texts []string
	for _, s := range a.Report.Signs {
		if s.Verdict == v {
			texts = append(texts, s.Text)
		}
	}
	return strings.Join(slices.Compact(texts), ", and ")
}

func (a assessment) state(answer host.Answer, read bool) {
	s, r := a.job.Spec, &a.Report
	life, own := a.signs(answer)
	switch {
	case life == model.Fail && a.complete() && own != model.Pass && own != model.Unknown:
		r.State = model.JobFinished
	case life == model.Fail && !a.complete():
		r.State = model.JobDead
		a.fault("dead", model.Fail, "it died "+a.atStep()+": "+a.saying(model.Fail))
		if s.Steps == 0 {
			a.note("With no --steps, a finish cannot be told from a crash. If it is done: sezwho job end %s", a.job.Name)
		}
	case life == model.Unknown || own == model.Unknown:
		a.fault("unknown", model.Unknown, a.saying(model.Unknown))
	case life == "":
		// A GPU that is not yet in use is its only sign. That is no pass, and no reason to wake anyone.
		r.Verdict, r.Faults = model.Unknown, append(r.Faults, "it has yet to take memory on its GPU")
	default:
		r.State = model.JobRunning
	}
	if s.Metrics == "" {
		return
	}
	since := a.job.AddedAt
	if a.Pace != nil && a.Pace.Last.At.After(since) {
		since = a.Pace.Last.At
	}
	switch still := a.now.Sub(since); {
	case !read && (answer["file"] != "" || a.Log.Cursor.File != ""):
		a.fault("metrics", model.Unknown, s.Metrics+" is gone, or cannot be read")
	case a.Log.Stepless >= 5 && !a.Log.Stepped:
		a.fault("metrics", model.Unknown, fmt.Sprintf("no line of %s has the key %q: add the job again with --step-key", s.Metrics, s.StepKey))
	case r.State == model.JobRunning && still >= time.Duration(s.StallAfter):
		r.State = model.JobStalled
		a.fault("stalled", model.Fail, fmt.Sprintf("it is alive, but has not advanced for %s, %s", watch.Span(still), a.atStep()))
	}
	a.logNotes(read)
}

func (a assessment) logNotes(read bool) {
	log := a.Log
	if !read && log.Cursor.File == "" {
		a.note("No file matches %s yet.", a.job.Spec.Metrics)
	}
	if a.Leftover {
		a.note("The metrics have had no new step since before the job was added, and may be an earlier run's.")
	}
	if log.Restart != nil {
		a.note("It went back to step %d, as after a restart from a checkpoint.", *log.Restart)
	}
	if log.Garbled > 0 {
		a.note("Lines that are not JSON objects, and were passed over: %d.", log.Garbled)
	}
	if log.Skipped > 0 {
		a.note("%.1f MiB of the metrics were not read, since a check reads at most the last %d.", float64(log.Skipped)/(1<<20), mostRead>>20)
	}
}

func (a assessment) stamp(answer host.Answer) {
	now, r := snapshot.ParseStamp(answer["stamp"]), &a.Report
	if r.Snapshot == nil {
		r.Snapshot = now
	} else if now != nil && now.Commit != r.Snapshot.Commit {
		a.fault("snapshot", model.Fail, fmt.Sprintf("its folder changed under it, from commit %s to %s", r.Snapshot.Commit.Short(), now.Commit.Short()))
	}
}

func (a assessment) curves() {
	for _, t := range a.Log.Tracks {
		t.Overdue, t.Lapsed = a.Report.State == model.JobFinished, t.Last != nil && t.Gap > 0 && (*a.Log.Step-t.Last.Step)/mostGaps > t.Gap
		if t.Last == nil && a.Log.Step != nil {
			late := !a.settling()
			if len(t.Anchors) > 0 && t.Anchors[0].Step != nil {
				late = *a.Log.Step > *t.Anchors[0].Step
			}
			t.Overdue = t.Overdue || late
		}
		switch verdict, text := t.judge(); {
		case t.Breach:
			// A run that diverges takes most of its metrics with it, and that is one alarm.
			a.fault("nan", verdict, text)
		case verdict == model.Fail:
			a.fault("band:"+t.Key, verdict, text)
		case verdict == model.Unknown:
			a.fault("missing:"+t.Key, verdict, text)
		}
		if t.Bad != nil && !t.Breach {
			a.note("%s was %s at step %d.", t.Key, t.Bad.Text, t.Bad.Step)
		}
	}
}
