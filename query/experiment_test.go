package query_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/auth"
	"peerlens/internal/core/event"
	"peerlens/internal/dev/apptest"
	"peerlens/query"
)

// modelExposures returns the first exposure of each person who saw one variant, and how many saw more.
func modelExposures(m model, q query.Experiment, from, to time.Time) (first map[string]modelEvent, mixed int64) {
	first, both := map[string]modelEvent{}, map[string]bool{}
	for _, e := range m.events {
		if e.person == "" || e.at.Before(from) || !e.at.Before(to) || !selects(q.Exposure, nil, e) || e.own(q.Variant) == nil {
			continue
		}
		if earlier, seen := first[e.person]; !seen {
			first[e.person] = e
		} else if earlier.own(q.Variant) != e.own(q.Variant) {
			both[e.person] = true
		}
	}
	for person := range both {
		delete(first, person)
	}
	return first, int64(len(both))
}

// modelGoal returns a goal's value among the people of one variant.
func modelGoal(m model, q query.Experiment, g query.Goal, people map[string]modelEvent, to time.Time) any {
	metric := cmp.Or(g.Metric, "actors")
	var events []modelEvent
	for _, e := range m.groups(query.Question{Filters: g.Filters}, metric, time.Time{}, to)[""] {
		exposure, counted := people[e.person]
		since := e.at.Sub(exposure.at)
		named := g.EventName+g.EventType == "" || e.name == g.EventName || e.kind() == g.EventType
		if counted && named && (metric == "revenue_minor" || !e.isRefund()) && since >= 0 && (q.WindowSeconds == 0 || since <= time.Duration(q.WindowSeconds)*time.Second) {
			events = append(events, e)
		}
	}
	value := m.measure(metric, events)
	if whole, ok := value.(int64); ok && len(people) > 0 {
		return float64(whole) / float64(len(people))
	} else if ok {
		return nil
	}
	return value
}

// checkExperiments compares n generated experiments with the model's sizes and values.
func checkExperiments(t *testing.T, tenant apptest.Tenant, m model, r *rand.Rand, n int) {
	euros := []query.Filter{{Field: "currency", Op: "eq", Value: "EUR"}}
	goal := func() query.Goal {
		return pick(r, query.Goal{Step: generateStep(r)}, query.Goal{Step: generateStep(r), Metric: "events"},
			query.Goal{Step: query.Step{Filters: euros}, Metric: pick(r, "revenue_minor", "avg_order_minor")},
			query.Goal{Step: query.Step{Filters: sometimesFilter(r, 2)}, Metric: pick(r, "ctr", "conversion_rate", "no_results_rate", "clicks", "avg_click_position")})
	}
	for range n {
		base, from, to := generateQuestion(r)
		q := query.Experiment{
			Range: base.Range, Exposure: generateStep(r), Variant: "attributes.shop", Control: "south",
			Goal: goal(), Guardrails: []query.Goal{goal()}, WindowSeconds: pick[int64](r, 0, 3, 86400),
		}
		var answer query.ExperimentAnswer
		tenant.Call("POST", "/experiment", q).Decode(200, &answer)
		first, mixed := modelExposures(m, q, from, to)
		require.Equal(t, []any{"south", mixed}, []any{answer.Variants[0].Variant, answer.Mixed}, "%+v", q)
		counted := 0
		for _, v := range answer.Variants {
			people := map[string]modelEvent{}
			for person, e := range first {
				if e.own(q.Variant) == v.Variant {
					people[person] = e
				}
			}
			require.Len(t, people, int(v.Actors), "%+v", q)
			counted += len(people)
			for i, got := range []query.GoalResult{v.GoalResult, v.Guardrails[0]} {
				if want := modelGoal(m, q, []query.Goal{q.Goal, q.Guardrails[0]}[i], people, to); want == nil {
					require.Nil(t, got.Value, "%+v", q)
				} else {
					require.NotNil(t, got.Value, "%+v", q)
					require.InDelta(t, want, *got.Value, 1e-4, "%+v", q)
				}
			}
		}
		require.Len(t, first, counted)
	}
}

// tryOut sends people of a variant, exposed evenly over the five days from monday. did adds a person's other events.
func tryOut(n apptest.Tenant, variant any, people int, did func(i int, add func(name string, after time.Duration, context object))) {
	var events []object
	for i := range people {
		who, at := fmt.Sprintf("%T-%[1]v-%d", variant, i), monday.Add(time.Duration(i%5)*24*time.Hour)
		events = append(events, apptest.Event("experiment.exposed", at, object{"actor_id": who, "attributes": object{"variant": variant}}))
		did(i, func(name string, after time.Duration, context object) {
			events = append(events, apptest.Event(name, at.Add(after), object{"actor_id": who, "context": context}))
		})
	}
	for some := range slices.Chunk(events, 500) {
		n.Send(some...)
	}
}

