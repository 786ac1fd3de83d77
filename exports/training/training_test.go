package training_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

func TestMain(m *testing.M) { apptest.Main(m) }

type JSON = apptest.JSON

const sets = "/v1/staff/training-sets"

// The clock starts at present, and most searches are made at moment.
var (
	present = time.Date(2026, 12, 14, 12, 30, 0, 0, time.UTC)
	moment  = time.Date(2026, 12, 3, 10, 41, 7, 0, time.UTC)
)

// platform is an installation whose tenants have all opted in.
type platform struct {
	*apptest.Server
	t       testing.TB
	tenants []apptest.Tenant
	key     string
}

func newPlatform(t testing.TB, tenants int) platform {
	p := platform{Server: apptest.Start(t), t: t}
	p.Clock.Set(present)
	p.key = p.StaffKey(t, auth.RoleML).Secret
	for range tenants {
		n := p.Tenant(t, "enterprise")
		p.tenants = append(p.tenants, n)
		p.optIn(n, true)
	}
	return p
}

func (p platform) optIn(n apptest.Tenant, in bool) {
	p.Call(p.t, http.MethodPatch, "/v1/tenant", n.AdminKey, JSON{"ml_training": in}).Expect(http.StatusOK)
}

// send has each tenant send the same events.
func (p platform) send(events ...JSON) {
	for _, n := range p.tenants {
		require.Empty(p.t, n.Post(events...).JSON(http.StatusAccepted)["rejected"])
	}
	p.Drain(p.t)
}

func (p platform) create(body any) apptest.Reply {
	return p.Call(p.t, http.MethodPost, sets, p.key, body)
}

func (p platform) set(body any) string { return p.create(body).JSON(http.StatusCreated)["id"].(string) }

func (p platform) download(id string) apptest.Reply {
	return p.Call(p.t, http.MethodGet, sets+"/"+id+"/file", p.key, nil)
}

// rows counts a set's rows by the values that they have in the columns that pass a test.
func (p platform) rows(id string, shown func(column string) bool) map[string]int {
	return p.rowsOf(p.download(id).Expect(http.StatusOK).Body, shown)
}

func (p platform) rowsOf(file []byte, shown func(column string) bool) map[string]int {
	reader := parquet.NewReader(bytes.NewReader(file))
	rows, counts := make([]parquet.Row, reader.NumRows()), map[string]int{}
	for n := 0; n < len(rows); n++ {
		read, _ := reader.ReadRows(rows[n : n+1])
		require.Equal(p.t, 1, read)
		var cells []string
		for i, field := range reader.Schema().Fields() {
			if value := rows[n][i]; !value.IsNull() && shown(field.Name()) {
				cells = append(cells, field.Name()+"="+value.String())
			}
		}
		counts[strings.Join(cells, " ")]++
	}
	return counts
}

func only(names ...string) func(string) bool {
	return func(column string) bool { return slices.Contains(names, column) }
}

// at returns an event that comes so long after moment, in a session. Fields with a standard name go in its context.
func at(name string, after time.Duration, session string, fields JSON) JSON {
	context, top := JSON{}, JSON{"session_id": session}
	for key, value := range fields {
		if slices.Contains(strings.Fields("actor_id anonymous_id attributes purposes"), key) {
			top[key] = value
		} else {
			context[key] = value
		}
	}
	return apptest.Event(name, moment.Add(after), top, JSON{"context": context})
}

