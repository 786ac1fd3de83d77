package query_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/core/event"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/ops/move"
)

// trainingRow has the text of each value that is present.
type trainingRow map[string]string

// modelSearch is a search before rare values are taken out.
type modelSearch struct {
	tenant    int
	at        time.Time
	keystroke bool
	values    trainingRow
}

func leading(value any, digits int) any {
	n, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil {
		return nil
	}
	unit := 1
	for len(strconv.Itoa(int(n)/unit)) > digits {
		unit *= 10
	}
	return int(n) / unit * unit
}

func isOutcome(e modelEvent) bool {
	return e.kind() == event.TypeClick || e.kind() == event.TypeConversion
}

// deriveKnownSessions has each click and conversion come when it is known, though still on its own day.
func deriveKnownSessions(events []modelEvent) {
	known := func(e *modelEvent) time.Time {
		if isOutcome(*e) {
			return e.at.Add(time.Minute + time.Millisecond)
		}
		return e.at
	}
	turn := func(e *modelEvent) int {
		return slices.Index([]bool{e.session != "", e.actor != "" && e.anonymous != "", true}, true)
	}
	var order []*modelEvent
	for i := range events {
		order = append(order, &events[i])
	}
	slices.SortStableFunc(order, func(a, b *modelEvent) int { return cmp.Or(known(a).Compare(known(b)), turn(a)-turn(b)) })
	for i, e := range order {
		if e.inSession = e.session; e.session != "" || e.actor+e.anonymous == "" {
			continue
		}
		e.inSession = "from " + e.id
		for j := i - 1; j >= 0 && known(e).Sub(known(order[j])) <= 30*time.Minute; j-- {
			earlier := order[j]
			shares := e.actor != "" && e.actor == earlier.actor || e.anonymous != "" && e.anonymous == earlier.anonymous
			if shares && e.at.YearDay() == earlier.at.YearDay() {
				e.inSession = earlier.inSession
				break
			}
		}
	}
}

// modelFeatures is given no event that came after the search, so it cannot see the future.
func modelFeatures(id string, past []modelEvent) object {
	deriveKnownSessions(past)
	s := past[slices.IndexFunc(past, func(e modelEvent) bool { return e.id == id })]
	features := object{
		"query": s.own("query"), "index_slug": s.own("index_slug"), "sort": s.own("sort"), "attributes_nights": s.own("attributes.nights"),
		"found": leading(s.own("found"), 1), "latency_ms": leading(s.own("latency_ms"), 1), "signed_in": false,
	}
	if query, ok := s.own("query").(string); ok {
		features["query_words"] = len(strings.Fields(query))
	}
	if s.inSession == "" {
		return features
	}
	session := slices.DeleteFunc(past, func(e modelEvent) bool { return e.inSession != s.inSession })
	var known []modelEvent
	var searches, clicks, conversions int
	for i, e := range session {
		age := s.at.Sub(e.at)
		if age == 0 || age > 24*time.Hour || isOutcome(e) && age <= time.Minute {
			continue
		}
		switch known = append(known, e); {
		case e.kind() == event.TypeClick:
			clicks++
		case e.kind() == event.TypeConversion && !e.isRefund():
			conversions++
		case e.kind() == event.TypeSearch && age > 3*time.Second && !typedOver(e, session[i+1:]):
			searches++
		}
	}
	known = append(known, s)
	earliest := func(field string) (value any) {
		for _, e := range known {
			value = cmp.Or(value, e.own(field))
		}
		return value
	}
	features["session_source"] = cmp.Or(earliest("attributes.utm_source"), hosts[earliest("referrer")])
	features["session_campaign"], features["session_attributes_shop"] = earliest("attributes.utm_campaign"), earliest("attributes.shop")
	features["session_minutes"] = leading(int(s.at.Sub(known[0].at).Minutes()), 1)
	features["session_searches"], features["session_clicks"], features["session_conversions"] = leading(searches, 1), leading(clicks, 1), leading(conversions, 1)
	features["signed_in"] = slices.ContainsFunc(known, func(e modelEvent) bool { return e.actor != "" })
	return features
}

func typedOver(s modelEvent, later []modelEvent) bool {
	for _, next := range later {
		if next.kind() == event.TypeSearch && next.own("index_slug") == s.own("index_slug") {
			a, hasA := s.own("query").(string)
			b, hasB := next.own("query").(string)
			return next.at.Sub(s.at) <= 3*time.Second && hasA && hasB && a != b && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		}
	}
	return false
}

