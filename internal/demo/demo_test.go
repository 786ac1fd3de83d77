package demo_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/apptest"
	"peerlens/internal/demo"
	"peerlens/query"
)

func TestMain(m *testing.M) { apptest.Main(m) }

func newDemo(s *apptest.Server) *demo.Demo {
	return &demo.Demo{Auth: s.Auth, Tenancy: s.Tenancy, Pipeline: s.Pipeline, Log: s.Log}
}

func TestSeedGivesAWorkingLoginAndTrafficThatFlows(t *testing.T) {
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

	live := query.Range{From: time.Now().Format(time.RFC3339Nano), To: time.Now().Add(time.Hour).Format(time.RFC3339)}
	s.Go(d.Flow)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.NotZero(t, ask(t, live, "searches"))
	}, time.Minute, 250*time.Millisecond)
}

func TestSeedLeavesRealTenantsAlone(t *testing.T) {
	s := apptest.Start(t)
	s.Tenant(t, "free")
	_, err := newDemo(s).Seed(t.Context())
	require.ErrorContains(t, err, "already has tenants")
	tenants, err := s.Tenancy.ListTenants(t.Context(), auth.Command())
	require.NoError(t, err)
	assert.Len(t, tenants, 1)
}