func TestNoFeatureSeesTheFuture(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, 10)
	const search, click = event.NameSearch, event.NameClick
	ads := JSON{"utm_source": "ads", "utm_medium": "cpc", "utm_campaign": "winter", "path": "/deals", "plan": "gold"}
	// Another session has every value that the future could bring, so that none would be hidden as rare.
	others := []JSON{at(search, -24*time.Hour, "o", JSON{"query": "oslo", "query_id": "o0"})}
	for i := range 3 {
		id, after := fmt.Sprint("o", i+1), time.Duration(i)*90*time.Second-20*time.Hour
		others = append(others, at(search, after, "other", JSON{"query": "oslo", "query_id": id, "actor_id": "bea", "attributes": ads}),
			at(click, after+time.Second, "other", JSON{"query_id": id, "position": 3, "product_id": "villa"}),
			at(event.NamePurchase, after+2*time.Second, "other", JSON{"query_id": id, "value_minor": 12_999, "currency": "EUR"}))
	}
	p.send(append(others,
		at(search, -20*time.Second, "s", JSON{"query": "ro", "query_id": "typed", "anonymous_id": "device"}),
		at(search, -19*time.Second, "s", JSON{"query": "rom", "query_id": "earlier", "anonymous_id": "device"}),
		at(search, 0, "s", JSON{"query": "rome hotel", "query_id": "q", "anonymous_id": "device", "found": 1234, "latency_ms": 87.5, "filters": JSON{"stars": 4}}),
	)...)
	id := p.set(JSON{"from": "2026-12-03", "fields": []string{"session.attributes.plan", "context.filters.stars"}})
	ofRome := func(rows map[string]int) map[string]int {
		maps.DeleteFunc(rows, func(row string, _ int) bool { return !strings.Contains(row, "query=rome hotel") })
		return rows
	}
	isLabel := func(column string) bool { return strings.HasPrefix(column, "label_") }
	features := func() map[string]int { return ofRome(p.rows(id, func(column string) bool { return !isLabel(column) })) }
	labels := func() map[string]int {
		return ofRome(p.rows(id, func(column string) bool { return column == "query" || isLabel(column) }))
	}
	want := map[string]int{fmt.Sprint("hour=", moment.Truncate(time.Hour).UnixMilli(), ` query=rome hotel filters={"stars":4} query_words=2 found=1000 latency_ms=80`,
		" session_minutes=0 session_searches=1 session_clicks=0 session_conversions=0 signed_in=false context_filters_stars=4"): 10}
	assert.Equal(t, want, features())
	assert.Equal(t, map[string]int{"query=rome hotel label_clicked=false label_clicks=0 label_converted=false": 10}, labels())
	assert.Equal(t, map[string]int{"query=rom": 10, "query=rome hotel": 10}, p.rows(id, only("query")))

	p.send(
		// Its own click, from a clock that is behind.
		at(click, -40*time.Second, "s", JSON{"query_id": "q", "position": 3, "product_id": "villa", "actor_id": "ann", "attributes": ads}),
		at("page.viewed", 0, "s", JSON{"attributes": ads}),
		at("user.identified", time.Millisecond, "s", JSON{"actor_id": "ann", "anonymous_id": "device", "attributes": ads}),
		// The first search was a keystroke until now.
		at(click, time.Minute, "s", JSON{"query_id": "typed"}),
		at(search, time.Hour, "s", JSON{"query": "oslo", "query_id": "later"}),
		at(event.NamePurchase, 24*time.Hour, "s", JSON{"query_id": "q", "value_minor": 12_345, "currency": "EUR"}),
		at(click, 24*time.Hour+time.Millisecond, "s", JSON{"query_id": "q"}),
		at(click, time.Minute, "s", JSON{"query_id": "q", "purposes": []string{"service_delivery"}}),
	)
	assert.Equal(t, want, features())
	assert.Equal(t, map[string]int{"query=rome hotel label_clicked=true label_clicks=1 label_click_position=3 label_click_product_id=villa " +
		"label_converted=true label_conversion_currency=EUR label_conversion_value_minor=12000": 10}, labels())
	assert.Equal(t, map[string]int{
		"query=ro signed_in=false": 10, "query=rom signed_in=false": 10, "query=rome hotel signed_in=false": 10,
		"query=oslo session_source=ads session_landing_path=/deals signed_in=true session_attributes_plan=gold": 10,
	}, p.rows(id, only("query", "session_source", "session_landing_path", "signed_in", "session_attributes_plan")))
}

