package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"sezwho/internal/model"
)

// Audit is what Verify found.
type Audit struct {
	Events   int      `json:"events"`
	Writers  int      `json:"writers"`
	Problems []string `json:"problems"`
}

// Verify checks every chain, its heads, and that the projections are what the events fold to.
func (l *Ledger) Verify(ctx context.Context) (Audit, error) {
	audit := Audit{Problems: []string{}}
	err := l.exclusively(func() error {
		// The trial rebuild is never committed.
		tx, err := l.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		view := View{tx}

		pages, err := column[string](ctx, view, `PRAGMA integrity_check`)
		if err != nil {
			return err
		}
		if !slices.Equal(pages, []string{"ok"}) {
			audit.Problems = append(audit.Problems, "the database file is damaged: "+pages[0])
			return nil
		}
		writers, err := column[model.WriterID](ctx, view, `SELECT writer FROM events UNION SELECT writer FROM heads`)
		if err != nil {
			return err
		}
		remembered, err := l.rememberedWriters()
		if err != nil {
			return err
		}
		for _, writer := range slices.Compact(slices.Sorted(slices.Values(append(writers, remembered...)))) {
			if err := l.verifyChain(ctx, view, writer, &audit); err != nil {
				return err
			}
		}
		same, err := matchesRebuild(ctx, tx)
		if err == nil && !same {
			audit.Problems = append(audit.Problems, "the stored state is not what the events fold to: sezwho ledger rebuild derives it again")
		}
		return err
	})
	return audit, err
}

func (l *Ledger) verifyChain(ctx context.Context, v View, writer model.WriterID, audit *Audit) error {
	audit.Writers++
	var previous model.Event
	var opening model.WriterStarted
	err := v.each(ctx, func(rows *sql.Rows) error {
		var row model.Event
		var stored []byte
		if err := rows.Scan(&row.ID, &row.Seq, &row.Lamport, &row.Subject, &stored); err != nil {
			return err
		}
		audit.Events++
		e, unreadable := model.ParseEvent(stored)
		var problem string
		switch {
		case unreadable != nil || e.ID != row.ID || e.Writer != writer || e.Seq != row.Seq || e.Lamport != row.Lamport || e.Subject != row.Subject:
			problem = "was altered"
		case e.Seq == previous.Seq:
			problem = "exists twice: the chain has forked"
		case e.Seq != previous.Seq+1:
			problem = fmt.Sprintf("follows event %d: those between are missing", previous.Seq)
		case e.Prev != previous.ID || e.Lamport <= previous.Lamport:
			problem = "does not follow from the event before it"
		case e.Seq == 1 && (e.Kind != opening.Kind() || json.Unmarshal(e.Body, &opening) != nil):
			problem = "does not name the chain's key"
		}
		if problem != "" {
			audit.Problems = append(audit.Problems, fmt.Sprintf("chain %s: event %d %s", writer, row.Seq, problem))
		}
		previous = row
		return nil
	}, `SELECT id, seq, lamport, subject, data FROM events WHERE writer = ? ORDER BY seq`, writer)
	if err != nil {
		return err
	}
	_, damage, err := l.endOf(ctx, v, writer, opening.PublicKey)
	if damage != "" {
		audit.Problems = append(audit.Problems, damage)
	}
	return err
}

func matchesRebuild(ctx context.Context, tx *sql.Tx) (bool, error) {
	digest := func() (string, error) {
		sum := sha256.New()
		err := View{tx}.each(ctx, func(rows *sql.Rows) error {
			var row sql.RawBytes
			err := rows.Scan(&row)
			sum.Write(row)
			return err
		}, `SELECT json_array(id, kind, state, priority, position, free, archived, unblocks, verified, expires, doc, on_board, session, message, plan, key, current, brief,
				due, queued, inbox) FROM tasks
			UNION ALL SELECT json_array(id, noun, active, doc) FROM records
			UNION ALL SELECT json_array(identity, task) FROM checks
			UNION ALL SELECT json_array(id, doc) FROM instruments
			UNION ALL SELECT json_array(id, started, unreleased, settings, doc) FROM plans
			UNION ALL SELECT json_array(id, reader, task, topic, unread, position, doc) FROM mails
			UNION ALL SELECT json_array(id, agent, session, turn, hash, line, human, attested, at, position, doc) FROM messages
			UNION ALL SELECT json_array(id, standing, doc) FROM alarms
			UNION ALL SELECT json_array(task, prerequisite) FROM dependencies
			UNION ALL SELECT json_array(id, task, position, doc, launched, schedule) FROM runs
			UNION ALL SELECT json_array(id, doc) FROM project ORDER BY 1`)
		return string(sum.Sum(nil)), err
	}
	live, err := digest()
	if err != nil {
		return false, err
	}
	if _, err := rebuild(ctx, tx); err != nil {
		return false, err
	}
	rebuilt, err := digest()
	return live == rebuilt, err
}

// Export passes emit the stored bytes of every event, causes before effects.
func (v View) Export(ctx context.Context, emit func(stored []byte) error) error {
	return v.each(ctx, func(rows *sql.Rows) error {
		var stored sql.RawBytes
		if err := rows.Scan(&stored); err != nil {
			return err
		}
		return emit(stored)
	}, `SELECT data FROM events ORDER BY lamport, writer, id`)
}