// modelSearches returns one project's searches. Its schemas keep the hidden columns out of training.
func modelSearches(tenant int, sent []modelEvent, hidden ...string) (searches []modelSearch) {
	events := newModel(sent).events
	for _, s := range events {
		if s.kind() != event.TypeSearch {
			continue
		}
		values := modelFeatures(s.id, slices.DeleteFunc(slices.Clone(events), func(e modelEvent) bool { return e.at.After(s.at) }))
		clicks := 0
		for _, e := range slices.Backward(events) {
			switch {
			case e.search == nil || e.search.id != s.id || e.isRefund():
			case e.kind() == event.TypeClick:
				clicks, values["label_click_position"] = clicks+1, e.own("position")
			default:
				values["label_conversion_currency"], values["label_conversion_value_minor"] = e.own("currency"), leading(e.own("value_minor"), 2)
			}
		}
		if s.rated && !s.keystroke {
			values["label_clicked"], values["label_converted"], values["label_clicks"] = s.clicked, s.converted, leading(clicks, 1)
		}
		row := trainingRow{}
		for name, value := range values {
			if value != nil && !slices.Contains(hidden, name) {
				row[name] = fmt.Sprint(value)
			}
		}
		searches = append(searches, modelSearch{tenant, s.at, s.keystroke, row})
	}
	return searches
}

// modelSet applies the rules for small groups.
func modelSet(searches []modelSearch, from, to time.Time) (rows []trainingRow) {
	holders := map[string]map[int]bool{}
	hold := func(tenant int, key ...any) {
		if holders[fmt.Sprintln(key...)] == nil {
			holders[fmt.Sprintln(key...)] = map[int]bool{}
		}
		holders[fmt.Sprintln(key...)][tenant] = true
	}
	common := func(key ...any) bool { return len(holders[fmt.Sprintln(key...)]) >= 10 }
	for _, s := range searches {
		if !s.keystroke {
			hold(s.tenant, s.at.YearDay())
		}
		for name, value := range s.values {
			hold(s.tenant, s.at.Month(), name, value)
		}
	}
	for _, s := range searches {
		if s.keystroke || s.at.Before(from) || !s.at.Before(to) || !common(s.at.YearDay()) {
			continue
		}
		row := trainingRow{"hour": fmt.Sprint(s.at.Truncate(time.Hour).Unix())}
		for name, value := range s.values {
			needs := []string{value}
			if value == "true" && name != "attributes_nights" || value == "false" {
				needs = []string{"true", "false"}
			} else if slices.Contains(strings.Fields("session_minutes session_searches session_clicks session_conversions label_clicks"), name) {
				needs = append(needs, "0", "1")
			}
			if !slices.ContainsFunc(needs, func(value string) bool { return !common(s.at.Month(), name, value) }) {
				row[name] = value
			}
		}
		if row["label_conversion_currency"] == "" {
			delete(row, "label_conversion_value_minor")
		}
		rows = append(rows, row)
	}
	return rows
}

// readWithDuckDB returns a file's rows, with the hour in Unix seconds.
func readWithDuckDB(t *testing.T, file []byte) (rows []trainingRow) {
	path := filepath.Join(t.TempDir(), "set.parquet")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	out, err := exec.CommandContext(t.Context(), apptest.Program(t, "duckdb"), "-json", "-c",
		`SELECT COLUMNS(*)::VARCHAR FROM (SELECT * REPLACE (epoch_ms(hour) // 1000 AS hour) FROM '`+path+`')`).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, json.Unmarshal(out, &rows))
	for _, row := range rows {
		for name, value := range row {
			if value == "" {
				delete(row, name)
			}
		}
	}
	return rows
}

