package page

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// The grid's bounds. Tasks of no plan have long names, so fewer fit.
const (
	mostCells   = 24
	mostInGrid  = 144
	mostInCell  = 24
	mostOfLoose = 4
)

// phase is a row of the grid. One that is yet to be released has a Note and no cells.
type phase struct {
	Plan       model.PlanName
	Name, Note string
	Cells      []cell
}

type cell struct {
	ledger.Cell
	Rows []row
}

// More counts the tasks that it does not name.
func (c cell) More() int { return c.Tasks - len(c.Rows) }

func (o *overview) grid(ctx context.Context) error {
	total, cells, err := o.d.Ledger.Cells(ctx, mostCells)
	if err != nil {
		return err
	}
	o.Total, o.Unshown = total, total.Tasks
	slices.SortFunc(cells, func(a, b ledger.Cell) int {
		return cmp.Compare(strings.ToLower(cmp.Or(a.Owner, "~")), strings.ToLower(cmp.Or(b.Owner, "~")))
	})
	add := func(plan model.PlanName, name string, most int) {
		p := phase{Plan: plan, Name: name}
		for _, c := range cells {
			if c.Plan != plan || c.Phase != name {
				continue
			}
			tasks, failed := o.d.Ledger.InCell(ctx, c, most)
			slices.SortFunc(tasks, func(a, b *model.Task) int { return cmp.Compare(a.Position, b.Position) })
			drawn := cell{Cell: c}
			for _, t := range tasks {
				drawn.Rows = append(drawn.Rows, rowOf(o.d, t, o.Now))
			}
			p.Cells, o.Unshown, err = append(p.Cells, drawn), o.Unshown-c.Tasks, cmp.Or(err, failed)
		}
		if p.Cells != nil {
			o.Phases = append(o.Phases, p)
		}
	}
	unfolding, unfoldingErr := o.d.Ledger.Unfolding(ctx)
	for _, plan := range o.plans {
		for _, release := range plan.Released {
			add(plan.Name, release.Phase, min(mostInCell, mostInGrid/max(1, len(cells))))
		}
		if i := slices.IndexFunc(unfolding, func(p *model.Plan) bool { return p.Name == plan.Name }); i >= 0 && i < listed {
			coming := unfolding[i].Unreleased()[0]
			note := plural(len(coming.Tasks), "task") + ", released once all before it is verified"
			if due := plan.Due(coming); !due.IsZero() {
				note += ", or " + ago(o.Now, due)
			}
			o.Phases = append(o.Phases, phase{Plan: plan.Name, Name: coming.Name, Note: note})
		}
	}
	add("", "", mostOfLoose)
	return cmp.Or(err, unfoldingErr)
}
