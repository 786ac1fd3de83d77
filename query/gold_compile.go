package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"peerlens/internal/warehouse"
	"peerlens/query/internal/reader"
)

// compileGold is compile for a question that is divided between gold and silver.
func compileGold(c checked, sc *scope, p pass, d division) reader.Statement {
	params := &reader.Params{}
	var columns, dimensions []string
	for i, field := range c.dimensions {
		dimensions = append(dimensions, "d"+strconv.Itoa(i))
		columns = append(columns, field.text()+" AS "+dimensions[i])
	}
	hash := "sipHash64(" + strings.Join(append([]string{"''"}, dimensions...), ", ") + ")"
	bucket, keys := "toInt64(0)", slices.Clone(dimensions)
	if len(p.starts) > 0 {
		bucket, keys = "toInt64(roundDown(ms, ["+joinNumbers(p.starts, time.Time.UnixMilli)+"]))", append(keys, "bucket")
	}
	columns = append(columns, bucket+" AS bucket")

	var values []string
	for i, m := range c.metrics {
		s := sums[m.name]
		population := "sum(" + s.population + ")"
		columns = append(columns, fmt.Sprintf("if(%s > 0, %s, NULL) AS m%d", population, fmt.Sprintf(s.sql, population, "sum("+s.part+")"), i))
		values = append(values, fmt.Sprintf("ifNull(toString(m%d), '')", i))
	}
	currencies := "CAST([] AS Array(String))"
	if c.needsOneCurrency() {
		columns = append(columns, "groupUniqArrayIf(2)(CAST(currency AS String), n_valued > 0) AS currencies")
		currencies = "groupUniqArrayArray(2)(currencies) OVER ()"
	}

	grouped := fmt.Sprintf("SELECT %s FROM (\n%s\n) WHERE %s", strings.Join(columns, ", "), d.rows(c, sc, p.span, params), allOf(params, c.filters))
	if len(p.only) > 0 {
		grouped += " AND " + hash + " IN (" + joinNumbers(p.only, func(c cell) uint64 { return c.hash }) + ")"
	}
	if len(keys) > 0 {
		grouped += " GROUP BY " + strings.Join(keys, ", ")
	}
	sql := fmt.Sprintf("SELECT %s, bucket, CAST([%s] AS Array(String)), [%s], %s FROM (%s)",
		hash, strings.Join(dimensions, ", "), strings.Join(values, ", "), currencies, grouped)
	if p.top > 0 {
		sql += fmt.Sprintf(" ORDER BY %s LIMIT %d", c.ranking(), p.top)
	}
	// The statement reads little, so planning is much of its time, and these two steps of it do not pay.
	return reader.Statement{SQL: sql + " SETTINGS optimize_move_to_prewhere = 0, use_skip_indexes = 0", Params: params}
}

// rows returns a SELECT of gold's rows and, in the same shape, of silver's for the rest of the span.
func (d division) rows(c checked, sc *scope, s span, params *reader.Params) string {
	facts := c.facts()
	var members []string
	for _, m := range c.metrics {
		members = append(members, sums[m.name].member+" > 0")
	}
	sql := fmt.Sprintf("SELECT %s FROM gold WHERE tenant_id = %s AND project_id = %s AND rollup = '%s' AND %s AND ms >= %d AND ms < %d AND (%s)",
		strings.Join(slices.Concat([]string{"ms"}, facts.Dimensions, facts.Measures), ", "),
		params.String(sc.project.TenantID), params.String(sc.project.ID), d.rollup.Name, warehouse.AmongBuilds(d.builds),
		d.inner.From, d.inner.To, strings.Join(distinct(members), " OR "))
	if len(d.silver) == 0 {
		return sql
	}
	facts.Where, facts.During = sc.where(params, s.withNeighbours()), d.silver
	return sql + "\nUNION ALL " + facts.SQL()
}
