package main

import (
	"peerlens/internal/core/event"
	"peerlens/query"
)

// These cards ask what an analyst does after a first look.
var (
	sessionMetrics = card{
		title: "Sessions", question: query.Question{Metrics: []string{"session_seconds", "bounce_rate"}},
		sql: `SELECT avg(ms) / 1000, avg(events <= 1) FROM (SELECT count() AS events, dateDiff('ms', min(occurred_at), max(occurred_at)) AS ms
			$all AND occurred_at >= $from - INTERVAL 1 DAY GROUP BY $visit HAVING max($chosen))`,
	}
	newActors = card{
		title: "New and returning", question: query.Question{Metrics: []string{"new_actors", "returning_actors"}},
		sql: `SELECT countIf(first >= $from), countIf(first < $from) FROM (SELECT min(occurred_at) AS first $all GROUP BY visitor HAVING max($chosen))`,
	}
	formula = card{
		title: "Formula", question: query.Question{
			Metrics: []string{"searches", "share", "max(latency_ms)", "distinct(query)"}, Dimensions: []string{"client_device_class"},
			Filters: []query.Filter{{Field: "event_name", Op: "eq", Value: event.NameSearch}}, Formulas: map[string]string{"share": "poor / searches"},
			FilteredMetrics: map[string]query.FilteredMetric{"poor": {Metric: "searches", Filters: []query.Filter{{Any: []query.Filter{
				{Field: "found", Op: "eq", Value: 0}, {Field: "latency_ms", Op: "gt", Value: 100},
			}}}}},
		},
		sql: `SELECT client_device_class, count(), countIf(context.found = 0 OR context.latency_ms > 100) / count(), max(context.latency_ms),
			uniqExact(context.query) $events AND $search AND $query GROUP BY 1`,
	}
	hours = card{
		title: "Weekday and hour", question: query.Question{Metrics: []string{"searches"}, Dimensions: []string{"weekday", "hour"}, Limit: 7 * 24},
		sql: `SELECT toDayOfWeek(occurred_at, 0, $zone), toHour(occurred_at, $zone), count() $events AND $search AND $query GROUP BY 1, 2`,
	}
	searchedNext = card{
		title: "Searched next after no results", question: query.Question{
			Metrics: []string{"searches"}, Dimensions: []string{"query", "next_query"}, Limit: listRows,
			Filters: []query.Filter{{Field: "found", Op: "eq", Value: 0}, {Field: "next_query", Op: "is_set"}},
		},
		sql: `SELECT texts[i] AS text, arrayFirst(other -> other != text, arraySlice(texts, i + 1)) AS next, count() FROM (
			SELECT arraySort(groupArray((occurred_at, context.query, context.found = 0 AND $chosen))) AS searches, searches.2 AS texts, searches.3 AS failed
			$all AND occurred_at >= $from AND $search GROUP BY $visit HAVING has(failed, 1))
			ARRAY JOIN arrayEnumerate(texts) AS i WHERE failed[i] AND next != '' GROUP BY 1, 2 ORDER BY 3 DESC LIMIT $limit`,
	}
	paths = card{
		title: "Paths", paths: &query.Paths{Start: query.Step{EventName: event.NameSearch}}, question: query.Question{Metrics: []string{"sessions"}, Limit: 100},
		sql: `SELECT concat('>', arrayStringConcat(arraySlice(events.2, indexOf(events.3, 1) + 1, 3), '>')), count() FROM (
			SELECT arraySort(groupArray((occurred_at, event_name, $search AND $chosen))) AS events $all AND occurred_at >= $from
			GROUP BY $visit HAVING has(events.3, 1)) GROUP BY 1 ORDER BY 2 DESC LIMIT $limit`,
	}
	// explain has the baseline find each segment's rate in both periods, and leaves it the arithmetic on them.
	explain = card{
		title: "Why", explain: &query.Explain{Metric: "ctr", Fields: []string{"client_device_class", "index_slug", "attributes.board"}},
		question: query.Question{Metrics: []string{"now", "before"}, Compare: true},
		sql: `SELECT concat(client_device_class, context.index_slug, attributes.board), avgIf($clicked AS clicked, NOT ($earlier AS earlier)), avgIf(clicked, earlier)
			$events AND $search AND $query GROUP BY GROUPING SETS (client_device_class, context.index_slug, attributes.board) HAVING max(earlier)`,
	}
	averageOrder = card{
		title: "Average order", unlinked: true, question: query.Question{Metrics: []string{"avg_order_minor"}, Dimensions: []string{"currency"}},
		sql: `SELECT context.currency, avg(context.value_minor) $events AND $conversion AND $inherited GROUP BY 1`,
	}
	// funnelTrend has the baseline give an event of a day's first hour to the day before too, where an attempt may have begun.
	funnelTrend = card{
		title: "Funnel by day", onFirstStep: true, funnel: &query.Funnel{
			Steps: []query.Step{{EventName: event.NameSearch}, {EventName: event.NameClick}, {EventName: event.NamePurchase}}, WindowSeconds: new(int64(3600)), Interval: "day",
		},
		sql: `SELECT bucket, count(), countIf(depth >= 2), countIf(depth >= 3) FROM (
			SELECT arrayJoin(arrayDistinct([$day, toDate(occurred_at - INTERVAL 1 HOUR, $zone)])) AS bucket,
				windowFunnel($window)(toUInt64(toUnixTimestamp64Milli(occurred_at)), $search AND $day = bucket, $click, $purchase) AS depth
			$events AND ($search AND $query OR $click OR $purchase) GROUP BY bucket, visitor) WHERE depth > 0 GROUP BY 1`,
	}
	retentionGroups = card{
		title: "Retention by device", retention: &query.Retention{
			Start: query.Step{EventName: event.NameSearch}, Return: query.Step{EventName: event.NameSearch}, Breakdown: "client_device_class",
		},
		sql: `SELECT device, cohort - 1, period - cohort, sum(visitors) FROM (
			SELECT device, bitPositionsToArray(starts) AS periods, periods[1] AS cohort, count() AS visitors FROM (
				SELECT argMin(client_device_class, occurred_at) AS device, groupBitOr($bit) AS starts $history AND $search AND $query GROUP BY visitor)
			GROUP BY device, starts HAVING cohort > 0) ARRAY JOIN periods AS period GROUP BY 1, 2, 3`,
	}
	// experiment takes a search's device for its variant. The baseline only counts, and does not look at earlier behaviour.
	experiment = card{
		title: "Experiment", question: query.Question{Metrics: []string{"actors", "converted"}}, experiment: &query.Experiment{
			Exposure: query.Step{EventName: event.NameSearch}, Variant: "client_device_class", Control: devices[0], Goal: query.Goal{Step: query.Step{EventName: event.NamePurchase}},
		},
		sql: `SELECT variant, count(), countIf(bought >= first) FROM (
			SELECT minIf(client_device_class, $search) AS variant, minIf(occurred_at, $search) AS first, maxIf(occurred_at, $purchase) AS bought
			$all AND occurred_at >= $from AND ($search AND $chosen OR $purchase) GROUP BY visitor
			HAVING variant != '' AND variant = maxIf(client_device_class, $search)) GROUP BY 1`,
	}
)
