package importer

import (
	"cmp"
	"strings"
)

// bead is a line of bd export. Its "owner" is who made it, and not who owes it.
type bead struct {
	Record                                string `json:"_type"`
	ID, Title, Status, Priority, Assignee word
	Description, Design, Notes            string
	Acceptance                            string `json:"acceptance_criteria"`
	Type                                  string `json:"issue_type"`
	CloseReason                           string `json:"close_reason"`
	Due                                   word   `json:"due_at"`
	Template                              bool   `json:"is_template"`
	Labels                                list[word]
	Comments                              list[comment]
	Dependencies                          list[struct {
		On   word `json:"depends_on_id"`
		Type string
		// bd show writes the issue that is depended on in place of the link.
		ID   word
		Kind string `json:"dependency_type"`
	}]
}

func (x *Export) beads(name, text string) {
	eachObject(x, name, text, func(at Place, b bead) {
		if b.Record != "" && squash(b.Record) != "issue" || squash(string(b.Status)) == "tombstone" || b.Template {
			x.Skipped++
			return
		} else if oneLine(string(b.ID)) == "" {
			x.Fault(at, "it has no id, so it is not a Beads issue: make the file with bd export")
			return
		}
		item := Item{Place: at, Ref: string(b.ID), Title: string(b.Title), Owner: string(b.Assignee), Labels: texts(b.Labels)}
		item.Body = section(section(section(b.Description, "Design", b.Design), "Acceptance criteria", b.Acceptance), "Notes", b.Notes)
		item.Body = withComments(item.Body, b.Comments)
		if kind := strings.ToLower(oneLine(b.Type)); kind != "task" {
			item.Labels = append(item.Labels, kind)
		}
		x.status(&item, string(b.Status))
		if item.Closed && b.CloseReason != "" && squash(b.CloseReason) != "closed" {
			item.Status += ": " + b.CloseReason
		}
		x.priority(&item, string(b.Priority))
		x.due(&item, string(b.Due), eitherOrder)
		for _, d := range b.Dependencies {
			// The other types, such as related and discovered-from, hold nothing up.
			switch on := string(cmp.Or(d.On, d.ID)); squash(cmp.Or(d.Type, d.Kind)) {
			case "", "blocks", "conditionalblocks", "waitsfor":
				item.After = append(item.After, on)
			case "parentchild":
				item.Parent = on
			}
		}
		x.add(item)
	})
}
