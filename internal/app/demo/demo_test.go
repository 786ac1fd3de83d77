package demo_test

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/app/demo"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/ops/health"
	"peerlens/internal/ops/levels"
	"peerlens/query"
)

func TestMain(m *testing.M) { apptest.Main(m) }

func newDemo(s *apptest.Server) *demo.Demo {
	return &demo.Demo{Auth: s.Auth, Tenancy: s.Tenancy, Pipeline: s.Pipeline, Registry: s.Registry, Star: s.Star, Bulk: s.Bulk, Reports: s.Reports, Levels: s.ServiceLevels, Log: s.Log}
}

func TestSeedGivesAWorkingLoginAndTrafficThatFlows(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Start(t)
	d := newDemo(s)
	access, err := d.Seed(t.Context())
	require.NoError(t, err)
	token, err := s.Auth.Login(t.Context(), access.Email, access.Password)
	require.NoError(t, err)
	p, _, err := s.Auth.Session(t.Context(), token)
	require.NoError(t, err)
	ask := func(t require.TestingT, r query.Range, metric string) any {
		answer, err := s.Query.Ask(context.Background(), p, access.ProjectID, query.Question{Range: r, Metrics: []string{metric}})
		require.NoError(t, err)
		return answer.Rows[0][metric]
	}
	assert.InDelta(t, 0.45, ask(t, query.Range{Period: "30d"}, "ctr"), 0.1)

	quarter, err := s.Query.Ask(t.Context(), p, access.ProjectID, query.Question{Range: query.Range{Period: "90d"}, Metrics: []string{"searches"}, Compare: true})
	require.NoError(t, err)
	assert.InEpsilon(t, quarter.Rows[0]["searches"], quarter.Previous[0]["searches"], 0.25)
	revenue, err := s.Query.Ask(t.Context(), p, access.ProjectID, query.Question{
		Range: query.Range{Period: "90d"}, Metrics: []string{"revenue_minor"}, Dimensions: []string{"property.kind", "supplier.tier"}, Currency: "USD",
	})
	require.NoError(t, err)
	assert.Len(t, revenue.Rows, 6)

	sources, err := s.Query.Ask(t.Context(), p, access.ProjectID, query.Question{
		Range: query.Range{Period: "90d"}, Metrics: []string{"conversions"}, Dimensions: []string{"session.campaign"},
	})
	require.NoError(t, err)
	assert.Len(t, sources.Rows, 7, "six campaigns, and the visits from none")

	ledger, err := s.Health.Ledger(t.Context(), p, access.ProjectID, query.Range{})
	require.NoError(t, err)
	assert.EqualValues(t, 180, ledger.Total.Repeats)
	assert.NotEmpty(t, ledger.Total.RemovedByKind)
	platform, err := s.Health.Platform(t.Context(), auth.Command())
	require.NoError(t, err)
	assert.EqualValues(t, 30+17, platform.Counters[health.AllRejected], "only the events that are made to be rejected")

	report, err := s.ServiceLevels.Report(t.Context(), auth.Command())
	require.NoError(t, err)
	for _, l := range report.Levels {
		assert.Equal(t, l.ID != levels.NoSurface, l.Measured > 0, l.ID)
		assert.Zero(t, l.Unusable, l.ID)
		assert.Equal(t, l.ID == "booking_unknown_state", l.State == levels.Spent, l.ID)
	}
	assert.Len(t, slices.DeleteFunc(report.Alerts, func(a levels.Alert) bool { return a.EndedAt != 0 }), 2, "that budget, and the webhooks that fail now")
	tours, err := s.Query.Ask(t.Context(), p, access.ProjectID, query.Question{
		Range: query.Range{Period: "90d"}, Metrics: []string{"events"}, Dimensions: []string{"schema_id"}, Filters: []query.Filter{{Field: "schema_id", Op: "contains", Value: "tour."}},
	})
	require.NoError(t, err)
	assert.Len(t, tours.Rows, 10, "each of the tour builder's events, under its schema")

	require.Len(t, access.Staff, 3)
	for _, staff := range access.Staff {
		token, err := s.Auth.Login(t.Context(), staff.Email, access.Password)
		require.NoError(t, err)
		_, err = s.Auth.FinishLogin(t.Context(), token, staff.RecoveryCodes[0])
		require.NoError(t, err)
	}

	ml, err := s.Auth.Authenticate(t.Context(), s.StaffKey(t, auth.RoleML).Secret)
	require.NoError(t, err)
	size, err := s.Query.TrainingSize(t.Context(), ml, query.Training{})
	require.NoError(t, err)
	assert.Equal(t, 11, size.Tenants)
	assert.Equal(t, 30, size.Days)

	live := query.Range{From: time.Now().Format(time.RFC3339Nano), To: time.Now().Add(time.Hour).Format(time.RFC3339)}
	s.Go(d.Flow)
	waittest.Until(t, "live searches arrive", func() bool { return !reflect.ValueOf(ask(t, live, "searches")).IsZero() })
}

func TestSeedLeavesRealTenantsAlone(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Start(t)
	s.Tenant(t, "free")
	_, err := newDemo(s).Seed(t.Context())
	require.ErrorContains(t, err, "already has tenants")
	tenants, err := s.Tenancy.ListTenants(t.Context(), auth.Command())
	require.NoError(t, err)
	assert.Len(t, tenants, 1)
}