func TestAnEarlyClickPutsItsSearchInNoSession(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, 10)
	// A server sends the searches, with no session_id. A browser whose clock is behind sends the rest.
	var events []JSON
	for person, before := range map[string]time.Duration{"ann": 40 * time.Second, "bea": 61 * time.Second} {
		events = append(events, at("page.viewed", -5*time.Minute, person, JSON{"attributes": JSON{"utm_source": "ads"}}),
			at(event.NameSearch, 0, "", JSON{"query": person, "query_id": person, "actor_id": person}),
			at(event.NameClick, -before, person, JSON{"query_id": person, "actor_id": person}))
	}
	p.send(events...)
	assert.Equal(t, map[string]int{"query=ann label_clicked=true": 10, "query=bea session_source=ads label_clicked=false": 10},
		p.rows(p.set(`{}`), only("query", "session_source", "label_clicked")))
}

func TestNoIDHidesInAnObject(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, 10)
	p.send(
		at(event.NameSearch, 0, "s", JSON{"query": "rome", "filters": JSON{"stars": 4, "customer_id": "ann"},
			"attributes": JSON{"user": JSON{"id": "ann", "tier": "gold"}, "rooms": []JSON{{"guests": []JSON{{"id": "ann"}}}}}}),
		at(event.NameSearch, 0, "s", JSON{"query": "oslo", "filters": JSON{"stars": 5}, "attributes": JSON{"user": JSON{"tier": "blue"}, "rooms": []int{2}}}))
	id := p.set(`{"fields":["attributes.user","attributes.user.tier","session.attributes.rooms","attributes.rooms","context.filters.stars"]}`)
	assert.Equal(t, map[string]int{
		"query=rome attributes_user_tier=gold context_filters_stars=4": 10,
		`query=oslo filters={"stars":5} attributes_user={"tier":"blue"} attributes_user_tier=blue session_attributes_rooms=[2] attributes_rooms=[2] context_filters_stars=5`: 10,
	}, p.rows(id, func(column string) bool { return column != "hour" && column != "query_words" }))
}

