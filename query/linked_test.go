package query_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/query"
)

// goldReads counts the project's reads that fetched something from gold.
func goldReads(t *testing.T, n apptest.Tenant) int {
	reads, err := store.Get[int](t.Context(), n.Server.DB, `SELECT count(*) FROM audit_entries WHERE project_id = $1 AND detail LIKE '%"gold":true%'`, n.ProjectID)
	require.NoError(t, err)
	return reads
}

// forgetMemory makes the server drop what it has of the project in memory, and leaves gold as it is.
func forgetMemory(t *testing.T, n apptest.Tenant) {
	_, err := n.Server.DB.Exec(t.Context(), `UPDATE project_activity SET wipes = wipes + 1 WHERE project_id = $1`, n.ProjectID)
	require.NoError(t, err)
}

// checkAll compares n questions, and some of each other kind, with the model's, as the owner and with a token.
func checkAll(t *testing.T, tenant apptest.Tenant, events []modelEvent, seed uint64, n int) {
	t.Helper()
	r, m := rand.New(rand.NewPCG(seed, 9)), newModel(events)
	checkQuestions(t, tenant, auth.OnBehalfOf(tenant.TenantID, "test"), m, r, n)
	checkFunnels(t, tenant, m, r, monday.AddDate(0, 0, 1+r.IntN(5)), n/8)
	checkCohorts(t, tenant, m, r, monday, 8, n/8)
	checkPaths(t, tenant, m, r, n/4)
	checkExplanations(t, tenant, m, r, n/4)
	checkExperiments(t, tenant, m, r, n/4)
	slice := []query.Filter{pick(r, query.Filter{Field: "attributes.shop", Op: "eq", Value: "north"}, generateFilter(r))}
	filters, err := json.Marshal(slice)
	require.NoError(t, err)
	holder, err := tenant.Server.Auth.Authenticate(t.Context(), holding(tenant, string(filters)).AdminKey)
	require.NoError(t, err)
	checkQuestions(t, tenant, holder, newModel(events, slice...), r, n/2)
}

func TestAnswersEqualTheModelWhereverTheyComeFrom(t *testing.T) {
	t.Parallel()
	s := startAtPresent(t)
	r := rand.New(rand.NewPCG(1, 2))
	n, events := s.Tenant(t, "enterprise"), generateEvents(r, 1500, monday, 8)
	sendEvents(r, s.Tenant(t, "enterprise"), generateEvents(r, 500, monday, 8))
	r.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	sent := 0
	send := func(more int) []modelEvent {
		sendEvents(r, n, events[sent:sent+more])
		sent += more
		return events[:sent]
	}

	t.Run("from silver", func(t *testing.T) { checkAll(t, n, send(1000), 1, 24) })
	t.Run("as late events are patched in", func(t *testing.T) {
		for round := range uint64(4) {
			checkAll(t, n, send(pick(r, 3, 40)), 2+round, 8)
		}
	})
	require.Zero(t, goldReads(t, n))

	s.SettleGold(t)
	forgetMemory(t, n)
	t.Run("from gold", func(t *testing.T) { checkAll(t, n, events[:sent], 6, 24) })
	require.Positive(t, goldReads(t, n))
	t.Run("from gold that late events have overtaken", func(t *testing.T) {
		checkAll(t, n, send(2), 7, 8)
		forgetMemory(t, n)
		checkAll(t, n, send(1), 8, 16)
	})

	_, err := s.Erasure.Rotate(t.Context(), auth.Command(), n.TenantID)
	require.NoError(t, err)
	t.Run("with events from before and after a rotation", func(t *testing.T) { checkAll(t, n, send(len(events)-sent), 9, 24) })

	require.NoError(t, s.Erasure.Settle(t.Context()))
	s.SettleGold(t)
	left := events
	for _, actor := range []string{"u1", "u2", "u77"} {
		receipt := n.Call("POST", "/erasures", object{"actor_id": actor}).JSON(202)
		require.NoError(t, s.Erasure.Settle(t.Context()))
		var covered int
		left, covered = forget(left, actor)
		require.EqualValues(t, covered, n.Call("GET", fmt.Sprint("/erasures/", receipt["id"]), nil).JSON(200)["events"], actor)
	}
	t.Run("after erasures", func(t *testing.T) { checkAll(t, n, left, 10, 24) })
	s.SettleGold(t)
	forgetMemory(t, n)
	t.Run("from gold that was built after erasures", func(t *testing.T) { checkAll(t, n, left, 11, 16) })
}

