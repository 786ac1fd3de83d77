package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/query"
)

func TestADashboardKeepsTheTilesThatItHasRoomAndTimeFor(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "enterprise")
	at := time.Now().Add(-time.Hour)
	n.Send(apptest.Event("step.a", at, object{"actor_id": "ann"}), apptest.Event("step.b", at.Add(time.Second), object{"actor_id": "ann"}))
	steps := funnelOf("ab")
	steps.Range = query.Range{}
	tiles := []query.Tile{
		{Query: &query.Question{Metrics: []string{"events"}}},
		{Query: &query.Question{Metrics: []string{"events"}, Dimensions: []string{"attributes.room"}}},
		{Query: &query.Question{Metrics: []string{"actors"}}},
		{Funnel: &steps},
		{Funnel: &steps},
	}
	for name, c := range map[string]struct {
		reads       int
		heavy, want string
	}{
		"all in time":                        {2, "", "2 2 1 1 1"},
		"the time ends between funnels":      {1, "", "2 2 1 1 late"},
		"a heavy tile spoils no other":       {5, "attributes.room", "2 heavy 1 1 1"},
		"the time ends between second tries": {3, "attributes.room", "2 late late 1 1"},
	} {
		answers, err := n.Server.Query.AskHeavyTiles(t.Context(), auth.OnBehalfOf(n.TenantID, "test"), n.ProjectID, tiles, c.reads, c.heavy)
		require.NoError(t, err, name)
		var got []string
		for i, a := range answers {
			switch {
			case a.Query != nil:
				got = append(got, fmt.Sprint(*a.Query.Rows[0].Number(tiles[i].Query.Metrics[0])))
			case a.Funnel != nil:
				got = append(got, fmt.Sprint(*a.Funnel.Steps[1].Count))
			case strings.Contains(a.Refusal.Detail, "used up the dashboard's time"):
				got = append(got, "late")
			default:
				got = append(got, strings.TrimPrefix(a.Refusal.Code, "too_"))
			}
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