func TestTrainingSetAgreesWithAModelThatCannotSeeTheFuture(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	apptest.Program(t, "duckdb")
	s := startAtPresent(t)
	shard := s.AddShard(t, move.New{Name: "two"})
	r, start := rand.New(rand.NewPCG(44, 1)), monday.AddDate(0, 0, -2)
	var searches []modelSearch
	send := func(n apptest.Tenant, days int) []modelEvent {
		events := generateEvents(r, 400, start, days)
		var wire []object
		for i := range events {
			e := &events[i]
			if i > 0 && r.IntN(6) == 0 { // so that some sessions are a minute old
				e.at, e.session = events[i-1].at.Add(90*time.Second), events[i-1].session
			}
			// Few numbers, so that some are common.
			if position, ok := e.context["position"].(int64); ok {
				e.context["position"] = 1 + position%2
			}
			if value, ok := e.context["value_minor"].(int64); ok {
				e.context["value_minor"] = value / 30_000 * 1234
			}
			wire = append(wire, e.wire())
		}
		r.Shuffle(len(wire), func(i, j int) { wire[i], wire[j] = wire[j], wire[i] })
		n.Post(wire...).Expect(http.StatusAccepted)
		return events
	}
	send(s.Tenant(t, "enterprise"), 7) // which has not opted in
	for tenant := range 14 {
		n := s.Tenant(t, "enterprise")
		s.Call(t, http.MethodPatch, "/v1/tenant", n.AdminKey, `{"ml_training":true}`).Expect(http.StatusOK)
		// The last days have searches from 9 tenants, in 10 projects.
		days := 5
		if tenant < 9 {
			days = 7
		}
		if tenant == 0 {
			searches = append(searches, modelSearches(tenant, send(n.Project("Second"), days))...)
		}
		events := send(n, days)
		var hidden []string
		if tenant == 1 {
			hidden = []string{"sort", "attributes_nights", "session_campaign", "label_click_position"}
			n.Call(http.MethodPut, "/schemas/other/1", `{"properties":{
				"context":{"properties":{"sort":{"x-purposes":["platform_analytics"]},"position":{"x-privacy-class":"aggregate_only"}}},
				"attributes":{"properties":{"nights":{"x-privacy-class":"quasi_identifier"},"utm_campaign":{"x-privacy-class":"pii_indirect"}}}}}`).Expect(http.StatusOK)
		}
		if tenant == 13 {
			n.Call(http.MethodPut, "/schemas/other/1", `{"properties":{"context":{"properties":{"query_id":{"x-purposes":["service_delivery"]}}}}}`).Expect(http.StatusOK)
			continue
		}
		searches = append(searches, modelSearches(tenant, events, hidden...)...)
	}
	s.Drain(t)
	require.NotEqual(t, "0", shard.SQL(t, "SELECT uniqExact(tenant_id) FROM silver WHERE seq > 0"))

	from, to, key := start.AddDate(0, 0, 1), start.AddDate(0, 0, 7), staffKey(t, s, auth.RoleML)
	want := modelSet(searches, from, to)
	set := s.Call(t, http.MethodPost, "/v1/staff/training-sets", key, object{
		"from": from.Format(time.DateOnly), "to": to.Format(time.DateOnly), "fields": []string{"attributes.nights", "session.attributes.shop"},
	}).JSON(http.StatusCreated)
	assert.Subset(t, set, object{"rows": float64(len(want)), "tenants": 13.0})
	assert.Less(t, set["days"], 6.0)
	download := func() apptest.Reply {
		return s.Call(t, http.MethodGet, fmt.Sprint("/v1/staff/training-sets/", set["id"], "/file"), key, nil)
	}
	file := download().Expect(http.StatusOK).Body
	got := readWithDuckDB(t, file)

	surplus, values := map[string]int{}, map[string]map[string]bool{}
	for _, row := range got {
		surplus[fmt.Sprint(row)]++
		for name, value := range row {
			if values[name] == nil {
				values[name] = map[string]bool{}
			}
			values[name][value] = true
		}
	}
	for _, row := range want {
		surplus[fmt.Sprint(row)]--
	}
	var wrong []string
	for row, n := range surplus {
		if n != 0 {
			wrong = append(wrong, fmt.Sprintln(row, n))
		}
	}
	slices.Sort(wrong)
	require.Empty(t, wrong[:min(len(wrong), 8)], "%d of %d rows", len(wrong), len(want))
	for name := range strings.FieldsSeq(`query query_words index_slug sort found latency_ms session_source session_campaign session_minutes session_searches
		session_clicks session_conversions signed_in attributes_nights session_attributes_shop label_clicked label_clicks label_click_position
		label_converted label_conversion_currency label_conversion_value_minor`) {
		assert.Greater(t, len(values[name]), 1, "the events do not exercise %s", name)
	}
	assert.True(t, slices.IsSortedFunc(got, func(a, b trainingRow) int {
		return cmp.Or(cmp.Compare(a["hour"], b["hour"]), cmp.Compare(a["query"], b["query"]), cmp.Compare(a["index_slug"], b["index_slug"]))
	}))

	s.SettleGold(t)
	assert.Equal(t, file, download().Expect(http.StatusOK).Body, "with gold")
}