func buying(buyers, failing int) func(int, func(string, time.Duration, object)) {
	return func(i int, add func(string, time.Duration, object)) {
		if i < buyers {
			add(event.NamePurchase, 0, object{"value_minor": 1000, "currency": []string{"EUR", "USD"}[i%2]})
		}
		if i < failing {
			add("payment.failed", time.Minute, nil)
		}
	}
}

func checkout() query.Experiment {
	return query.Experiment{
		Range: query.Range{From: monday.Format(time.RFC3339)}, Exposure: query.Step{EventName: "experiment.exposed"},
		Variant: "attributes.variant", Control: "old", Goal: query.Goal{Step: query.Step{EventType: event.TypeConversion}},
	}
}

func judged(n apptest.Tenant, q query.Experiment) (a query.ExperimentAnswer, verdicts map[any]query.Verdict) {
	n.Call("POST", "/experiment", q).Decode(200, &a)
	verdicts = map[any]query.Verdict{}
	for _, v := range a.Variants[1:] {
		verdicts[v.Variant] = v.Verdict
	}
	return a, verdicts
}

func TestAnExperimentNamesOnlyASafeWinner(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	tryOut(n, "old", 300, buying(60, 5))
	tryOut(n, "best", 300, buying(200, 100))
	tryOut(n, "good", 300, buying(150, 5))
	tryOut(n, "poor", 300, buying(0, 5))
	tryOut(n, "same", 300, buying(61, 5))

	q := checkout()
	a, verdicts := judged(n, q)
	assert.Equal(t, map[any]query.Verdict{"best": query.Better, "good": query.Better, "poor": query.Worse, "same": query.Undecided}, verdicts)
	assert.Equal(t, "best", a.Winner)
	assert.Greater(t, *a.ActorsNeeded, int64(50_000), "a tenth of 20% takes many people to find")

	q.Guardrails = []query.Goal{{Step: query.Step{EventName: "payment.failed"}, LowerIsBetter: new(true)}}
	q.MinEffect = 1
	a, verdicts = judged(n, q)
	assert.Equal(t, []any{"good", query.Worse, query.NoDifference}, []any{a.Winner, a.Variants[1].Guardrails[0].Verdict, verdicts["same"]})
	assert.Equal(t, []int64{1500, 0}, []int64{*a.ActorsNeeded, *a.DaysLeft})

	q.Split = map[string]float64{"old": 70, "good": 30}
	a, verdicts = judged(n, q)
	assert.Equal(t, map[any]query.Verdict{"good": query.Unsound}, verdicts)
	assert.Equal(t, []any{true, nil}, []any{a.Mismatch, a.Winner})

	q = checkout()
	q.Goal = query.Goal{Metric: "revenue_minor"}
	assert.Equal(t, "mixed_currencies", n.Call("POST", "/experiment", q).JSON(400)["code"])
	q.Currency = "chf"
	assert.Equal(t, "missing_rate", n.Call("POST", "/experiment", q).JSON(400)["code"])
	q.Currency, q.Goal.Filters = "", []query.Filter{{Field: "currency", Op: "eq", Value: "EUR"}}
	a, _ = judged(n, q)
	assert.Equal(t, []any{"EUR", 100.0, int64(30)}, []any{a.Meta.Currency, *a.Variants[0].Value, a.Variants[0].Converted})
}

func TestAnExperimentUsesOnlyWhatCameADayBefore(t *testing.T) {
	t.Parallel()
	for before, removes := range map[time.Duration]bool{24*time.Hour + time.Millisecond: true, 15 * 24 * time.Hour: true, 24 * time.Hour: false, 15*24*time.Hour + time.Millisecond: false} {
		n := sharedAtPresent(t).Tenant(t, "enterprise")
		for _, variant := range []string{"old", "new"} {
			tryOut(n, variant, 100, func(i int, add func(string, time.Duration, object)) {
				if i < 45 {
					add(event.NamePurchase, -before, nil)
				}
				if i < 50 {
					add(event.NamePurchase, time.Hour, nil)
				}
			})
		}
		a, _ := judged(n, checkout())
		// The two correlate by the root of 9/11.
		assert.InDelta(t, map[bool]float64{true: 9.0 / 11}[removes], a.Variants[1].AlwaysValid.VarianceRemoved, 1e-6, before)
	}
}

