package reports_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/exports/reports"
	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
)

const monday = `{"name":"Monday","tiles":[
	{"title":"By device","query":{"metrics":["searches"],"dimensions":["client_device_class"],"interval":"day"}},
	{"title":"Twice","funnel":{"steps":[{"event_type":"search_query"},{"event_type":"search_query"}]}},
	{"title":"Back","retention":{"start":{"event_type":"search_query"},"return":{"event_type":"search_query"},"interval":"day"}},
	{"title":"Next","paths":{"start":{"event_type":"search_query"}}},
	{"title":"Large","query":{"metrics":["events"],"filters":[{"field":"attributes.n","op":"eq","value":9007199254740993}]}},
	{"title":"Pins","query":{"metrics":["distinct(attributes.pin)"]}}]}`

func TestADashboardIsOneReadUnderOneRangeAndFilter(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "enterprise")
	n.Call("PUT", "/schemas/a/1", `{"properties":{"attributes":{"properties":{"pin":{"x-privacy-class":"pii_indirect"}}}}}`).Expect(200)
	events := append(searches(time.Now().Add(-time.Hour), 3, "tablet"), searches(time.Now().Add(-time.Hour), 2, "desktop")...)
	for i, e := range events {
		e["actor_id"], e["attributes"] = e["client_device_class"], object{"n": json.Number([]string{"9007199254740993", "9007199254740992"}[min(i, 1)])}
	}
	n.Send(events...)
	path := "/dashboards/" + n.Call("POST", "/dashboards", monday).JSON(201)["id"].(string)
	var answer struct{ Tiles []reports.AnsweredTile }
	n.Call("POST", path+"/answers", `{"period":"24h","filters":[{"field":"client_device_class","op":"eq","value":"tablet"}]}`).Decode(200, &answer)
	tiles := answer.Tiles
	assert.Equal(t, "tablet", tiles[0].Query.Rows[len(tiles[0].Query.Rows)-1]["client_device_class"])
	assert.EqualValues(t, []int64{1, 1}, []int64{*tiles[1].Funnel.Steps[1].Count, tiles[3].Paths.Sessions})
	assert.NotEmpty(t, tiles[2].Retention.Cohorts)
	assert.EqualValues(t, 1, tiles[4].Query.Rows[0]["events"])
	assert.Equal(t, "purpose_not_allowed", tiles[5].Refusal.Code)
	reads, err := store.Get[int](t.Context(), n.Server.DB, `SELECT count(*) FROM audit_entries WHERE project_id = $1 AND action LIKE 'query%'`, n.ProjectID)
	require.NoError(t, err)
	assert.Equal(t, 1, reads)

	holder := n
	holder.AdminKey = n.Call("POST", "/tokens", `{"filters":[{"field":"client_device_class","op":"eq","value":"desktop"}]}`).JSON(201)["token"].(string)
	holder.Call("POST", path+"/answers", `{}`).Expect(404)
	n.Call("PATCH", path, `{"embeddable":true}`).Expect(200)
	holder.Call("POST", path+"/answers", `{}`).Decode(200, &answer)
	assert.EqualValues(t, 0, answer.Tiles[4].Query.Rows[0]["events"], "that event is outside its slice")

	for tile, want := range map[string]string{
		`{"title":"a"}`: "exactly one of", `{"title":"a","query":{"metrics":["events"],"period":"7d"}}`: "no range",
		`{"title":"a","query":{"metrics":["events"]},"page":"//example.com"}`:                                                   "one of this project's pages",
		`{"title":"a","paths":{"start":{"event_name":"a","filters":[{"field":"query","op":"eq","value":"+49 151 23456789"}]}}}`: "personal data",
	} {
		assert.Contains(t, n.Call("PATCH", path, `{"tiles":[`+tile+`]}`).JSON(400)["detail"], want)
	}
}

func TestOnlyAnAdminTouchesAnEmbeddableDashboard(t *testing.T) {
	t.Parallel()
	n := apptest.Shared(t).Tenant(t, "enterprise")
	_, analyst := member(t, n, "ana."+n.TenantID+"@tenant.example")
	id := n.Call("POST", "/dashboards", `{"name":"Shown","embeddable":true}`).JSON(201)["id"].(string)
	change := func(settings reports.DashboardSettings) error {
		_, err := n.Server.Reports.ChangeDashboard(t.Context(), analyst, n.ProjectID, id, settings.Apply)
		return err
	}
	remove := func() error { return n.Server.Reports.DeleteDashboard(t.Context(), analyst, n.ProjectID, id) }
	require.ErrorContains(t, change(reports.DashboardSettings{Name: new("Ours")}), "Only an admin")
	require.ErrorContains(t, change(reports.DashboardSettings{Embeddable: new(false)}), "Only an admin")
	require.ErrorContains(t, remove(), "Only an admin")
	assert.Subset(t, n.Call("GET", "/dashboards/"+id, nil).JSON(200), object{"name": "Shown", "embeddable": true})

	n.Call("PATCH", "/dashboards/"+id, `{"embeddable":false}`).Expect(200)
	require.ErrorContains(t, change(reports.DashboardSettings{Embeddable: new(true)}), "Only an admin")
	require.NoError(t, change(reports.DashboardSettings{Name: new("Ours")}))
	require.NoError(t, remove())
}

func TestADigestGoesOnMondayMorningInTheProjectsZone(t *testing.T) {
	t.Parallel()
	n, box := start(t)
	const ana = "ana@tenant.example"
	user, asAna := member(t, n, ana)
	n.Call("PATCH", "", `{"timezone":"Asia/Tokyo"}`).Expect(200)
	// The week begins at 15:00 UTC on the Sunday.
	week := time.Date(2026, 12, 13, 15, 0, 0, 0, time.UTC)
	n.Send(append(searches(week, 3, "tablet"), searches(week.Add(-time.Second), 2, "tablet")...)...)
	id := n.Call("POST", "/dashboards", monday).JSON(201)["id"].(string)
	assert.Contains(t, n.Call("POST", "/dashboards/"+id+"/digests", `{"every":"week","emails":["x@elsewhere.example"]}`).JSON(400)["detail"], "not the address of one of")
	for every, next := range map[string]time.Time{"week": week.AddDate(0, 0, 7).Add(8 * time.Hour), "month": time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC)} {
		digest, err := n.Server.Reports.CreateDigest(t.Context(), asAna, n.ProjectID, id, reports.DigestSettings{Every: every, Emails: []string{ana}})
		require.NoError(t, err)
		assert.Equal(t, next, digest.NextAt.Time())
	}
	pass(t, n.Server, 5*24*time.Hour)
	mail := box.Take(ana)
	assert.Contains(t, mail.Subject, "Monday, 14 Dec – 20 Dec 2026")
	assert.Contains(t, mail.Text, `"Tablet": Searches 3 (↑ 50.0%)`)
	assert.Equal(t, "/projects/"+n.ProjectID+"/dashboards/"+id+"?from=2026-12-14&to=2026-12-20", mail.Path())

	require.NoError(t, n.Server.Auth.RemoveUser(t.Context(), auth.Command(), n.TenantID, user.ID))
	pass(t, n.Server, 14*24*time.Hour)
	assert.Empty(t, box.Left(ana))
	assert.Nil(t, n.Call("GET", "/dashboards/"+id+"/digests", nil).JSON(200)["digests"].([]any)[0].(object)["next_at"])
}
