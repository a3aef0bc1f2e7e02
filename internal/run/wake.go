package run

import (
	"context"
	"errors"

	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// ErrAwake means that another wake of the project is going.
var ErrAwake = errors.New("another wake is going, and wakes never overlap")

// Wake starts a schedule's agent once, and returns the run when it has ended. claim, if set, is part of the write that records the run.
// Once the run is recorded, whatever goes wrong with it is in the run and not in the error.
func Wake(context.Context, *desk.Desk, Options, model.Wake, func(*ledger.Tx, model.RunID) error) (*model.Run, error) {
	return nil, ErrAwake
}

// Awake reports whether a wake of the project is going, in any process.
func Awake(*desk.Desk) bool { return false }
