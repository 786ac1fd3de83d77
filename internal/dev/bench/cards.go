package main

import (
	"peerlens/internal/core/event"
	"peerlens/query"
)

// kind is a page, or a kind of API question.
type kind struct {
	name string
	// page is the console's address, with PROJECT for the project's id. It is empty for an API question.
	page string
	// scoped is read with a token. listed has its questions at its foot, which the cards must match.
	scoped, listed bool
	cards          []card
}

// card is one answer of a kind: how the API is asked for it, and the baseline's statement, whose words baseline_ask.go
// explains. Each row of a statement has the period, the day and the group, where the question has them, and then the metrics.
type card struct {
	title string
	// A card has one of these six.
	question   query.Question
	funnel     *query.Funnel
	retention  *query.Retention
	paths      *query.Paths
	explain    *query.Explain
	experiment *query.Experiment
	sql        string
	// unlinked says that it counts no people, sessions or searches, so the two sides agree on any events.
	unlinked bool
	// whole ignores the view's filter, and onFirstStep has a filter by query apply to that step alone.
	whole, onFirstStep bool
}

const (
	keyNumbers = "Key numbers"
	// listRows is how many rows a page's list shows.
	listRows = 8
)

var (
	overviewKind = &kind{name: "overview", page: "/projects/PROJECT?", listed: true, cards: []card{
		compared(keyNumbers, `countIf($search), uniqExact(visitor), countIf($conversion), countIf($search AND $clicked) / countIf($search),
			countIf($search AND $converted) / countIf($search), avg(context.found = 0), quantileExactInclusive(0.95)(context.latency_ms)
			$events AND $inherited`, "searches", "actors", "conversions", "ctr", "conversion_rate", "no_results_rate", "latency_p95"),
		chart,
		{
			title: "Revenue", unlinked: true, question: query.Question{Metrics: []string{"conversions", "revenue_minor"}, Dimensions: []string{"currency"}, Compare: true},
			sql: `SELECT $earlier, context.currency, countIf(context.value_minor >= 0), sum(context.value_minor) $events AND $purchase AND $inherited GROUP BY 1, 2`,
		},
		searchesBy("Top searches", "query", "context.query"),
		noResults("Searches with no results"),
		list("Countries", "client_geo_class", `client_geo_class, uniqExact(visitor) $events AND $query GROUP BY 1`, "actors"),
		list("Referrers", "referrer", `context.referrer, uniqExact(visitor) $events AND context.referrer != '' AND $query GROUP BY 1`, "actors"),
		sessionsBy("Sources", "session.source", `attributes.utm_source != '' OR context.referrer != ''`,
			`if(attributes.utm_source != '', attributes.utm_source, domainWithoutWWW(context.referrer))`),
		sessionsBy("Campaigns", "session.campaign", `attributes.utm_campaign != ''`, `attributes.utm_campaign`),
		products("Products", ``),
		searchesBy("Indices", "index_slug", "context.index_slug"),
		searchesBy("Devices", "client_device_class", "client_device_class"),
	}}
	funnelKind = &kind{name: "api-funnel", cards: []card{funnel(event.NameClick, 3600)}}

	kinds = []*kind{
		overviewKind,
		{name: "search", page: "/projects/PROJECT/search?", listed: true, cards: []card{
			compared(keyNumbers, `countIf($search), countIf($search AND $clicked) / countIf($search) AS ctr, countIf($search AND $converted) / countIf($search),
				avg(context.position), avg(context.found = 0), 1 - ctr, countIf($click), countIf($conversion)
				$events AND ($search OR $click OR $purchase) AND $inherited`,
				"searches", "ctr", "conversion_rate", "avg_click_position", "no_results_rate", "no_click_rate", "clicks", "conversions"),
			chart,
			{
				title: "Click positions", unlinked: true, question: query.Question{Metrics: []string{"clicks"}, Dimensions: []string{"position"}},
				sql: `SELECT context.position, count() $events AND $click AND $inherited GROUP BY 1`,
			},
			daily("Search latency", `(quantilesExactInclusive(0.5, 0.95, 0.99)(context.latency_ms) AS p)[1], p[2], p[3] $events AND $search AND $query`,
				"latency_p50", "latency_p95", "latency_p99"),
			list("Top queries", "query", `text, count(), avg(clicks > 0), avg(conversions > 0), sum(positions) / sum(clicks)
				FROM (SELECT context.query AS text, context.query_id AS id $events AND $search AND $query) AS searches
				ANY LEFT JOIN (SELECT context.query_id AS id, countIf($click) AS clicks, sum(context.position) AS positions, countIf($purchase) AS conversions
					$events AND ($click OR $purchase) AND $inherited GROUP BY id) AS outcomes USING id GROUP BY 1`,
				"searches", "ctr", "conversion_rate", "avg_click_position"),
			noResults("Queries with no results"),
			list("Queries with no clicks", "query", `context.query, count(), avg($clicked) AS ctr
				$events AND $search AND context.found != 0 AND $query GROUP BY 1 HAVING ctr = 0`, "searches", "ctr").
				only(query.Filter{Field: "found", Op: "neq", Value: 0}, query.Having{Metric: "ctr", Op: "eq", Value: 0}),
			searchedNext,
			list("Indices", "index_slug", `context.index_slug, count(), avg($clicked), avg(context.found = 0) $events AND $search AND $query GROUP BY 1`,
				"searches", "ctr", "no_results_rate"),
			products("Top products", `, avg(context.position)`, "avg_click_position"),
			list("Top filters", "filters", `context.filters, count(), avg(context.found = 0) $events AND context.filters != '' AND $query GROUP BY 1`,
				"searches", "no_results_rate"),
		}},
		{name: "explorer", page: "/projects/PROJECT/explore?metric=events&by=event_name&interval=day&", cards: []card{{
			title: "Events by name and day", unlinked: true, question: query.Question{Metrics: []string{"events"}, Dimensions: []string{"event_name"}, Interval: "day"},
			sql: `SELECT $day, event_name, count() $events AND $query GROUP BY 1, 2`,
		}}},
		{name: "funnel", page: "/projects/PROJECT/funnel?", cards: []card{funnel(nameViewed, 86400), eventNames}},
		{name: "retention", page: "/projects/PROJECT/retention?", cards: []card{retention(event.NameSearch), eventNames}},
		{name: "embed", page: "/embed?", scoped: true, cards: []card{
			compared(keyNumbers, `countIf($search), countIf($search AND $clicked) / countIf($search), countIf($conversion), avg(context.found = 0)
				$events AND ($search OR $purchase) AND $inherited`, "searches", "ctr", "conversions", "no_results_rate"),
			chart, searchesBy("Top searches", "query", "context.query"), noResults("Searches with no results"),
		}},
		funnelKind,
		{name: "api-retention", cards: []card{retention(nameLanded)}},
		{name: "api-actors", cards: []card{daily("Actors and sessions", `uniqExact(visitor), uniqExact($visit) $events AND $query`, "actors", "sessions")}},
		{name: "api-by-attribute", cards: []card{ratesBy("attributes.board", "attributes.board")}},
		{name: "api-by-query", cards: []card{ratesBy("query", "context.query")}},
		{name: "api-sessions", cards: []card{sessionMetrics}},
		{name: "api-new-actors", cards: []card{newActors}},
		{name: "api-formula", cards: []card{formula}},
		{name: "api-hours", cards: []card{hours}},
		{name: "api-paths", cards: []card{paths}},
		{name: "api-explain", cards: []card{explain}},
		{name: "api-orders", cards: []card{averageOrder}},
		{name: "api-funnel-trend", cards: []card{funnelTrend}},
		{name: "api-retention-groups", cards: []card{retentionGroups}},
		{name: "api-experiment", cards: []card{experiment}},
	}

	chart = card{
		title: "Chart", question: query.Question{Metrics: []string{"searches"}, Interval: "day", Compare: true},
		sql: `SELECT $earlier, $day, count() $events AND $search AND $query GROUP BY 1, 2`,
	}
	// eventNames fills the menus from which steps are picked.
	eventNames = card{
		title: "Event names", unlinked: true, whole: true, question: query.Question{Metrics: []string{"events"}, Dimensions: []string{"event_name"}},
		sql: `SELECT event_name, count() $events GROUP BY 1`,
	}
)

