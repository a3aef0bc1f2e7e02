package web

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"sezwho/internal/config"
	"sezwho/internal/project"
	"sezwho/internal/site"
)

// projectPrefix starts the paths of the machine's other projects, each under the name of its state folder.
const projectPrefix = "/projects/"

// projects is what a server shows. Others are opened when first asked for.
type projects struct {
	Options
	homeDir string
	home    *watcher

	mu     sync.Mutex
	opened map[string]shown
}

// shown is a project as one request gets it.
type shown struct {
	project *project.Project
	watcher *watcher
	base    string
	// health is nil for a project that this serve does not observe.
	health func() error
}

func newProjects(o Options) *projects {
	d := o.Current()
	return &projects{Options: o, homeDir: d.Dir, home: &watcher{ledger: d.Ledger}, opened: map[string]shown{}}
}

// pick returns the project of that name, or with none the one being served, and all that the caller may see.
func (ps *projects) pick(ctx context.Context, name, root string, roams bool) (shown, []site.Project, error) {
	home := shown{ps.Current().Project, ps.home, root, ps.Health}
	list := []site.Project{{Name: filepath.Base(home.project.Repo.Root), Base: root}}
	var others []project.Listed
	if ps.Others != nil && roams {
		others = slices.DeleteFunc(project.All(home.project.Home), func(l project.Listed) bool { return l.Dir == ps.homeDir })
	}
	for _, other := range others {
		label := filepath.Base(other.Root)
		if slices.ContainsFunc(list, func(p site.Project) bool { return p.Name == label }) {
			label = filepath.Join(filepath.Base(filepath.Dir(other.Root)), label)
		}
		list = append(list, site.Project{Name: label, Base: root + projectPrefix + filepath.Base(other.Dir)})
	}
	if name == "" || name == filepath.Base(ps.homeDir) {
		return home, list, nil
	}
	i := slices.IndexFunc(others, func(l project.Listed) bool { return filepath.Base(l.Dir) == name })
	if i < 0 {
		return shown{}, nil, site.Fault{Status: http.StatusNotFound, Text: "no such project is shown here: it takes serve --all, and an operator's or a viewer's token"}
	}
	other, err := ps.open(ctx, others[i])
	other.base = list[i+1].Base
	return other, list, err
}

// open reads the project's settings for each request, since nothing else here follows them. Broken ones give way to the last good.
func (ps *projects) open(ctx context.Context, l project.Listed) (shown, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	other, known := ps.opened[l.Dir]
	if !known {
		p, err := ps.Others(ctx, l.Root)
		if err != nil {
			return other, err
		}
		other = shown{project: p, watcher: &watcher{ledger: p.Ledger}}
	} else if settings, err := config.Load(l.Root); err == nil {
		p := *other.project
		p.Config, other.project = settings, &p
	}
	ps.opened[l.Dir] = other
	return other, nil
}

func (ps *projects) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, other := range ps.opened {
		_ = other.project.Close()
	}
}
