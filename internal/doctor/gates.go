package doctor

import (
	"context"
	"errors"
	"strings"

	"sezwho/internal/gate"
)

func (e *Exam) gates(ctx context.Context) {
	if stop, on := errors.AsType[*gate.Stop](gate.CheckStop(ctx, e.Desk.Project)); on {
		e.Report("stop", Fail, strings.TrimSuffix("STOP is on, so nothing starts: "+stop.Reason, ": "), "Once its reason has gone, run: sezwho resume")
	} else {
		e.Report("stop", Pass, "STOP is off", "")
	}
	if err := gate.TrySecretGate(ctx); err != nil {
		e.Report("secrets", Fail, "the scan does not work: "+err.Error(), "Install sezwho again, and publish nothing until this passes.")
	} else {
		e.Report("secrets", Pass, "the scan caught a planted fake token", "")
	}
	switch wanted, faults, err := gate.HookFaults(ctx, e.Desk.Project); {
	case e.Untried("git", err):
	case !wanted:
		e.Report("git", Skipped, "git's hooks are not installed, so git push meets no gate (sezwho hooks install git)", "")
	case len(faults) > 0:
		e.Report("git", Fail, strings.Join(faults, "\n"), "Run: sezwho hooks install git")
	default:
		e.Report("git", Pass, "the pre-push and pre-commit hooks are as sezwho wrote them", "")
	}
}