func TestADownloadLacksWhatWasTakenBack(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	p := newPlatform(t, 14)
	p.send(at(event.NameSearch, 0, "session-of-ann", JSON{"query": "rome", "query_id": "query-of-ann", "actor_id": "ann", "attributes": JSON{"diet": "vegan"}}),
		at(event.NameSearch, 0, "session-of-bea", JSON{"query": "oslo", "actor_id": "bea"}))
	first := p.tenants[0]
	first.Send(at(event.NameSearch, 0, "", JSON{"query": "a rare wish", "query_id": "rare"}), at(event.NameClick, 0, "", JSON{"query_id": "rare"}),
		at(event.NameSearch, 24*time.Hour, "", JSON{"query": "rome"}))
	id := p.set(JSON{"fields": []string{"attributes.diet"}})
	rows := func() map[string]int { return p.rows(id, only("query", "attributes_diet", "label_clicked")) }
	const rome, oslo = "query=rome attributes_diet=vegan", "query=oslo"
	// The one tenant with a click does not show as a gap among the others' false.
	assert.Equal(t, map[string]int{rome: 14, oslo: 14, "": 1}, rows())
	file := string(p.download(id).Body)
	for _, secret := range []string{first.TenantID, first.ProjectID, "of-ann", "rare"} {
		assert.NotContains(t, file, secret)
	}

	first.AwaitErasure(first.Call(http.MethodPost, "/erasures", `{"actor_id":"ann"}`).JSON(http.StatusAccepted)["id"].(string))
	assert.Equal(t, map[string]int{rome: 13, oslo: 14, "": 1}, rows())

	first.Call(http.MethodPost, "/consents", `{"actor_id":"bea","purposes":["service_delivery","platform_analytics"]}`).Expect(http.StatusCreated)
	waittest.Until(t, "the choice binds", func() bool {
		reply := p.download(id) // which is a 503 while the choice is overdue
		return reply.Status == http.StatusOK && p.rowsOf(reply.Body, only("query"))[oslo] == 13
	})

	masked := p.tenants[1]
	masked.Call(http.MethodPut, "/mask-rules", `{"rules":[{"event":"*","field":"attributes.diet","action":"drop"}]}`).Expect(http.StatusOK)
	remask := masked.Call(http.MethodPost, "/remasks", `{"from":"2026-12-01","to":"2026-12-10"}`).JSON(http.StatusAccepted)["id"].(string)
	waittest.Until(t, "the re-mask is done", func() bool {
		return masked.Call(http.MethodGet, "/remasks/"+remask, nil).JSON(http.StatusOK)["status"] == "done"
	})
	assert.Equal(t, map[string]int{rome: 12, "query=rome": 1, oslo: 13, "": 1}, rows())

	p.optIn(p.tenants[2], false)
	p.tenants[3].Staff(http.MethodDelete, "?confirm="+p.tenants[3].TenantID, nil).Expect(http.StatusAccepted)
	assert.Equal(t, map[string]int{rome: 10, "query=rome": 1, oslo: 11, "": 1}, rows())
	p.tenants[4].Staff(http.MethodPatch, "", `{"suspended":true}`).Expect(http.StatusOK)
	assert.Equal(t, map[string]int{"query=rome": 10, oslo: 10, "": 1}, rows())
	_, err := p.DB.Exec(t.Context(), `UPDATE tenants SET region = 'eu' WHERE id = $1`, p.tenants[5].TenantID)
	require.NoError(t, err)
	// The first tenant's search of the next day, which has no row, still makes rome common.
	assert.Equal(t, map[string]int{"query=rome": 9, "": 10}, rows())

	p.optIn(p.tenants[6], false)
	p.download(id).Problem(http.StatusUnprocessableEntity, "too_few_tenants")
	p.create(`{}`).Problem(http.StatusUnprocessableEntity, "too_few_tenants")
}

func TestADownloadUnderWayEndsWithAnOptOutOrADeletion(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, 12)
	p.send(at(event.NameSearch, 0, "s", nil), at(event.NameSearch, -7*24*time.Hour, "s", nil))
	caller, err := p.Auth.Authenticate(t.Context(), p.key)
	require.NoError(t, err)
	for status, meanwhile := range map[int]func(id string){
		http.StatusServiceUnavailable: func(string) { p.optIn(p.tenants[0], false) },
		http.StatusNotFound:           func(id string) { p.Call(t, http.MethodDelete, sets+"/"+id, p.key, nil).Expect(http.StatusNoContent) },
	} {
		id := p.set(`{}`)
		var file bytes.Buffer
		err := p.Training.Download(t.Context(), caller, id, func(string) io.Writer { meanwhile(id); return &file })
		require.Error(t, err)
		assert.Equal(t, status, problem.From(err).Status)
		_, err = parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
		assert.Error(t, err, "a part passes for the whole")
	}
}

