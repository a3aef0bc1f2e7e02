package run

import (
	"fmt"

	"sezwho/internal/agent"
	"sezwho/internal/config"
	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// means is what a profile gives a run beyond the usual.
type means struct {
	workspace string
	grants    []model.Grant
	commands  map[string]config.Command
	mirror    model.Mirror
	// polls is set if no hook will bring it mail.
	polls bool
}

const lastingWords = "This directory is a lasting workspace: what you leave in it is there for your later runs. Leave sezwho's settings, prompts and scripts as they are: a change to them is reported to the operator."

func meansOf(d *desk.Desk, asked, actual *Worker) means {
	p := asked.Profile
	return means{p.Workspace, p.Grants, d.Config.Commands, p.Publish, actual.Program != nil && !agent.Hooked(actual.Program)}
}

func (r *runner) means() means {
	if r.duty != model.Working && r.duty != model.Waking {
		return means{}
	}
	return meansOf(r.Desk, r.Worker, r.worker)
}

func (b *page) granted(m means) {
	if m.polls {
		b.line("- `sezwho mail` prints what the operator has sent you since you started.")
	}
	for _, grant := range m.grants {
		switch grant {
		case model.MayAdd:
			b.line("- `sezwho add TEXT [--due 8h] [--kind promise]` records a task. It waits for the operator, who gives it its checks.")
		case model.MayJob:
			b.line("- `sezwho job` reports on the long jobs, and `sezwho job add --help` says how to register one. Do that at its launch.")
		case model.MayReply:
			b.line("- `sezwho reply ID --file PATH` answers an inbox item. Add --claim if that is all that it asked for.")
		case model.MayPublish:
			what := "the work that sezwho has verified"
			if m.mirror.From != "" {
				what = "the folder " + m.mirror.From + " as it is now"
			} else if m.workspace != "" {
				what = "this directory as it is now"
			}
			b.line("- `sezwho publish` pushes " + what + ".")
		default:
			line := fmt.Sprintf("- `sezwho gate [--input PATH] %s [ARG]...` has sezwho run the operator's command of that name", grant)
			if sends := m.commands[string(grant)].Sends; sends != "" {
				line += ", on a copy of " + sends
			}
			b.line(line + ".")
		}
	}
}
