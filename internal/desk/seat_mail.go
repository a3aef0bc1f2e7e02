package desk

import (
	"context"
	"slices"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// Parcel is mail with its attachments' content, for a reader who cannot reach git.
type Parcel struct {
	MailView
	Files []File `json:"files"`
}

// Collect hands over what the operator has sent since the run began. It is marked in
// the write that finds it, so that of several hooks or runs that ask at once, one gets it.
func (s *Seat) Collect(ctx context.Context, _ struct{}) (parcels []Parcel, err error) {
	parcels = []Parcel{}
	// This is asked after each use of a tool, so it takes the ledger's lock only when there is some.
	if fresh, err := s.fresh(ctx, s.Project.Ledger.View); len(fresh) == 0 || err != nil {
		return parcels, err
	}
	err = s.Project.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		fresh, err := s.fresh(ctx, tx.View)
		for _, m := range fresh {
			parcel := Parcel{ViewMail(m), []File{}}
			parcel.Text = s.desk().MailText(m)
			for _, a := range m.Attachments {
				if content, err := s.Project.Repo.Read(ctx, a.Blob); err == nil {
					parcel.Files = append(parcel.Files, File{a.Name, []byte(content)})
				}
			}
			parcels = append(parcels, parcel)
			if err := tx.Append(ctx, Self(), m.ID.Subject(), model.Delivery{Run: s.Run}); err != nil {
				return err
			}
		}
		return err
	})
	return parcels, err
}

func (s *Seat) fresh(ctx context.Context, view ledger.View) ([]*model.Mail, error) {
	if s.Duty == model.WritingTests {
		return nil, nil
	}
	filter := ledger.MailFilter{To: s.Reader, Unread: true, Topic: model.Written}
	if s.Duty == model.Working {
		filter.Task = s.Case.Task.ID
	}
	all, err := view.Mails(ctx, filter)
	if s.Agent != s.Reader && err == nil {
		var own []*model.Mail
		own, err = view.Mails(ctx, ledger.MailFilter{To: s.Agent, Unread: true, Topic: model.Written})
		all = append(all, slices.DeleteFunc(own, func(m *model.Mail) bool { return m.Task != "" })...)
	}
	return slices.DeleteFunc(all, func(m *model.Mail) bool {
		return m.From.Role == model.Agent || m.To == model.TheOperator || m.Task != "" && m.Task != filter.Task ||
			slices.ContainsFunc(s.Told, func(told *model.Mail) bool { return told.ID == m.ID })
	}), err
}
