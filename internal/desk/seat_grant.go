package desk

import (
	"fmt"
	"slices"

	"sezwho/internal/model"
)

// Granted returns a desk that acts in the agent's name, if its profile has the grant.
func (s *Seat) Granted(grant model.Grant) (*Desk, error) {
	if !slices.Contains(s.Grants, grant) {
		return nil, model.Forbidden(fmt.Sprintf("this run may not %s: its profile has no such grant", grant))
	}
	return s.desk(), nil
}
