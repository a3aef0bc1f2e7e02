// Package api is /api/v1 and /metrics: the command line's operations and its JSON, over HTTP.
package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/project"
	"sezwho/internal/redact"
	"sezwho/internal/site"
)

const root = "/api/v1"

// Who may call what.
var (
	everyone  = []site.Role{site.Viewer, site.Agent, site.Reviewer, site.Operator}
	onlookers = []site.Role{site.Viewer, site.Operator}
	readers   = []site.Role{site.Viewer, site.Reviewer, site.Operator}
	workers   = []site.Role{site.Agent, site.Reviewer, site.Operator}
	guests    = []site.Role{site.Agent, site.Reviewer}
	judges    = []site.Role{site.Reviewer, site.Operator}
	operators = []site.Role{site.Operator}
)

// endpoint is a route with all that the OpenAPI document says of it.
type endpoint struct {
	site.Route
	name, summary string
	// in is the query of a GET, and otherwise the body.
	in, out reflect.Type
	// media is set for an answer that is not JSON.
	media string
}

func endpoints() []endpoint {
	return slices.Concat(taskEndpoints(), workEndpoints(), decisionEndpoints(), runEndpoints(), projectEndpoints(), outwardEndpoints(), []endpoint{
		stream("events", "GET "+root+"/events", "Follow the ledger, as server-sent events", onlookers, "text/event-stream", events),
		stream("metrics", "GET /metrics", "Read the figures, in Prometheus's text format", onlookers, "text/plain; version=0.0.4; charset=utf-8", metrics),
		op("openapi", "GET /openapi.json", "Read this document", everyone, func(context.Context, call, nothing) (json.RawMessage, error) { return document() }),
	})
}

// Routes lists the API.
func Routes() (routes []site.Route) {
	for _, e := range endpoints() {
		routes = append(routes, e.Route)
	}
	return routes
}

// call is one request, with the id in its path.
type call struct {
	*site.Visit
	id string
}

func (c call) task() model.TaskID { return model.TaskID(c.id) }

// isGuest is true of a caller that may be a model, and so gets what an agent in a run would.
func (c call) isGuest() bool { return c.Role == site.Agent || c.Role == site.Reviewer }

func (c call) guest() (*desk.Guest, error) {
	return c.Desk.Guest(desk.Pass{Name: c.Name, Reviews: c.Role == site.Reviewer})
}

// shown is the task after a change of the operator's.
func (c call) shown(ctx context.Context, task *model.Task, err error) (desk.TaskView, error) {
	if err != nil {
		return desk.TaskView{}, err
	}
	return c.Desk.Show(ctx, task.ID)
}

type nothing struct{}

// op makes an endpoint that answers with JSON.
func op[In, Out any](name, pattern, summary string, roles []site.Role, do func(context.Context, call, In) (Out, error)) endpoint {
	method, path, _ := strings.Cut(pattern, " ")
	handle := func(w http.ResponseWriter, r *http.Request, v *site.Visit) error {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return err
		}
		var in In
		if err := decode(r, body, &in); err != nil {
			return err
		}
		said := &remarks{}
		v.Desk = v.Desk.Speaking(said)
		act := func() reply {
			var out Out
			err := v.Desk.Expire(r.Context())
			// A ledger that cannot be written must keep nobody from looking, or from STOP.
			if err == nil || method == http.MethodGet || name == "stop" {
				out, err = do(r.Context(), call{v, r.PathValue("id")}, in)
			}
			return replyOf(out, err, said.all)
		}
		if key := r.Header.Get(keyHeader); key != "" && method != http.MethodGet {
			return once(w, r, v, key, body, act)
		}
		act().write(w)
		return nil
	}
	return endpoint{site.Route{Pattern: method + " " + root + path, Roles: roles, Handle: handle}, name, summary, reflect.TypeFor[In](), reflect.TypeFor[Out](), ""}
}

// stream makes a GET that writes its own answer.
func stream[In any](name, pattern, summary string, roles []site.Role, media string, do func(http.ResponseWriter, *http.Request, call, In) error) endpoint {
	handle := func(w http.ResponseWriter, r *http.Request, v *site.Visit) error {
		var in In
		if err := decode(r, nil, &in); err != nil {
			return err
		}
		w.Header().Set("Content-Type", media)
		return do(w, r, call{v, r.PathValue("id")}, in)
	}
	return endpoint{site.Route{Pattern: pattern, Roles: roles, Handle: handle}, name, summary, reflect.TypeFor[In](), nil, media}
}

// reply is a whole answer, which can be kept and given again.
type reply struct {
	Status  int             `json:"status"`
	Body    json.RawMessage `json:"body"`
	Remarks []string        `json:"remarks,omitempty"`
}

// failure is the command line's JSON for an error.
type failure struct {
	Error    string `json:"error"`
	ExitCode int    `json:"exit_code" jsonschema:"What the command line would have exited with"`
}

func replyOf[T any](value T, err error, remarks []string) reply {
	var body []byte
	if err == nil {
		body, err = json.Marshal(value)
	}
	if err != nil {
		return failed(site.StatusOf(err), err)
	}
	return reply{http.StatusOK, body, remarks}
}

func failed(status int, err error) reply {
	code := map[int]int{http.StatusBadRequest: 2, http.StatusNotFound: 2, http.StatusMethodNotAllowed: 2, http.StatusUnprocessableEntity: 2,
		http.StatusRequestEntityTooLarge: 2, http.StatusUnauthorized: 3, http.StatusForbidden: 3, http.StatusLocked: 4}[status]
	body, _ := json.Marshal(failure{redact.Text(err.Error()), max(code, 1)})
	return reply{Status: status, Body: body}
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	for _, remark := range r.Remarks {
		w.Header().Add("Sezwho-Note", remark)
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(append(r.Body, '\n'))
}

// Failure writes an error.
func Failure(w http.ResponseWriter, status int, err error) { failed(status, err).write(w) }

// remarks keeps what the command line would have said on stderr, in a form that a header can hold.
type remarks struct {
	mu  sync.Mutex
	all []string
}

var _ project.Voice = (*remarks)(nil)

func (*remarks) Step(string)        {}
func (*remarks) Activity(string)    {}
func (r *remarks) Warn(text string) { r.Note(text) }

func (r *remarks) Note(text string) {
	const most, longest = 8, 400
	line := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return ' '
		}
		return c
	}, redact.Text(text))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.all) < most {
		r.all = append(r.all, line[:min(len(line), longest)])
	}
}
