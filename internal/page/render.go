package page

import (
	"cmp"
	"context"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"sezwho/internal/desk"
	"sezwho/internal/gate"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/redact"
	"sezwho/internal/site"
)

// templates is parsed on first use, since every prompt hook pays for init.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(helpers()).ParseFS(files, "templates/*.html"))
})

func asset(name string) string {
	text, _ := files.ReadFile("assets/" + name)
	return string(text)
}

var assetVersion = sync.OnceValue(func() string { return string(model.HashOf([]byte(asset("page.css") + asset("page.js"))))[:12] })

func assetNamed(urlPath string) (string, bool) {
	name := path.Base(urlPath)
	return "assets/" + name, asset(name) != ""
}

// draw spells out control characters as a terminal's output does. Doing that to the finished markup means that no field can be forgotten.
func draw[T any](name string, data T) (string, error) {
	var raw, safe strings.Builder
	if err := templates().ExecuteTemplate(&raw, name, data); err != nil {
		return "", err
	}
	safe.Grow(raw.Len())
	for _, r := range strings.ReplaceAll(raw.String(), "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String(), nil
}

// personal fits markup that all sessions share to one of them. A quote in anyone's text is escaped, so these match only our own attributes.
func personal(markup, base, csrf string) string {
	base = template.HTMLEscapeString(base)
	return strings.NewReplacer(` href="/`, ` href="`+base+`/`, ` action="/`, ` action="`+base+`/`, ` data-follow="/`, ` data-follow="`+base+`/`,
		`name="csrf" value=""`, `name="csrf" value="`+template.HTMLEscapeString(csrf)+`"`).Replace(markup)
}

// upkeep is how an open page stays current.
type upkeep string

// A pushed page is sent its content, a fetched one asks again after a write, and a still one keeps what a person is reading or deciding on.
const (
	pushed  upkeep = "push"
	fetched upkeep = "fetch"
	still   upkeep = "still"
	saved   upkeep = "file"
)

// pulse is the part of every page that changes by itself.
type pulse struct {
	Operator bool
	Now      time.Time
	Position int64
	Stop     *gate.Stop
	Pending  int
}

func pulseOf(ctx context.Context, d *desk.Desk, role site.Role) (p pulse, err error) {
	p = pulse{Operator: role == site.Operator, Now: d.Now()}
	p.Position, err = d.Ledger.Position(ctx)
	p.Stop, _ = errors.AsType[*gate.Stop](gate.CheckStop(ctx, d.Project))
	needs := []ledger.Need{ledger.NeedsAnswer, ledger.NeedsDecision}
	if role == site.Reviewer {
		needs = []ledger.Need{ledger.NeedsReview}
	}
	for _, need := range needs {
		n, failed := d.Ledger.CountNeedy(ctx, need, p.Now)
		p.Pending, err = p.Pending+n, cmp.Or(err, failed)
	}
	return p, err
}

// frame is what surrounds a page. One with no Project has no navigation.
type frame struct {
	pulse
	Title, Project, Tab string
	Upkeep              upkeep
	Base, CSRF, Name    string
	Role                site.Role
	Projects            []site.Project
	Notice              string
	// Head loads the style and the script.
	Head template.HTML
}

// compose puts a page in its frame.
func compose[T any](f frame, name string, data T) (string, error) {
	top, topErr := draw("top", f)
	body, bodyErr := draw(name, data)
	bottom, bottomErr := draw("bottom", f)
	head, err := draw("head", f)
	// The links to other projects and to assets are not under this project's base.
	projects, projectsErr := draw("projects", f)
	return head + personal(top+body+bottom, f.Base, f.CSRF) + projects + "</body></html>", cmp.Or(topErr, bodyErr, bottomErr, projectsErr, err)
}

func send[T any](w http.ResponseWriter, status int, f frame, name string, data T) error {
	f.Head = template.HTML(`<link rel="icon" href="/assets/icon.svg"><link rel="stylesheet" href="/assets/page.css?v=` + assetVersion() +
		`"><script type="module" src="/assets/page.js?v=` + assetVersion() + `"></script>`)
	text, err := compose(f, name, data)
	if err == nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
	return err
}

// visit is one request for a page.
type visit struct {
	*site.Visit
	w http.ResponseWriter
	r *http.Request
	// reopened counts the other tasks that a form has reopened, if any.
	reopened string
}

func projectName(d *desk.Desk) string { return filepath.Base(d.Repo.Root) }

// show sends a page. The position is read before its data, so that a write between the two is not missed.
func show[T any](v *visit, tab string, how upkeep, name string, read func(context.Context) (title string, data T, err error)) error {
	ctx := v.r.Context()
	p, err := pulseOf(ctx, v.Desk, v.Role)
	if err != nil {
		return err
	}
	title, data, err := read(ctx)
	if err != nil {
		return err
	}
	return send(v.w, http.StatusOK, frame{pulse: p, Title: title, Project: projectName(v.Desk), Tab: tab, Upkeep: how,
		Base: v.Base, CSRF: v.CSRF, Name: v.Name, Role: v.Role, Projects: v.Projects, Notice: v.notice(ctx)}, name, data)
}

func (v *visit) param(name string) string { return strings.TrimSpace(v.r.FormValue(name)) }

// number reads a parameter that cannot be negative. It is zero if absent.
func (v *visit) number(name string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(v.param(name), "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, model.Misuse(name + " must be a whole number, zero or more")
	}
	return n, nil
}

// discreet is for text that, unlike the ledger's, has not been through the redactor.
func (v *visit) discreet(text string) string {
	if v.Private {
		return text
	}
	return redact.Text(text)
}

// link is a path with pairs of parameters, less those that are empty.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