func TestManyEventsOnOneDayEqualTheModel(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := startAtPresent(t)
	r := rand.New(rand.NewPCG(5, 6))
	n, events := s.Tenant(t, "enterprise"), generateEvents(r, 1000, monday, 8)
	// These have no id and no value that a question counts, so they only make each day large.
	var filler []object
	for i := range 110_000 {
		filler = append(filler, view(monday.Add(48*time.Hour+time.Duration(i)*3*time.Second), object{"purposes": []string{"service_delivery"}}))
	}
	for some := range slices.Chunk(filler, 1000) {
		n.Post(some...).Expect(202)
	}
	sendEvents(r, n, events[:900])
	checkAll(t, n, events[:900], 1, 16)
	// The first events after a read began to keep the project come by a statement, and later ones from the loader.
	for i := range 3 {
		sendEvents(r, n, events[900+30*i:][:30])
		checkAll(t, n, events[:930+30*i], uint64(2+i), 8)
	}
}

func TestGoldLetsGoOfExpiredAndWithheldEvents(t *testing.T) {
	t.Parallel()
	s := startAtPresent(t)
	n := s.Tenant(t, "enterprise")
	declare(t, n, "brief.seen", `{"type":"object","x-retention-class":"temp_processing"}`)
	n.Send(view(monday, object{"anonymous_id": "phone"}), view(monday, object{"actor_id": "u"}),
		apptest.Event("brief.seen", monday.Add(time.Hour), object{"actor_id": "u", "anonymous_id": "phone"}),
		view(monday, object{"anonymous_id": "laptop"}), view(monday, object{"actor_id": "u", "anonymous_id": "laptop", "purposes": []string{"service_delivery"}}))
	expect := func(purpose event.Purpose, events, people int) {
		t.Helper()
		for range 2 {
			expectRows(t, n, fmt.Sprintf(`{"metrics":["events","actors"],"from":"2026-11-30","to":"2026-12-01","purpose":%q}`, purpose),
				fmt.Sprintf(`[{"events":%d,"actors":%d}]`, events, people))
			forgetMemory(t, n)
		}
	}
	s.SettleGold(t)
	expect(event.PartnerFacingAnalytics, 4, 2)
	expect(event.ServiceDelivery, 5, 1)
	s.Clock.Set(monday.AddDate(0, 0, 30).Add(50 * time.Minute))
	expect(event.PartnerFacingAnalytics, 4, 2)
	s.Clock.Advance(11 * time.Minute)
	expect(event.PartnerFacingAnalytics, 3, 3)
}

func TestATokenTakesNothingFromOutsideItsSlice(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	in := func(shop string, e object) object {
		e["attributes"], e["session_id"] = object{"shop": shop, "utm_source": "for " + shop}, "s"
		return e
	}
	n.Send(in("west", search(monday, object{"query_id": "q-0", "index_slug": "hidden"})), in("east", search(monday.Add(time.Second), object{"query_id": "q-0"})),
		in("west", click(monday.Add(time.Minute), object{"query_id": "q-0"})), purchase(monday.Add(time.Hour), object{"query_id": "q-0"}))
	n.Server.SettleGold(t)
	expectRows(t, holding(n, `[{"field":"attributes.shop","op":"eq","value":"east"}]`),
		`{"metrics":["ctr","conversion_rate","events"],"dimensions":["session.source"]}`,
		`[{"session.source":"for east","ctr":0,"conversion_rate":1,"events":1},{"session.source":null,"ctr":null,"conversion_rate":null,"events":1}]`)
	expectRows(t, holding(n, `[{"field":"event_type","op":"eq","value":"result_click"}]`),
		`{"metrics":["clicks"],"dimensions":["index_slug"]}`, `[{"index_slug":null,"clicks":1}]`)
}

func TestGoldAloneAnswersToTheMillisecond(t *testing.T) {
	t.Parallel()
	s := startAtPresent(t)
	n, at := s.Tenant(t, "enterprise"), monday.Add(7*time.Minute)
	for _, after := range []time.Duration{0, time.Millisecond, 8 * time.Minute, 24 * time.Hour} {
		n.Send(search(at.Add(after), object{"query_id": after.String()}))
	}
	n.Send(click(at.Add(time.Hour), object{"query_id": "1ms"}))
	s.SettleGold(t)
	s.SQL(t, "ALTER TABLE silver DELETE WHERE project_id = '"+n.ProjectID+"' SETTINGS mutations_sync = 2")
	for _, c := range []struct {
		from, to time.Duration
		rows     string
	}{
		{0, time.Millisecond, `[{"searches":1,"ctr":0}]`},
		{time.Millisecond, time.Minute, `[{"searches":1,"ctr":1}]`},
		{time.Millisecond, 24 * time.Hour, `[{"searches":2,"ctr":0.5}]`},
		{0, 24*time.Hour + time.Millisecond, `[{"searches":4,"ctr":0.25}]`},
	} {
		expectRows(t, n, fmt.Sprintf(`{"metrics":["searches","ctr"],"from":%q,"to":%q,"filters":[{"field":"attributes.none","op":"is_not_set"}]}`,
			at.Add(c.from).Format(time.RFC3339Nano), at.Add(c.to).Format(time.RFC3339Nano)), c.rows)
	}
}

