package reports

import (
	"cmp"
	"context"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// MaxExperiments is how many a project keeps.
const MaxExperiments = 200

// Experiment is a saved one. It holds no result: each look reads the events again.
type Experiment struct {
	ID string `json:"id"`
	ExperimentSettings
	CreatedAt store.Time `json:"created_at"`
}

// ExperimentSettings is what a caller chooses about an experiment. It runs from From, and until To if that is set.
type ExperimentSettings struct {
	Name string `json:"name"`
	query.Experiment
}

// check also tidies the name.
func (in *ExperimentSettings) check(now time.Time, project store.Project) (err error) {
	if in.Name, err = store.CleanTitle(in.Name); err != nil {
		return err
	}
	if in.From == "" {
		return problem.Invalid("A saved experiment needs from, the time at which it began, since a period would lose its first people.")
	}
	if from, _, err := (query.Range{From: in.From, To: "2200-01-01", Timezone: in.Timezone}).Ends(now, project.Timezone); err == nil && from.After(now) {
		return problem.Invalid("An experiment cannot start in the future. To save one before its launch, start it now: it counts nobody until exposures come.")
	}
	return cmp.Or(in.Check(now, project.Timezone), checkTyped(in.Experiment))
}

type experimentRow struct {
	ID, Name  string
	Question  exact[query.Experiment]
	CreatedAt store.Time
}

func (r experimentRow) experiment() Experiment {
	return Experiment{r.ID, ExperimentSettings{r.Name, r.Question.V}, r.CreatedAt}
}

const selectExperiments = `SELECT id, name, question, created_at FROM experiments WHERE project_id = $1 `

func findExperiment(ctx context.Context, q store.Querier, p auth.Principal, projectID, id string) (Experiment, error) {
	row, err := store.Find[experimentRow](ctx, q, "experiment", selectExperiments+`AND id = $2`, projectID, id)
	return row.experiment(), auth.NoteForeign(ctx, q, p, err, "experiment", "experiments", id)
}

// Experiments lists a project's, the latest first.
func (s *Service) Experiments(ctx context.Context, p auth.Principal, projectID string) ([]Experiment, error) {
	if _, err := s.auth.AllowProject(ctx, p, auth.ReadSettings, "experiment.list", projectID); err != nil {
		return nil, err
	}
	rows, err := store.All[experimentRow](ctx, s.db, selectExperiments+`ORDER BY created_at DESC, id`, projectID)
	all := make([]Experiment, len(rows))
	for i, row := range rows {
		all[i] = row.experiment()
	}
	return all, err
}

// Experiment returns one, without reading any event.
func (s *Service) Experiment(ctx context.Context, p auth.Principal, projectID, id string) (Experiment, error) {
	const action = "experiment.read"
	if _, err := s.auth.AllowProject(ctx, p, auth.ReadSettings, action, projectID); err != nil {
		return Experiment{}, err
	}
	e, err := findExperiment(ctx, s.db, p, projectID, id)
	if err != nil {
		return auth.Read(ctx, s.auth, p, auth.ReadSettings, action, func(*audit.Record) (Experiment, error) { return e, err })
	}
	return e, nil
}

// CreateExperiment adds one.
func (s *Service) CreateExperiment(ctx context.Context, p auth.Principal, projectID string, settings ExperimentSettings) (Experiment, error) {
	return auth.ChangeProject(ctx, s.auth, p, auth.Curate, "experiment.create", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (Experiment, error) {
		e := Experiment{ID: store.NewID("test"), ExperimentSettings: settings, CreatedAt: store.At(tx.Now())}
		if err := e.check(tx.Now(), project); err != nil {
			return e, err
		}
		if count, err := store.Get[int](ctx, tx, `SELECT count(*) FROM experiments WHERE project_id = $1`, project.ID); err != nil {
			return e, err
		} else if count >= MaxExperiments {
			return e, problem.Conflict("limit_reached", "A project keeps at most %d experiments. Delete one first.", MaxExperiments)
		}
		r.Detail["experiment_id"] = e.ID
		_, err := tx.Exec(ctx, `INSERT INTO experiments (id, tenant_id, project_id, name, question, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
			e.ID, project.TenantID, project.ID, e.Name, exact[query.Experiment]{e.Experiment}, e.CreatedAt)
		return e, err
	})
}

// ChangeExperiment applies a change to the experiment as it is at that moment.
func (s *Service) ChangeExperiment(ctx context.Context, p auth.Principal, projectID, id string, change func(*ExperimentSettings)) (Experiment, error) {
	return auth.ChangeProject(ctx, s.auth, p, auth.Curate, "experiment.update", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (Experiment, error) {
		e, err := findExperiment(ctx, tx, p, project.ID, id)
		if err != nil {
			return e, err
		}
		change(&e.ExperimentSettings)
		if err := e.check(tx.Now(), project); err != nil {
			return e, err
		}
		r.Detail["experiment_id"] = id
		_, err = tx.Exec(ctx, `UPDATE experiments SET name = $2, question = $3 WHERE id = $1`, id, e.Name, exact[query.Experiment]{e.Experiment})
		return e, err
	})
}

var deleteExperiment = journal.NewStatement("experiment.delete", `DELETE FROM experiments WHERE id = $1`)

// DeleteExperiment removes one. Its events stay.
func (s *Service) DeleteExperiment(ctx context.Context, p auth.Principal, projectID, id string) error {
	_, err := auth.ChangeProject(ctx, s.auth, p, auth.Curate, "experiment.delete", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (int64, error) {
		if _, err := findExperiment(ctx, tx, p, project.ID, id); err != nil {
			return 0, err
		}
		r.Detail["experiment_id"] = id
		return deleteExperiment.Exec(ctx, tx, id)
	})
	return err
}