func TestSetsAreCheckedAuditedAndExpire(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, 10)
	p.send(at(event.NameSearch, 0, "s", nil))
	idle := p.Tenant(t, "free")
	p.optIn(idle, true)

	for body, want := range map[string]string{
		`{"to":"2026-12-14"}`:                              "the last day whose labels are complete is 2026-12-12",
		`{"from":"2026-12-13"}`:                            "the last day whose labels are complete is 2026-12-12",
		`{"from":"2026-12-03T10:00:00Z"}`:                  "whole UTC days",
		`{"from":"2026-12-03","to":"2026-12-03"}`:          "from must be before",
		`{"from":"2025-01-01"}`:                            "at most 366 days",
		`{"expires_in_days":0}`:                            "from 1 to 90",
		`{"name":"a\nb"}`:                                  "one line",
		`{"tenant":"x"}`:                                   "tenant",
		`{"fields":["next_query"]}`:                        "cannot add",
		`{"fields":["session_id"]}`:                        "cannot add",
		`{"fields":["context.query_id"]}`:                  "cannot add",
		`{"fields":["property.stars"]}`:                    "cannot add",
		`{"fields":["attributes.customerId"]}`:             "named like the id",
		`{"fields":["attributes.uid"]}`:                    "named like the id",
		`{"fields":["attributes.a.b","attributes.A_b"]}`:   "already has",
		`{"fields":[""` + strings.Repeat(`,""`, 20) + `]}`: "at most 20",
	} {
		assert.Contains(t, p.create(body).Problem(http.StatusBadRequest, "invalid_request"), want, body)
	}
	for _, key := range []string{p.StaffKey(t, auth.RoleOperator).Secret, p.StaffKey(t, auth.RoleCompliance).Secret, idle.AdminKey} {
		p.Call(t, http.MethodPost, sets, key, `{"expires_in_days":0}`).Problem(http.StatusForbidden, "insufficient_scope")
		p.Call(t, http.MethodGet, sets+"/none/file", key, nil).Problem(http.StatusForbidden, "insufficient_scope")
	}
	p.Call(t, http.MethodPost, "/v1/staff/query", p.key, `{"metrics":["events"],"purpose":"ml_training"}`).Problem(http.StatusForbidden, "insufficient_scope")

	set := p.create(`{"name":" Ranking ","expires_in_days":2,"fields":["attributes.ночи"]}`).JSON(http.StatusCreated)
	assert.Subset(t, set, JSON{"name": "Ranking", "from": "2026-11-13", "to": "2026-12-13", "rows": 10.0, "tenants": 10.0, "days": 1.0})
	id := set["id"].(string)
	list := func() any { return p.Call(t, http.MethodGet, sets, p.key, nil).JSON(http.StatusOK)["training_sets"] }
	assert.Equal(t, []any{set}, list())
	assert.Equal(t, set, p.Call(t, http.MethodGet, sets+"/"+id, p.key, nil).JSON(http.StatusOK))
	assert.Equal(t, "attachment; filename="+id+".parquet", p.download(id).Expect(http.StatusOK).Header.Get("Content-Disposition"))

	uses := func(n apptest.Tenant) (log struct{ Entries []JSON }) {
		p.Call(t, http.MethodGet, "/v1/audit?action=training_set.download&outcome=ok", n.AdminKey, nil).Decode(http.StatusOK, &log)
		return log
	}
	assert.Empty(t, uses(idle).Entries)
	for _, n := range p.tenants {
		entries := uses(n).Entries
		require.Len(t, entries, 1)
		assert.Subset(t, entries[0], JSON{"actor": set["created_by"], "purpose": "ml_training", "project_id": n.ProjectID})
		assert.Equal(t, JSON{"set": id, "from": "2026-11-13T00:00:00Z", "to": "2026-12-13T00:00:00Z", "fields": []any{"attributes.*"}, "truncated": false}, entries[0]["detail"])
	}

	p.Clock.Advance(48 * time.Hour)
	assert.Empty(t, list())
	p.download(id).Problem(http.StatusNotFound, "not_found")
	require.NoError(t, p.Training.Job().Run(t.Context()))
	entries, err := store.All[string](t.Context(), p.DB, `SELECT action || ' ' || detail FROM audit_entries
		WHERE chain = 'platform' AND outcome = 'ok' AND action LIKE 'training_set.%' ORDER BY seq`)
	require.NoError(t, err)
	assert.Regexp(t, `^\S+count .*"rows":10.*\n\S+create .*\n\S+download .*\n\S+download .*"rows":10,.*"tenants":10.*\n\S+expire .*`+id, strings.Join(entries, "\n"))
}
