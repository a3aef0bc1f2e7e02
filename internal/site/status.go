package site

import (
	"errors"
	"net/http"

	"sezwho/internal/config"
	"sezwho/internal/gate"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// Fault is an error that only HTTP has, with its status.
type Fault struct {
	Status int
	Text   string
}

func (f Fault) Error() string { return f.Text }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// StatusOf is the status that suits an error's kind.
func StatusOf(err error) int {
	if fault, ok := errors.AsType[Fault](err); ok {
		return fault.Status
	} else if lookup, ok := errors.AsType[*ledger.LookupError](err); ok && len(lookup.Matches) == 0 {
		return http.StatusNotFound
	}
	switch {
	case is[*gate.Stop](err):
		return http.StatusLocked
	case is[model.Forbidden](err):
		return http.StatusForbidden
	case is[model.Misuse](err), is[*config.Error](err), is[*ledger.LookupError](err):
		return http.StatusBadRequest
	case is[model.Refusal](err):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
