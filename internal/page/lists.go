package page

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// list is a page of tasks or of runs, with the form that chose them.
type list struct {
	Title, Path, Search string
	Menus               []menu
	Tasks               []row
	Runs                []runRow
	// First and Next lead to other pages, if there are any.
	First, Next string
	Filtered    bool
}

type menu struct {
	Name, Label, Chosen string
	Options             []string
}

func options[S ~string](values ...S) (names []string) {
	for _, value := range values {
		names = append(names, string(value))
	}
	return names
}

func (v *visit) newList(title, path string, next ledger.Cursor, menus ...menu) *list {
	l := &list{Title: title, Path: path, Search: v.param("q"), Menus: menus, Filtered: v.param("q") != ""}
	pairs := []string{"q", l.Search}
	for i, m := range menus {
		chosen := v.param(m.Name)
		if chosen != "" && !slices.Contains(m.Options, chosen) {
			menus[i].Options = append(menus[i].Options, chosen)
		}
		menus[i].Chosen, pairs, l.Filtered = chosen, append(pairs, m.Name, chosen), l.Filtered || chosen != ""
	}
	l.Menus = slices.DeleteFunc(menus, func(m menu) bool { return len(m.Options) == 0 })
	if v.param("after") != "" {
		l.First = link(path, pairs...)
	}
	if next != "" {
		l.Next = link(path, append(pairs, "after", string(next))...)
	}
	return l
}

func (v *visit) tasks() error {
	return show(v, "tasks", fetched, "list", func(ctx context.Context) (string, *list, error) {
		d, now := v.Desk, v.Desk.Now()
		q := ledger.TaskQuery{Plan: model.PlanName(v.param("plan")), Search: v.param("q"), After: ledger.Cursor(v.param("after")),
			Filter: ledger.Filter{State: model.State(v.param("state")), Kind: model.TaskKind(v.param("kind")), Owner: v.param("owner")}}
		// Whoever looks for something wants it found, even if it is archived.
		if q.All = q.Search != "" || q.State != "" || q.Plan != "" || q.Kind != "" || q.Owner != ""; q.State == "all" {
			q.State = ""
		}
		page, pageErr := d.Ledger.TaskPage(ctx, q)
		_, cells, err := d.Ledger.Cells(ctx, 200)
		var owners, plans []string
		for _, c := range cells {
			owners, plans = append(owners, c.Owner), append(plans, string(c.Plan))
		}
		l := v.newList("Tasks", "/tasks", page.Next, menu{Name: "state", Label: "On the board", Options: append(options(model.States()...), "all")},
			menu{Name: "kind", Label: "Any kind", Options: options(model.TaskKinds()...)},
			menu{Name: "owner", Label: "Any owner", Options: distinct(owners)}, menu{Name: "plan", Label: "Any plan", Options: distinct(plans)})
		for _, t := range page.Items {
			r := rowOf(d, t, now)
			if r.Aside = ago(now, cmp.Or(t.MovedAt, t.AddedAt)); t.Overdue(now) {
				r.Note = "Overdue"
			}
			l.Tasks = append(l.Tasks, r)
		}
		return l.Title, l, cmp.Or(pageErr, err)
	})
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.CompactFunc(names, strings.EqualFold), func(name string) bool { return name == "" })
}

func (v *visit) runs() error {
	const running = "running"
	return show(v, "runs", fetched, "list", func(ctx context.Context) (string, *list, error) {
		q := ledger.RunQuery{Search: v.param("q"), After: ledger.Cursor(v.param("after")), Verdict: model.Verdict(v.param("verdict")), Outcome: model.Outcome(v.param("outcome"))}
		if q.Outcome == running {
			q.Outcome, q.Live = "", true
		}
		page, err := v.Desk.Ledger.RunPage(ctx, q)
		l := v.newList("Runs", "/runs", page.Next, menu{Name: "verdict", Label: "Any verdict", Options: options(model.Pass, model.Fail, model.Unknown)},
			menu{Name: "outcome", Label: "Any outcome", Options: options(running, model.Finished, model.Crashed, model.Timeout, model.Stopped, model.Limit,
				model.Auth, model.Budget, model.Unreadable, model.Lost, model.NotStarted)})
		for _, r := range page.Items {
			title, failed := runTitle(ctx, v.Desk, r)
			l.Runs, err = append(l.Runs, runRowOf(r, title, v.Desk.Now())), cmp.Or(err, failed)
		}
		return l.Title, l, err
	})
}
