package intake

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"unicode"

	"sezwho/internal/inbox"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

func orderID(digest model.Hash) model.OrderID { return model.OrderID(digest[:32]) }

// parseOrder reads a listed sender's message as an order, with a reason or an answer as its words. It is strict,
// since "stop using tabs" is a request. A leading / or ! leaves less doubt.
func parseOrder(ctx context.Context, view ledger.View, m inbox.Message) (order model.Ordered, words string, err error) {
	says := strings.TrimSpace(m.Says)
	if says == "" {
		return order, "", nil
	}
	parts := regexp.MustCompile(`(?is)^([/!]?)(stop|resume|status|accept|answer)(?:@\w+)?([.!]* *\n|:|\s|[.!?]*$)\s*(.*)$`).FindStringSubmatch(says)
	if parts == nil {
		return answerTo(ctx, view, m)
	}
	verb, rest := model.Verb(strings.ToLower(parts[2])), parts[4]
	marked, bare := parts[1] != "", strings.Trim(rest, ".!? ") == ""
	name := strings.TrimRight(append(strings.Fields(rest), "")[0], ".:,")
	after := strings.TrimLeft(strings.TrimPrefix(rest, name), ".:, \t\n")
	filler := regexp.MustCompile(`(?i)^(now|please|it|all|everything)[.!]*$`).MatchString(rest)
	switch {
	case verb == model.OrderStop:
		// Below a line that says only stop, a mail has its greeting and signature.
		if bare || marked || filler || parts[3] == ":" || strings.Contains(parts[3], "\n") {
			return model.Ordered{Verb: verb}, rest, nil
		}
	case m.HasAttachments():
		// An order keeps no files.
	case verb == model.OrderResume, verb == model.OrderStatus:
		// These keep no words either, and "/status returns 500" is a request.
		if bare || marked && filler {
			return model.Ordered{Verb: verb}, "", nil
		}
	default:
		task, err := named(ctx, view, model.TaskID(name))
		// A mistyped id is still an order, so that its sender hears of the slip.
		if marked || verb == model.OrderAccept && after == "" || verb == model.OrderAnswer && task != nil && task.Question != nil {
			return model.Ordered{Verb: verb, Task: model.TaskID(name[:min(len(name), 80)])}, after, nil
		} else if _, unknown := errors.AsType[*ledger.LookupError](err); err != nil && !unknown {
			return order, "", err
		}
	}
	return answerTo(ctx, view, m)
}

// named finds a task by its id or key, or by enough of its id that no ordinary word is taken for it.
func named(ctx context.Context, view ledger.View, name model.TaskID) (*model.Task, error) {
	const shortestPrefix = 4
	unknown := &ledger.LookupError{Noun: model.TaskNoun, Prefix: string(name)}
	if name == "" {
		return nil, unknown
	}
	task, err := view.Task(ctx, name)
	if err == nil && len(name) < shortestPrefix && !strings.EqualFold(task.Name(), string(name)) {
		return nil, unknown
	}
	return task, err
}

// answerTo takes a reply to one of our messages for an answer, if that names a single task and the task has a question.
func answerTo(ctx context.Context, view ledger.View, m inbox.Message) (order model.Ordered, words string, err error) {
	if m.Answers == "" || m.HasAttachments() {
		return order, "", nil
	}
	tasks, err := view.Among(ctx, strings.FieldsFunc(m.Answers, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }))
	if len(tasks) != 1 || tasks[0].Question == nil {
		return order, "", err
	}
	return model.Ordered{Verb: model.OrderAnswer, Task: tasks[0].ID}, strings.TrimSpace(m.Says), err
}
