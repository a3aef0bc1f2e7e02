package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sezwho/internal/desk"
	"sezwho/internal/judge"
	"sezwho/internal/model"
	"sezwho/internal/proc"
	"sezwho/internal/project"
)

// occupy waits until the profile's lasting workspace, if it has one, is this runner's alone.
func (r *runner) occupy(ctx context.Context) (vacate func(), err error) {
	if r.Worker.Profile.Workspace == "" {
		return func() {}, nil
	}
	dir, err := r.LastingDir(r.Worker.Profile.Workspace)
	if err != nil {
		return nil, err
	}
	var lock *proc.Lock
	enter := func() (_ bool, err error) {
		if lock, err = r.LockLasting(dir); errors.Is(err, proc.ErrLocked) {
			return false, nil
		}
		return true, err
	}
	entered, err := enter()
	if !entered {
		r.standAside(ctx, func() { err = r.await(ctx, "Waiting for another run to leave the workspace "+dir, enter) })
	}
	if err != nil {
		return nil, err
	}
	// What a killed run left there is that run's work, and not this one's.
	if err := Recover(ctx, r.Desk); err != nil {
		r.Voice.Warn(fmt.Sprintf("an earlier run could not be cleaned up: %v", err))
	}
	r.lasting = dir
	return lock.Release, nil
}

func (r *runner) workspace(id model.RunID) *project.Copy {
	if r.lasting != "" {
		return r.Lasting(id, r.lasting)
	}
	return r.Workspace(id)
}

// startInPlace snapshots the lasting workspace, which at a lease's first attempt fixes the base. An earlier
// lease's base holds only if nothing has changed since, or another run's work could prove this task.
func (r *runner) startInPlace(ctx context.Context, id model.RunID) (start, error) {
	before, err := r.workspace(id).Survey(ctx, id)
	from := start{commit: before, of: r.task.ID}
	if err != nil || r.c != nil {
		return from, err
	}
	r.base = model.Base{Commit: before}
	if work := r.task.Work; work.ByRun() && work.InPlace && r.task.Outdated != work.Snapshot {
		since, err := r.Repo.Compare(ctx, work.Snapshot, before)
		if err == nil && len(since) == 0 {
			r.base = work.Base
		}
		return from, err
	}
	return from, nil
}

// noticeGoverning raises an alarm if what governs later runs changed during this one. It puts nothing
// back, since the edit may be the operator's.
func noticeGoverning(ctx context.Context, p *project.Project, id model.RunID, workspace *project.Copy) ([]string, error) {
	changed, err := workspace.Unsealed()
	if len(changed) == 0 || err != nil {
		return nil, err
	}
	text := fmt.Sprintf("What governs later runs changed in the workspace during run %s: %s. No granted command runs until you have looked (sezwho diff %[1]s) and typed: sezwho accept %[1]s",
		id, judge.Names(slices.Clone(changed), 10))
	return changed, (&desk.Desk{Project: p}).SetAlarms(ctx, map[model.AlarmID]string{desk.GoverningAlarm(id): text})
}