func compared(title, sql string, metrics ...string) card {
	return card{title: title, question: query.Question{Metrics: metrics, Compare: true}, sql: `SELECT $earlier, ` + sql + ` GROUP BY 1`}
}

func daily(title, sql string, metrics ...string) card {
	return card{title: title, question: query.Question{Metrics: metrics, Interval: "day"}, sql: `SELECT $day, ` + sql + ` GROUP BY 1`}
}

func list(title, field, sql string, metrics ...string) card {
	q := query.Question{Metrics: metrics, Dimensions: []string{field}, Limit: listRows}
	return card{title: title, question: q, sql: `SELECT ` + sql + ` ORDER BY 2 DESC LIMIT $limit`}
}

func (c card) only(filter query.Filter, having ...query.Having) card {
	c.question.Filters, c.question.Having = []query.Filter{filter}, having
	return c
}

func searchesBy(title, field, column string) card {
	return list(title, field, column+`, count(), avg($clicked) $events AND $search AND $query GROUP BY 1`, "searches", "ctr")
}

func ratesBy(field, column string) card {
	c := list("Rates", field, column+`, count(), avg($clicked), avg($converted), avg(context.found = 0) $events AND $search AND $query GROUP BY 1`,
		"searches", "ctr", "conversion_rate", "no_results_rate")
	c.question.Limit = 100
	return c
}

