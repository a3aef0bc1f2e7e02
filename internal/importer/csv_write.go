package importer

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"sezwho/internal/model"
)

// listMarks separate the values in one cell.
const listMarks = ",;\n"

// ownHeader is a promise: columns may be added at the end, and never renamed.
func ownHeader() []string {
	return []string{"id", "kind", "title", "state", "owner", "priority", "labels", "after", "due", "held", "text"}
}

// Row is a task as list --csv writes it. Its Status is the task's state, and its Body the whole text.
type Row struct {
	Item
	Kind model.TaskKind
}

// WriteCSV writes tasks so that a spreadsheet shows them as text, and Read gets them back.
func WriteCSV(to io.Writer, rows []Row) error {
	table := [][]string{ownHeader()}
	for _, r := range rows {
		var due string
		if !r.Due.IsZero() {
			due = r.Due.UTC().Format(time.RFC3339)
		}
		cells := []string{r.Ref, string(r.Kind), r.Title, r.Status, joinList(r.Owner), strconv.Itoa(int(r.Priority)),
			joinList(r.Labels...), joinList(r.After...), due, strconv.FormatBool(r.Held), r.Body}
		for i, cell := range cells {
			if formula(cell) {
				cells[i] = "'" + cell
			}
		}
		table = append(table, cells)
	}
	return csv.NewWriter(to).WriteAll(table)
}

func joinList(values ...string) string {
	written := make([]string, len(values))
	for i, value := range values {
		if written[i] = value; value != "" && (blank(value) || strings.ContainsAny(value, listMarks+`"`)) {
			written[i] = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
	}
	return strings.Join(written, ", ")
}

// formula reports whether a spreadsheet could run the cell, or could once it has lost the apostrophes that it starts with.
func formula(cell string) bool {
	return strings.IndexAny(strings.TrimLeftFunc(cell, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) }), "=+-@＝＋－＠") == 0
}

func unguard(cell string) string {
	if formula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}
