package importer

import (
	"cmp"
	"strings"

	"sezwho/internal/model"
)

// issue is as gh issue list --json or the REST API writes one.
type issue struct {
	link
	Title, Assignee   word
	Body              string
	Closed            bool
	StateReason       string
	RESTReason        string `json:"state_reason"`
	Labels, Assignees list[word]
	Comments          list[comment]
	BlockedBy         list[link]
	Parent            link
	ParentURL         string    `json:"parent_issue_url"`
	PullRequest       *struct{} `json:"pull_request"`
	Dependencies      struct {
		BlockedBy int `json:"blocked_by"`
	} `json:"issue_dependencies_summary"`
	// Message is set in the API's errors, and Items in its answer to a search.
	Message string
	Items   *[]issue
}

// link names an issue.
type link struct {
	Number, State word
	URL           string
	Page          string `json:"html_url"`
}

// split returns the issue's repository, if that is known, and its number.
func (l link) split() (repository, number string) {
	rest, number, _ := strings.Cut(strings.TrimSpace(cmp.Or(l.Page, l.URL)), "/issues/")
	parts := strings.Split(strings.ToLower(rest), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/"), cmp.Or(oneLine(string(l.Number)), number)
}

// from is the issue's ref as one in that repository would write it.
func (l link) from(home string) string {
	repository, number := l.split()
	if number == "" {
		return ""
	} else if repository == home || home == "" {
		repository = ""
	}
	return repository + "#" + number
}

func (x *Export) github(name, text string) {
	var home string
	var add func(Place, issue)
	add = func(at Place, i issue) {
		repository, number := i.split()
		switch {
		case i.Items != nil:
			for _, found := range *i.Items {
				add(at, found)
			}
			return
		case i.PullRequest != nil || strings.Contains(cmp.Or(i.Page, i.URL), "/pull/"):
			x.Skipped++
			return
		case number == "" && i.Message != "":
			x.Fault(at, "this is an error from GitHub, and no issue: %s", i.Message)
			return
		case number == "" || strings.Trim(number, "0123456789") != "":
			x.Fault(at, "it has neither a number nor a url: ask for them with gh issue list --json number,url,title")
			return
		}
		if home = cmp.Or(home, repository); repository != "" && repository != home {
			x.Fault(at, "it is in %s, and the first issue is in %s: import each repository from a file of its own, with --source", repository, home)
			return
		}
		item := Item{Place: at, Ref: "#" + number, URL: strings.TrimSpace(cmp.Or(i.Page, i.URL)), Title: string(i.Title), Body: withComments(i.Body, i.Comments),
			Owner: string(cmp.Or(append(i.Assignees, i.Assignee)...)), Labels: texts(i.Labels), Priority: labelled(texts(i.Labels)),
			Parent: cmp.Or(i.Parent.from(home), link{URL: i.ParentURL}.from(home))}
		if i.State == "" && i.Closed {
			i.State = "closed"
		}
		x.status(&item, strings.ToLower(string(i.State)))
		if reason := cmp.Or(i.StateReason, i.RESTReason); item.Closed && reason != "" {
			item.Status += ": " + strings.ToLower(strings.ReplaceAll(reason, "_", " "))
		}
		for _, blocker := range i.BlockedBy {
			item.After = append(item.After, blocker.from(home))
		}
		if i.Dependencies.BlockedBy > 0 && i.BlockedBy == nil {
			x.Warn(at, "the REST API does not say what blocks an issue, so that is left out: gh issue list --json blockedBy does")
		}
		x.add(item)
	}
	eachObject(x, name, text, add)
}

// labelled finds a priority in labels such as P1, "priority: high" and "high priority".
func labelled(labels []string) model.Priority {
	for _, label := range labels {
		name := squash(label)
		bare := strings.NewReplacer("priority", "", "prio", "").Replace(name)
		if p, ok := priorityOf(bare); ok && (bare != name || len(name) == 2 && name[0] == 'p' || among(name, "critical urgent")) {
			return p
		}
	}
	return model.Normal
}
