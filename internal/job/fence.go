package job

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"sezwho/internal/model"
)

// mostJobs keeps an agent in a loop from filling each round.
const mostJobs = 50

// fence holds an agent's job to the places that the operator has named. Its checks run outside the
// sandbox, and for as long as the job lasts, so the probe looks again at where each file really is.
func fence(s model.JobSpec, places []model.Place) (model.JobAdded, error) {
	forbid := func(format string, args ...any) (model.JobAdded, error) {
		return model.JobAdded{}, model.Forbidden(fmt.Sprintf(format, args...))
	}
	wanted := []model.Place{s.Place(), {Host: s.Host, Dir: path.Join(s.Dir, s.Metrics)}}
	if path.IsAbs(s.Metrics) || strings.HasPrefix(s.Metrics, "~/") {
		wanted[1].Dir = s.Metrics
	}
	for _, place := range wanted {
		if !slices.ContainsFunc(places, func(p model.Place) bool { return p.Holds(place.Clean()) }) {
			return forbid("a run's job must be in its workspace or in the job_dirs of sezwho.yaml, and %s is not. It may use: %v", place, places)
		}
	}
	switch {
	case s.TmuxSocket != "" && !regexp.MustCompile(`^\w[\w-]*$`).MatchString(s.TmuxSocket):
		return forbid("a run may give a tmux socket's name, but not a path")
	case s.Every < model.Duration(time.Minute):
		return forbid("a run's job is checked at most once a minute: give --every 1m or more")
	case s.Process != "":
		// With a free pattern, an agent could spell out other processes' arguments a letter at a time.
		s.Process = `(^|[ /])` + regexp.QuoteMeta(s.Process) + `( |$)`
	}
	added := model.JobAdded{Spec: s}
	for _, p := range places {
		if p.Host == s.Host {
			added.Fence = append(added.Fence, p.Dir)
		}
	}
	return added, nil
}