func noResults(title string) card {
	return list(title, "query", `context.query, count() $events AND context.found = 0 AND $query GROUP BY 1`, "searches").
		only(query.Filter{Field: "found", Op: "eq", Value: 0})
}

func products(title, more string, metrics ...string) card {
	c := list(title, "product_id", `context.product_id, countIf($click), countIf($conversion)`+more+` $events AND ($click OR $purchase) AND $inherited GROUP BY 1`,
		append([]string{"clicks", "conversions"}, metrics...)...)
	c.unlinked = true
	return c
}

// sessionsBy groups only the events that it needs by session: those with the value, conversions, and what a filter by query selects.
func sessionsBy(title, field, has, value string) card {
	return list(title, field, `label, uniqExactIf(who, selected), sum(conversions) FROM (
		SELECT anyIf(`+value+`, `+has+`) AS label, any(visitor) AS who, max($query) AS selected, countIf($conversion) AS conversions
		$events AND (`+has+` OR $purchase AND $inherited OR $queried) GROUP BY $visit) WHERE label != '' GROUP BY 1`, "actors", "conversions")
}

// funnel goes from a search through another event to a purchase.
func funnel(middle string, windowSeconds int64) card {
	steps := []query.Step{{EventName: event.NameSearch}, {EventName: middle}, {EventName: event.NamePurchase}}
	return card{title: "Funnel", funnel: &query.Funnel{Steps: steps, WindowSeconds: &windowSeconds}, onFirstStep: true, sql: `
		SELECT countIf(depth >= 1), countIf(depth >= 2), countIf(depth >= 3) FROM (
			SELECT windowFunnel($window)(toUInt64(toUnixTimestamp64Milli(occurred_at)), $search, event_name = '` + middle + `', $purchase) AS depth
			$events AND ($search AND $query OR event_name = '` + middle + `' OR $purchase) GROUP BY visitor)`}
}

// retention starts with a search. Its statement gives each visitor a bit for each period, of which the lowest is for all earlier ones.
func retention(back string) card {
	c := card{title: "Retention", retention: &query.Retention{Start: query.Step{EventName: event.NameSearch}, Return: query.Step{EventName: back}}}
	bits, rows := `groupBitOr($bit) AS starts, starts AS returns`, `$search AND $query`
	if c.onFirstStep = back != event.NameSearch; c.onFirstStep {
		bits, rows = `groupBitOrIf($bit, $search) AS starts, groupBitOrIf($bit, NOT $search) AS returns`, `(`+rows+` OR event_name = '`+back+`')`
	}
	c.sql = `SELECT cohort - 1, period - cohort, sum(visitors) FROM (
		SELECT bitPositionsToArray(starts)[1] AS cohort, returns, visitors FROM (SELECT starts, returns, count() AS visitors
			FROM (SELECT ` + bits + ` $history AND ` + rows + ` GROUP BY visitor) GROUP BY starts, returns) WHERE cohort > 0)
		ARRAY JOIN arrayPushFront(arrayFilter(p -> p > cohort, bitPositionsToArray(returns)), cohort) AS period GROUP BY 1, 2`
	return c
}

// cohortDays is the length of a view's cohorts, and its name.
func (v view) cohortDays() (int, string) {
	if v.days <= 7 {
		return 1, "day"
	}
	return 7, "week"
}
