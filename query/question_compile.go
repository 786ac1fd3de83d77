package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"peerlens/query/internal/reader"
)

// pass is one aggregation of a question's events. An answer takes up to three: to rank the groups,
// to split the top ones by time, and to compare them with the period before.
type pass struct {
	span span
	// starts, if there are any, split each group into buckets.
	starts []time.Time
	// only, if there are any, are the groups to keep.
	only []cell
	// top, if not 0, keeps that many groups, the largest first.
	top int
}

// compile turns a question into SQL on silver.
func compile(c checked, sc *scope, p pass) reader.Statement {
	w := compiler{checked: c, scope: sc, span: p.span, params: &reader.Params{}}
	columns := slices.Concat(c.dimensionNames(), w.aggregates(), w.currencies())
	return c.cellsOf(c.grouped(p, columns, w.events(), nil), p, w.params)
}

// grouped returns a SELECT of bucket and the columns, for each of the pass's groups and buckets. The columns are
// d0, d1, ... and aggregates. They are taken over those of rows, a SELECT with the column ms, that meet the conditions.
func (c checked) grouped(p pass, columns []string, rows string, conditions []string) string {
	bucket, keys := "toInt64(0)", c.dimensionNames()
	if len(p.starts) > 0 {
		bucket, keys = "toInt64(roundDown(ms, ["+joinNumbers(p.starts, time.Time.UnixMilli)+"]))", append(keys, "bucket")
	}
	if len(p.only) > 0 {
		// A hash is short whatever the group's values. A collision only lets in a group that nobody looks up.
		conditions = append(conditions, c.groupHash()+" IN ("+joinNumbers(p.only, func(c cell) uint64 { return c.hash })+")")
	}
	return fmt.Sprintf("SELECT %s AS bucket, %s FROM (\n%s\n)", bucket, strings.Join(columns, ", "), rows) +
		clause(" WHERE ", conditions, " AND ") + clause(" GROUP BY ", keys, ", ")
}

// clause is empty without items.
func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}

// cellsOf returns the statement that picks and ranks groups, with the columns that scanInto reads. grouped is a SELECT
// of d0, d1, ..., bucket, m0, m1, ... and, if the question needs one currency, currencies. params holds its values.
func (c checked) cellsOf(grouped string, p pass, params *reader.Params) reader.Statement {
	var values, shown, kept []string
	for i := range c.metrics {
		values = append(values, fmt.Sprintf("ifNull(toString(m%d), '')", i))
		shown = append(shown, fmt.Sprintf("m%d IS NOT NULL", i))
	}
	currencies := "CAST([] AS Array(String))"
	if c.needsOneCurrency() {
		currencies = "groupUniqArrayArray(2)(currencies) OVER ()"
	}
	sql := fmt.Sprintf("SELECT %s, bucket, CAST([%s] AS Array(String)), [%s], %s FROM (%s)",
		c.groupHash(), strings.Join(c.dimensionNames(), ", "), strings.Join(values, ", "), currencies, grouped)
	if c.minActors > 0 || c.minTenants > 0 {
		kept = append(kept, "("+strings.Join(shown, " OR ")+")")
	}
	if p.top > 0 {
		kept = append(kept, c.thresholdSQL(params)...)
	}
	sql += clause(" WHERE ", kept, " AND ")
	if p.top > 0 {
		sql += fmt.Sprintf(" ORDER BY %s LIMIT %d", c.ranking(), p.top)
	}
	return reader.Statement{SQL: sql, Params: params}
}

func (c checked) dimensionNames() (names []string) {
	for i := range c.dimensions {
		names = append(names, "d"+strconv.Itoa(i))
	}
	return names
}

func (c checked) groupHash() string {
	return "sipHash64(" + strings.Join(append([]string{"''"}, c.dimensionNames()...), ", ") + ")"
}

// population returns the condition that an event counts for m, and the aggregate condition that m is shown.
func (c compiler) population(m metric) (member, shown string) {
	member = fmt.Sprintf("source = %d", c.sourceOf(m))
	if m.of != "" {
		member += " AND event_type = '" + m.of + "'"
	}
	if m.having != "" {
		member += " AND " + m.having
	}
	shown = "countIf(" + member + ") > 0"
	if c.minActors > 0 {
		shown = fmt.Sprintf(actorsSQL+" >= %[2]d", member+" AND "+hasActor, c.minActors)
	}
	if c.minTenants > 0 {
		shown += fmt.Sprintf(" AND uniqExactIf(tenant_id, %s) >= %d", member, c.minTenants)
	}
	return member, shown
}

// aggregates returns the columns m0, m1, ... Each is NULL for a population that is empty or too small to show,
// so that nothing later, the order of the rows included, can tell the two apart.
func (c compiler) aggregates() []string {
	var columns []string
	for i, m := range c.metrics {
		member, shown := c.population(m)
		columns = append(columns, fmt.Sprintf("if(%s, %s, NULL) AS m%d", shown, m.aggregate(member), i))
	}
	return columns
}

// currencies returns, if the question needs it, a column with up to two of the currencies in a group's revenue.
func (c compiler) currencies() []string {
	if !c.needsOneCurrency() {
		return nil
	}
	member, shown := c.population(c.metrics[slices.IndexFunc(c.metrics, isRevenue)])
	return []string{fmt.Sprintf("if(%s, %s, []) AS currencies", shown, c.currenciesOf(member))}
}

func (c compiler) currenciesOf(member string) string {
	column := "CAST(currency AS String)"
	if c.convertTo != "" {
		column = "converted_currency"
	}
	return fmt.Sprintf("groupUniqArrayIf(2)(%s, %s)", column, member)
}

func isRevenue(m metric) bool { return m.name == revenue }

// needsOneCurrency reports whether the answer has revenue that no dimension gives a currency.
func (c checked) needsOneCurrency() bool {
	return c.convertTo != "" || slices.ContainsFunc(c.metrics, isRevenue) &&
		!slices.ContainsFunc(c.dimensions, func(d field) bool { return d.column == "currency" })
}

// ranking orders groups by the first metric, and ties by each dimension: numbers, then text, then absent.
func (c checked) ranking() string {
	order := []string{"m0 DESC NULLS LAST"}
	if c.metrics[0].whole {
		order[0] = "ifNull(m0, 0) DESC"
	}
	for i, d := range c.dimensions {
		name := "d" + strconv.Itoa(i)
		order = append(order, name+" = ''")
		if d.kind != kindText {
			order = append(order, "toFloat64OrNull("+name+") NULLS LAST")
		}
		order = append(order, name)
	}
	return strings.Join(order, ", ")
}

// joinNumbers writes out numbers of our own making, which can be too many for a parameter.
func joinNumbers[T any, N int64 | uint64](items []T, number func(T) N) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(number(item))
	}
	return strings.Join(texts, ",")
}
