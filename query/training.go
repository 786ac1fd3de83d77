package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/query/internal/link"
)

const (
	// MaxTrainingDays is the longest range of a training set.
	MaxTrainingDays   = 366
	usualTrainingDays = 30

	actionTrainingCount    = "training_set.count"
	actionTrainingDownload = "training_set.download"
)

// TrainingRequest is the kind of read that TrainingSize makes, for Refuse.
var TrainingRequest = Request{actionTrainingCount, auth.MakeTrainingSets, event.MLTraining}

// Training defines a training set, which has a row for each search of the tenants that have opted in.
// docs/operate/training-sets.md says what the rows hold.
type Training struct {
	// From and To are UTC dates, and To is not included. By default they are the last 30 days whose labels are complete.
	From string `json:"from"`
	To   string `json:"to"`
	// Fields are features besides the standard ones, under the names that a question gives them.
	Fields []string `json:"fields"`
}

// TrainingSize is how much a set holds at one moment.
type TrainingSize struct {
	Rows    int64 `json:"rows"`
	Tenants int   `json:"tenants"`
	// Days counts those of its range on which enough tenants had a search. The others have no rows.
	Days int `json:"days"`
}

// TrainingEnd returns the end of the last UTC day to whose searches no click can still belong.
func TrainingEnd(now time.Time) time.Time {
	return now.UTC().Add(-link.Reach * time.Millisecond).Truncate(day)
}

// Dated returns the definition with both of its dates, or a 400.
func (t Training) Dated(now time.Time) (Training, error) {
	end := TrainingEnd(now)
	to, err := time.Parse(time.DateOnly, cmp.Or(t.To, end.Format(time.DateOnly)))
	if err != nil {
		return t, problem.Invalid("to must be a date, such as 2026-12-01. A set covers whole UTC days.")
	}
	from, err := time.Parse(time.DateOnly, cmp.Or(t.From, to.AddDate(0, 0, -usualTrainingDays).Format(time.DateOnly)))
	switch {
	case err != nil:
		return t, problem.Invalid("from must be a date, such as 2026-12-01. A set covers whole UTC days.")
	case to.After(end) || !from.Before(end):
		return t, problem.Invalid("A click can come 24 hours after its search, so the last day whose labels are complete is %s. The range must end by %s 00:00 UTC.",
			end.Add(-day).Format(time.DateOnly), end.Format(time.DateOnly))
	case !from.Before(to):
		return t, problem.Invalid("from must be before the end of the range.")
	case to.Sub(from) > MaxTrainingDays*day:
		return t, problem.Invalid("A set covers at most %d days.", MaxTrainingDays)
	}
	t.From, t.To = from.Format(time.DateOnly), to.Format(time.DateOnly)
	return t, nil
}

// train takes a read of a training set through the gate. setID is "" for a set that has yet to be stored.
func (s *Service) train(ctx context.Context, p auth.Principal, action, setID string, t Training, run func(*trainer) error) error {
	t, invalid := t.Dated(s.db.Now())
	columns, audited, err := trainingColumns(t.Fields)
	r := read{
		action: action, needs: auth.MakeTrainingSets, purpose: event.MLTraining, during: Range{From: t.From, To: t.To},
		shape: map[string]any{"fields": audited}, invalid: cmp.Or(invalid, err),
	}
	if setID != "" {
		r.shape["set"] = setID
	}
	return s.gate(ctx, p, r, func(sc *scope) error {
		waiting, stopWaiting := context.WithTimeout(ctx, trainingPatience)
		defer stopWaiting()
		release, err := s.trainings.Take(waiting, rand.Text()) // as no tenant's
		if err != nil {
			return err
		}
		defer release()
		return run(&trainer{scope: sc, columns: columns, used: map[string]string{}})
	})
}