func TestAnExperimentCopesWithUntidyEvents(t *testing.T) {
	t.Parallel()
	s := startAtPresent(t)
	n := s.Tenant(t, "enterprise")
	s.Call(t, "PUT", "/v1/staff/currency-rates", staffKey(t, s, auth.RoleOperator), `{"rates":[{"currency":"EUR","day":"2020-01-01","rate":1},{"currency":"USD","day":"2020-01-01","rate":0.5}]}`).Expect(200)
	for _, variant := range []string{"old", "new"} {
		tryOut(n, variant, 100, func(i int, add func(string, time.Duration, object)) {
			if i < 50 {
				add(event.NamePurchase, -48*time.Hour, nil)
				add(event.NamePurchase, time.Hour, object{"value_minor": 1000, "currency": []string{"EUR", "USD"}[i%2]})
			} else if i < 60 {
				add(event.NamePurchase, time.Hour, object{"value_minor": -1000, "currency": "EUR"})
			}
		})
	}
	q := checkout()
	a, _ := judged(n, q)
	assert.Equal(t, int64(50), a.Variants[0].Converted, "a refund is no conversion")

	q.Goal, q.Currency = query.Goal{Metric: "revenue_minor"}, "EUR"
	a, _ = judged(n, q)
	assert.Equal(t, []any{"EUR", (25*1000 + 25*500 - 10*1000) / 100.0}, []any{a.Meta.Currency, *a.Variants[0].Value})

	n.Send(apptest.Event("huge", monday.Add(time.Hour), object{"actor_id": "string-new-0", "attributes": object{"x": 1e160}}))
	q.Goal = query.Goal{Metric: "sum(attributes.x)"}
	_, verdicts := judged(n, q)
	assert.Equal(t, query.TooEarly, verdicts["new"])

	q.Goal = query.Goal{Step: query.Step{EventName: event.NamePurchase, Filters: []query.Filter{{Field: "currency", Op: "neq", Value: "USD"}}}}
	a, _ = judged(n, q)
	assert.Positive(t, a.Variants[1].AlwaysValid.VarianceRemoved)
	var earlier []object
	for i := range 200 {
		variant := []string{"old", "new"}[i%2]
		earlier = append(earlier, apptest.Event("experiment.exposed", monday.Add(-72*time.Hour), object{"actor_id": fmt.Sprint("string-", variant, "-", i/2), "attributes": object{"variant": variant}}))
	}
	n.Send(earlier...)
	a, _ = judged(n, q)
	assert.Zero(t, a.Variants[1].AlwaysValid.VarianceRemoved, "what came after an exposure before the range is not earlier behaviour")
}

func TestAnExperimentSaysHowLongItNeeds(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	var events []object
	now := n.Server.DB.Now()
	for i := range 1000 {
		who, at := object{"actor_id": fmt.Sprint("u", i)}, now.Add(-time.Duration(1+i/100)*24*time.Hour+time.Hour)
		if events = append(events, apptest.Event("experiment.exposed", at, who, object{"attributes": object{"variant": i % 2}})); i%10 < 2 {
			events = append(events, apptest.Event(event.NamePurchase, at, who))
		}
	}
	n.Send(events[:600]...)
	n.Send(events[600:]...)
	q := checkout()
	q.Range, q.Control = query.Range{}, "0"
	a, _ := judged(n, q)
	assert.Equal(t, 0.0, a.Variants[0].Variant, "the text names the number")
	assert.InDelta(t, float64(*a.ActorsNeeded-1000)/100, *a.DaysLeft, 1)

	q.Range = query.Range{From: "2020-01-01", To: now.Add(-time.Hour).Format(time.RFC3339)}
	a, _ = judged(n, q)
	assert.Nil(t, a.DaysLeft, "nobody comes after the end")
}

func TestExperimentsThatAreRefusedOrEmpty(t *testing.T) {
	t.Parallel()
	n := sharedAtPresent(t).Tenant(t, "enterprise")
	a, _ := judged(n, checkout())
	assert.Equal(t, []query.VariantResult{{Variant: "old", Guardrails: []query.GoalResult{}}}, a.Variants)
	assert.Nil(t, a.SampleRatioP)

	for i := range query.MaxVariants {
		tryOut(n, i, 1, buying(0, 0))
	}
	for detail, change := range map[string]func(*query.Experiment){
		"over 20 values":                 func(*query.Experiment) {},
		"control must be":                func(q *query.Experiment) { q.Control = nil },
		"split must name the control":    func(q *query.Experiment) { q.Split = map[string]float64{"1": 1, "2": 1} },
		"a share above 0":                func(q *query.Experiment) { q.Split = map[string]float64{"old": 1, "2": -1} },
		"goal must have either":          func(q *query.Experiment) { q.Goal = query.Goal{} },
		"guardrails[0].metric must be":   func(q *query.Experiment) { q.Guardrails = []query.Goal{{Metric: "latency_p95"}} },
		"variant is session_id":          func(q *query.Experiment) { q.Variant = "session_id" },
		"0.05 is 5% of the control's va": func(q *query.Experiment) { q.MinEffect = 5 },
	} {
		q := checkout()
		change(&q)
		assert.Contains(t, n.Call("POST", "/experiment", q).JSON(400)["detail"], detail)
	}
	classify(t, n, "attributes", `"city":{"x-privacy-class":"quasi_identifier"}`)
	q := checkout()
	q.Goal.Filters = []query.Filter{{Field: "attributes.city", Op: "is_set"}}
	assert.Contains(t, n.Call("POST", "/experiment", q).JSON(403)["detail"], "quasi-identifier")
}
