package reports

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// The limits of dashboards.
const (
	MaxDashboards = 50
	MaxTiles      = 24
)

// Dashboard is some questions that a tenant's members look at together, under one range and one set of filters.
type Dashboard struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Tiles []Tile `json:"tiles"`
	// Embeddable lets the project's scoped tokens read it.
	Embeddable bool       `json:"embeddable"`
	CreatedAt  store.Time `json:"created_at"`
}

// Tile is one of a dashboard's questions.
type Tile struct {
	// ID is given when the tile is first saved.
	ID    string `json:"id,omitempty"`
	Title string `json:"title"`
	query.Tile
	// Wide tiles take a whole row, and others half of one.
	Wide bool `json:"wide,omitempty"`
	// Page, if set, is the console's page that asks the same, without the project's own path.
	Page string `json:"page,omitempty"`
}

// DashboardSettings is what a caller chooses about a dashboard. A nil field is left as it is.
type DashboardSettings struct {
	Name       *string `json:"name"`
	Tiles      *[]Tile `json:"tiles"`
	Embeddable *bool   `json:"embeddable"`
}

// Apply writes the settings into a dashboard.
func (in DashboardSettings) Apply(d *Dashboard) error {
	d.Name, d.Tiles, d.Embeddable = *cmp.Or(in.Name, &d.Name), *cmp.Or(in.Tiles, &d.Tiles), *cmp.Or(in.Embeddable, &d.Embeddable)
	return nil
}

// check also tidies the names, and gives new tiles their ids.
func (d *Dashboard) check() (err error) {
	if d.Name, err = store.CleanTitle(d.Name); err != nil {
		return err
	}
	if len(d.Tiles) > MaxTiles {
		return problem.Conflict("limit_reached", "A dashboard has at most %d tiles. Remove one first.", MaxTiles)
	}
	d.Tiles = append([]Tile{}, d.Tiles...)
	for i := range d.Tiles {
		t := &d.Tiles[i]
		if !tileID.MatchString(t.ID) || slices.ContainsFunc(d.Tiles[:i], func(other Tile) bool { return other.ID == t.ID }) {
			t.ID = store.NewID("tile")
		}
		t.Title, err = store.CleanTitle(t.Title)
		if err = cmp.Or(err, t.Check(), store.CheckPage(t.Page), checkTyped(t.Tile)); err != nil {
			p := *problem.From(err)
			p.Detail = fmt.Sprintf("Tile %d: %s", i+1, p.Detail)
			return &p
		}
	}
	return nil
}

var tileID = regexp.MustCompile(`^tile_[a-z0-9]{16}$`)

type dashboardRow struct {
	ID, Name   string
	Tiles      exact[[]Tile]
	Embeddable bool
	CreatedAt  store.Time
}

func (r dashboardRow) dashboard() Dashboard {
	return Dashboard{r.ID, r.Name, r.Tiles.V, r.Embeddable, r.CreatedAt}
}

const selectDashboards = `SELECT id, name, tiles, embeddable, created_at FROM dashboards WHERE project_id = $1 `

// findDashboard shows a token only those that are embeddable.
func findDashboard(ctx context.Context, q store.Querier, p auth.Principal, projectID, id string) (Dashboard, error) {
	row, err := store.Find[dashboardRow](ctx, q, "dashboard", selectDashboards+`AND id = $2 AND (embeddable OR $3)`, projectID, id, p.Role() != auth.RoleToken)
	return row.dashboard(), auth.NoteForeign(ctx, q, p, err, "dashboard", "dashboards", id)
}

// Dashboards lists a project's by name.
func (s *Service) Dashboards(ctx context.Context, p auth.Principal, projectID string) ([]Dashboard, error) {
	if _, err := s.auth.AllowProject(ctx, p, auth.ReadSettings, "dashboard.list", projectID); err != nil {
		return nil, err
	}
	rows, err := store.All[dashboardRow](ctx, s.db, selectDashboards+`ORDER BY lower(name), id`, projectID)
	all := make([]Dashboard, len(rows))
	for i, row := range rows {
		all[i] = row.dashboard()
	}
	return all, err
}

// Dashboard returns one, without reading any event.
func (s *Service) Dashboard(ctx context.Context, p auth.Principal, projectID, id string) (Dashboard, error) {
	const action = "dashboard.read"
	if _, err := s.auth.AllowProject(ctx, p, auth.ReadAggregates, action, projectID); err != nil {
		return Dashboard{}, err
	}
	d, err := findDashboard(ctx, s.db, p, projectID, id)
	if err != nil {
		return auth.Read(ctx, s.auth, p, auth.ReadAggregates, action, func(*audit.Record) (Dashboard, error) { return d, err })
	}
	return d, nil
}