// TrainingSize counts what a set would hold now. It refuses one that would hold nothing.
func (s *Service) TrainingSize(ctx context.Context, p auth.Principal, t Training) (size TrainingSize, err error) {
	if err := s.train(ctx, p, actionTrainingCount, "", t, func(tr *trainer) error {
		found, err := tr.scan(ctx, tr.span, nil, nil)
		if err != nil {
			return err
		}
		tr.add(found)
		size, err = tr.finish()
		return err
	}); err != nil {
		return TrainingSize{}, err
	}
	return size, nil
}

// TrainingRows are some rows of a set, in an order that follows from nothing but their values.
type TrainingRows struct {
	Columns []TrainingColumn
	// Rows have a code for each column, and Values[column][code] spells it. Code 0 is an absent value.
	Rows   [][]uint32
	Values [][]string
}

// StreamTraining makes a set from the events as they are now, and passes it to write, some hours at a time.
// The audit log of each tenant has an entry before any of its rows is passed on.
// After an error, what was written is not the whole, and the caller must not let it pass for that.
func (s *Service) StreamTraining(ctx context.Context, p auth.Principal, setID string, t Training, write func(TrainingRows) error) error {
	return s.train(ctx, p, actionTrainingDownload, setID, t, func(tr *trainer) error {
		for month := monthOf(tr.span.from); month.Before(tr.span.to); month = monthAfter(month) {
			if err := tr.streamMonth(ctx, month, write); err != nil {
				return err
			}
		}
		// The gate then writes a second entry, which says how much was sent.
		tr.committed = false
		_, err := tr.finish()
		return err
	})
}

// streamMonth first finds the values that are common in a month, and then reads the set's rows of it.
func (tr *trainer) streamMonth(ctx context.Context, month time.Time, write func(TrainingRows) error) error {
	words, found, err := tr.survey(ctx, month)
	if err != nil {
		return err
	}
	for _, hours := range found.stretches(tr.span) {
		found, rows, err := tr.gather(ctx, hours, words)
		if err == nil && len(rows.Rows) > 0 {
			if err = tr.announce(ctx, found); err == nil {
				tr.add(found)
				err = write(rows)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// announce writes the audit entries that must come before some rows leave: the platform's, and one for each new project.
func (tr *trainer) announce(ctx context.Context, found turnout) error {
	if !tr.committed {
		if err := tr.commit(ctx); err != nil {
			return err
		}
	}
	fresh := map[string]audit.Record{}
	for _, d := range found {
		for projectID, tenantID := range d.projects {
			if tr.used[projectID] == "" {
				// A tenant learns of the set, and nothing of who else is in it.
				fresh[projectID] = audit.Record{
					Chain: tenantID, Actor: tr.record.Actor, Action: actionTrainingDownload, Purpose: tr.purpose, ProjectID: projectID, Detail: tr.record.Detail,
				}
			}
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := tr.service.db.Tx(ctx, func(tx *store.Tx) error {
		for _, r := range fresh {
			if err := tr.service.audit.AppendTx(ctx, tx, r); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return problem.Unavailable(err, "The audit log cannot be written right now, so the request was not served.")
	}
	return nil
}

// add counts some days, or hours of them, as part of the set.
func (tr *trainer) add(found turnout) {
	for number, d := range found {
		if !slices.Contains(tr.days, number) {
			tr.days = append(tr.days, number)
		}
		for _, rows := range d.hours {
			tr.rows += int64(rows)
		}
		for projectID, tenantID := range d.projects {
			tr.used[projectID] = tenantID
		}
	}
}

// finish notes the set's size in the audit entry, or refuses a set with no rows.
func (tr *trainer) finish() (TrainingSize, error) {
	if tr.rows == 0 {
		return TrainingSize{}, problem.New(http.StatusUnprocessableEntity, "too_few_tenants",
			"No day of the range has searches from %d tenants that allow training, so the set would be empty.", MinGroupTenants)
	}
	tenants := map[string]bool{}
	for _, tenantID := range tr.used {
		tenants[tenantID] = true
	}
	tr.note("rows", tr.rows)
	tr.note("tenants", len(tenants))
	return TrainingSize{Rows: tr.rows, Tenants: len(tenants), Days: len(tr.days)}, nil
}
