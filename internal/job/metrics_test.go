package job

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sezwho/internal/host"
	"sezwho/internal/model"
)

func testSpec(t *testing.T, anchors ...string) model.JobSpec {
	t.Helper()
	s := model.JobSpec{PID: 1, Dir: "/", Metrics: "m"}
	for _, text := range anchors {
		a, err := ParseAnchor(text)
		if err != nil {
			t.Fatal(err)
		}
		s.Anchors = append(s.Anchors, a)
	}
	s, err := complete(s)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestLinesAsTrainersWriteThem(t *testing.T) {
	for _, c := range []struct {
		log, want string
		step      int64
	}{
		{"\ufeff" + `{"Step": "10", "LOSS": 2}` + "\r\n\r\n", "pass loss is 2 at step 10: inside its band 1..3", 10},
		{`{"step": 1e1, "loss": -Infinity}`, "fail loss is -Inf at step 10", 10},
		{`{"step": 10, "loss": -nan}`, "fail loss is NaN at step 10", 10},
		{`{"step": 10, "loss": "NaN"}`, "fail loss is NaN at step 10", 10},
		{`{"step": 10, "loss": 1e999}`, "fail loss is +Inf at step 10", 10},
		{`{"step": 10, "say": "a \" NaN", "ok": true, "x": [NaN, null], "loss": 0}`, "fail loss is 0 at step 10: 1 below its band 1..3", 10},
		{`{"step": 10, "loss": 2}|{"step": 11, "loss": null}|{"step": NaN}|[1]|Epoch 1|{"step": 12, "loss": 9`, "pass loss is 2 at step 10: inside its band 1..3", 11},
		{`{"loss": 9}|{"step": 10}|{"loss": 2}`, "pass loss is 2 at step 10: inside its band 1..3", 10},
		{`{"step": 5, "loss": 9}`, " loss is 9 at step 5; its band starts at step 10", 5},
		{`{"step": 15, "loss": 1.5}|{"step": 10, "eval": 1}`, "pass loss is 1.5 at step 15: inside its band 1..2.5", 15},
		{`{"step": 20, "loss": 2.5}|{"step": 30, "loss": 1.5}`, "fail loss is 1.5 at step 30, and was 2.5 at step 20: 0.5 above its band 1..2", 30},
		{`{"step": 21, "loss": 2}|{"step": 30, "loss": 0.1}`, "pass loss is 0.1 at step 30, and was 2 at step 21: inside its band 1..2", 30},
		{`{"step": 20, "loss": 9}|{"step": 21, "loss": NaN}|{"step": 10, "loss": 3}`, "pass loss is 3 at step 10: inside its band 1..3", 10},
	} {
		s := testSpec(t, "loss@20=1..2", "loss@10=2±1")
		m := newMetrics(s)
		m.read(s, &window{file: "m", data: strings.ReplaceAll(c.log, "|", "\n")})
		if verdict, text := m.Tracks[0].judge(); string(verdict)+" "+text != c.want || *m.Step != c.step {
			t.Errorf("%s\n got: step %d, %s %s\nwant: step %d, %s", c.log, *m.Step, verdict, text, c.step, c.want)
		}
	}
}

func TestSamplesStayBoundedAndSpanTheRun(t *testing.T) {
	var log strings.Builder
	for step := range 5000 {
		fmt.Fprintf(&log, `{"step": %d, "a": 1, "key%[1]d": 1}`+"\n", step)
	}
	s := testSpec(t)
	m := newMetrics(s)
	m.read(s, &window{data: log.String()})
	points := m.track("a").curve(m.Step).Samples
	if n := len(points); n > mostSamples+1 || n < mostSamples/2 || points[0].Step != 0 || points[n-1].Step != 4999 || len(m.Tracks) != mostTracks {
		t.Errorf("%d metrics, and %d samples from %v to %v", len(m.Tracks), n, points[0], points[n-1])
	}
}

func TestTheRateGoesByWhenTheFileWasWritten(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	j := &model.Job{JobAdded: model.JobAdded{Spec: testSpec(t)}, AddedAt: start}
	m := &memory{}
	// It makes a step a second and flushes every four minutes, while checks come every five.
	for minute := 5; minute <= 30; minute += 5 {
		flushed := minute / 4 * 4
		w := &window{file: fmt.Sprint(minute), age: time.Duration(minute-flushed) * time.Minute, data: fmt.Sprintf(`{"step": %d}`, 60*flushed)}
		m.assess(j, start.Add(time.Duration(minute)*time.Minute), host.Answer{"pid": "S 1"}, w, nil)
		if rate := m.Report.Rate; minute > 5 && (rate == nil || *rate != 1) {
			t.Fatalf("at minute %d: %+v", minute, m.Pace)
		}
	}
}

func TestAKeyThatIsNeverLoggedIsUnknown(t *testing.T) {
	for log, want := range map[string]string{`{"step": 11, "loss": 1}`: "is that its key", strings.Repeat(`{"it": 1}`+"\n", 5): "--step-key"} {
		j := &model.Job{JobAdded: model.JobAdded{Spec: testSpec(t, "los@10=0..2")}, AddedAt: time.Now()}
		m := &memory{Log: newMetrics(j.Spec)}
		m.assess(j, j.AddedAt, host.Answer{"pid": "S 1"}, &window{data: log}, nil)
		if m.Report.Verdict != model.Unknown || !strings.Contains(fmt.Sprint(m.Report.Faults), want) {
			t.Errorf("%s gives %+v", log, m.Report)
		}
	}
}
