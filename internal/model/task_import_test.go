package model

import "testing"

func TestAnImportIsAtMostAClaim(t *testing.T) {
	task := &Task{ID: "k3f9qa"}
	forged := event(t, Operator, Imported{})
	forged.Body = []byte(`{"closed":true,"status":"done","state":"done","queued":true,"spec":{"checks":[{"run":"true"}]},"text":"A","edition":1}`)
	if err := task.Fold(forged); err != nil || task.State != Claimed || task.Queued || task.Spec.Checks != nil {
		t.Errorf("got %v, %+v", err, task)
	}
	if task.Fold(event(t, Agent, Imported{Edition: 2})) == nil || takenTask(t).Fold(forged) == nil {
		t.Error("an import is the operator's, and is only for tasks that were imported")
	}
}

func TestImportsOnTwoMachinesAgree(t *testing.T) {
	first := Imported{Entry: Entry{Title: "Old", Labels: []string{"a"}}, Text: "Old", Edition: 1}
	second := Imported{Entry: Entry{Title: "New", Labels: []string{"a"}, Closed: true}, Text: "New", Edition: 2}
	for _, order := range [][]Body{{first, first, Edited{RemoveLabels: []string{"a"}}, second, second}, {first, second, Edited{RemoveLabels: []string{"a"}}, first}} {
		task := &Task{ID: "k3f9qa"}
		for _, body := range order {
			_ = task.Fold(event(t, Operator, body))
		}
		if task.Title != "New" || task.State != Claimed || task.Revision != 2 || len(task.Labels)+len(task.Conflicts) > 0 {
			t.Errorf("got %+v", task)
		}
	}
}