func TestWhatGoldLacksComesFromSilver(t *testing.T) {
	t.Parallel()
	s := startAtPresent(t)
	n := s.Tenant(t, "enterprise")
	var events []object
	for i := range 300 {
		// There are too many keys to store, and one has too much text.
		events = append(events, view(monday, object{"actor_id": "u", "attributes": object{fmt.Sprint("key", i): i, "a_note": fmt.Sprintf("%200s", string(rune('一'+i)))}}))
	}
	n.Send(events...)
	s.SettleGold(t)
	for _, swept := range []bool{false, true} {
		if forgetMemory(t, n); swept {
			s.SQL(t, "ALTER TABLE gold DELETE WHERE build != 0 SETTINGS mutations_sync = 2")
		}
		for i := 0; i < 300; i += 23 {
			expectRows(t, n, fmt.Sprintf(`{"metrics":["sum(attributes.key%d)","actors"]}`, i), fmt.Sprintf(`[{"sum(attributes.key%[1]d)":%[1]d,"actors":1}]`, i))
		}
		expectRows(t, n, `{"metrics":["events"],"filters":[{"field":"attributes.a_note","op":"is_set"}]}`, `[{"events":300}]`)
	}
}

func TestAPageIsOneRead(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	classify(t, n, "attributes", `"age":{"x-privacy-class":"pii_indirect"}`)
	n.Send(view(monday, object{"actor_id": "u"}), search(monday, object{"query": "rome"}))
	results, err := n.Server.Query.AskPage(t.Context(), auth.OnBehalfOf(n.TenantID, "test"), n.ProjectID,
		query.Question{Metrics: []string{"events", "mean(attributes.age)"}}, query.Question{Metrics: []string{"searches"}, Dimensions: []string{"query"}},
		query.Question{Metrics: []string{"actors"}, Dimensions: []string{"attributes.age"}})
	require.NoError(t, err)
	require.Equal(t, []query.Row{{"events": int64(2)}}, results[0].Rows)
	require.Contains(t, results[0].Withheld["mean(attributes.age)"], "pii_indirect")
	require.Equal(t, []query.Row{{"query": "rome", "searches": int64(1)}}, results[1].Rows)
	require.Empty(t, results[2].Rows)
	require.Empty(t, results[2].Question.Metrics)
	actions, err := store.All[string](t.Context(), n.Server.DB, `SELECT action FROM audit_entries WHERE project_id = $1 AND action LIKE 'query%'`, n.ProjectID)
	require.NoError(t, err)
	require.Equal(t, []string{"query.page"}, actions)
}

func TestAServerWithLittleMemoryGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t, func(s *apptest.Setup) { s.CacheMB = 1 })
	s.Clock.Set(present)
	r := rand.New(rand.NewPCG(7, 8))
	n, events := s.Tenant(t, "enterprise"), generateEvents(r, 2000, monday, 8)
	sendEvents(r, n, events[:1900])
	s.SettleGold(t)
	checkAll(t, n, events[:1900], 1, 16)
	sendEvents(r, n, events[1900:])
	checkAll(t, n, events, 2, 16)
	require.Greater(t, goldReads(t, n), 10, "what was dropped is fetched again")
}

// Each batch has a search and its click, so a read that mixed two moments would show a rate below 1.
func TestReadsUnderLiveTrafficSeeOneMoment(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	var readers sync.WaitGroup
	var sent atomic.Int64
	const batches = 40
	for range 3 {
		readers.Go(func() {
			pause := 20 * time.Millisecond
			for searches := int64(0); searches < batches && !t.Failed(); time.Sleep(pause) {
				// However long the sending takes, the readers stay within a tenant's 600 questions a minute.
				pause = min(pause+4*time.Millisecond, time.Second)
				atLeast := sent.Load()
				answer, err := tryQuestion(n, query.Question{Metrics: []string{"searches", "clicks", "actors", "sessions", "no_click_rate"}})
				if assert.NoError(t, err) {
					row := answer.Rows[0]
					searches = row["searches"].(int64)
					assert.GreaterOrEqual(t, searches, atLeast)
					assert.Equal(t, []any{searches, searches, searches}, []any{row["clicks"], row["actors"], row["sessions"]})
					assert.Contains(t, []any{nil, 0.0}, row["no_click_rate"])
				}
			}
		})
	}
	for i := range batches {
		// Each search is just before a midnight, and its click just after.
		at, visitor := monday.AddDate(0, 0, i%3).Add(-time.Duration(i%5+1)*time.Second), fmt.Sprint("v", i)
		ids := object{"session_id": visitor, "anonymous_id": visitor, "context": object{"query_id": visitor}}
		n.Post(apptest.Event(event.NameSearch, at, ids), apptest.Event(event.NameClick, at.Add(time.Minute), ids, object{"actor_id": "u" + visitor})).Expect(202)
		if i%4 == 3 {
			n.Server.Drain(t)
			sent.Store(int64(i + 1))
		}
	}
	readers.Wait()
}