// CreateDashboard adds one.
func (s *Service) CreateDashboard(ctx context.Context, p auth.Principal, projectID string, settings DashboardSettings) (Dashboard, error) {
	return auth.ChangeProject(ctx, s.auth, p, auth.Curate, "dashboard.create", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (Dashboard, error) {
		d := Dashboard{ID: store.NewID("dash"), CreatedAt: store.At(tx.Now())}
		if err := cmp.Or(settings.Apply(&d), d.check(), mayEmbed(p, d.Embeddable)); err != nil {
			return d, err
		}
		if count, err := store.Get[int](ctx, tx, `SELECT count(*) FROM dashboards WHERE project_id = $1`, project.ID); err != nil {
			return d, err
		} else if count >= MaxDashboards {
			return d, problem.Conflict("limit_reached", "A project keeps at most %d dashboards. Delete one first.", MaxDashboards)
		}
		r.Detail["dashboard_id"] = d.ID
		_, err := tx.Exec(ctx, `INSERT INTO dashboards (id, tenant_id, project_id, name, tiles, embeddable, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			d.ID, project.TenantID, project.ID, d.Name, exact[[]Tile]{d.Tiles}, d.Embeddable, d.CreatedAt)
		return d, err
	})
}

// mayEmbed lets only those who can make tokens choose what a dashboard shows to them.
func mayEmbed(p auth.Principal, embeddable bool) error {
	if embeddable && !p.Can(auth.Configure) {
		return problem.Forbidden("insufficient_scope", "Only an admin can let a dashboard be embedded, or change or delete one that is.")
	}
	return nil
}

var (
	hideDashboard   = journal.NewStatement("dashboard.hide", `UPDATE dashboards SET embeddable = FALSE WHERE id = $1`)
	deleteDashboard = journal.NewStatement("dashboard.delete", `DELETE FROM dashboards WHERE id = $1`)
)

// ChangeDashboard applies a change to the dashboard as it is at that moment, so that none undoes another member's.
func (s *Service) ChangeDashboard(ctx context.Context, p auth.Principal, projectID, id string, change func(*Dashboard) error) (Dashboard, error) {
	return auth.ChangeProject(ctx, s.auth, p, auth.Curate, "dashboard.update", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (Dashboard, error) {
		d, err := findDashboard(ctx, tx, p, project.ID, id)
		if err != nil {
			return d, err
		}
		was := d.Embeddable
		if err := cmp.Or(change(&d), d.check(), mayEmbed(p, was || d.Embeddable)); err != nil {
			return d, err
		}
		if r.Detail["dashboard_id"], r.Detail["embeddable"] = id, d.Embeddable; was && !d.Embeddable {
			_, err = hideDashboard.Exec(ctx, tx, id)
		}
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE dashboards SET name = $2, tiles = $3, embeddable = $4 WHERE id = $1`, id, d.Name, exact[[]Tile]{d.Tiles}, d.Embeddable)
		}
		return d, err
	})
}

// DeleteDashboard removes one with its digests, whoever made it. One that is embeddable takes an admin.
func (s *Service) DeleteDashboard(ctx context.Context, p auth.Principal, projectID, id string) error {
	_, err := auth.ChangeProject(ctx, s.auth, p, auth.Curate, "dashboard.delete", projectID, func(tx *store.Tx, project store.Project, r *audit.Record) (int64, error) {
		d, err := findDashboard(ctx, tx, p, project.ID, id)
		if err := cmp.Or(err, mayEmbed(p, d.Embeddable)); err != nil {
			return 0, err
		}
		r.Detail["dashboard_id"] = id
		return deleteDashboard.Exec(ctx, tx, id)
	})
	return err
}

// View is the range and the filters for all of a dashboard's tiles.
type View struct {
	query.Range
	Filters []query.Filter `json:"filters,omitempty"`
}

// AnsweredTile is a tile's answer, under its id.
type AnsweredTile struct {
	ID string `json:"id"`
	query.TileAnswer
}

// Answer reads every tile of a dashboard that the caller was given by Dashboard.
func (s *Service) Answer(ctx context.Context, p auth.Principal, projectID string, d Dashboard, v View) ([]AnsweredTile, error) {
	tiles := make([]query.Tile, len(d.Tiles))
	for i, t := range d.Tiles {
		tiles[i] = t.Tile
	}
	answers, err := s.query.AskTiles(ctx, p, projectID, v.Range, v.Filters, tiles)
	all := make([]AnsweredTile, len(answers))
	for i, answer := range answers {
		all[i] = AnsweredTile{d.Tiles[i].ID, answer}
	}
	return all, err
}
