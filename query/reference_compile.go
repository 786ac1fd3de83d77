package query

import (
	"fmt"
	"slices"

	"peerlens/query/internal/reader"
)

// references are the kinds of thing that the operator describes. An event names one in KIND_id,
// and KIND.KEY is an attribute of the version that held when the event occurred.
var references = []string{"property", "supplier"}

// withReferences adds to a subquery, for each kind that the fields use, a column of that name with the attributes.
func withReferences(subquery string, fields []field) string {
	for _, kind := range references {
		if slices.ContainsFunc(fields, func(f field) bool { return f.column == kind }) {
			subquery = fmt.Sprintf("(SELECT described.*, %[2]s FROM %[1]s AS described ASOF LEFT JOIN "+
				"(SELECT %[2]s_id AS version_of, toUnixTimestamp64Milli(valid_from) AS version_ms, attributes AS %[2]s FROM %[2]s_versions FINAL) AS versions "+
				"ON %[2]s_id = version_of AND ms >= version_ms)", subquery, kind)
		}
	}
	return subquery
}

// withConversion adds to a subquery the columns converted_minor and converted_currency. Each value is converted
// at the rates of its own day and rounded half away from zero, in integers, so that sums do not depend on grouping.
// An event that lacks a rate keeps its own currency.
func withConversion(p *reader.Params, subquery, target string) string {
	rates := func(side string) string {
		return fmt.Sprintf("(SELECT currency AS %[1]s_currency, toInt64(toUInt16(day)) * %[2]d AS %[1]s_ms, toInt256(rate * 1000000000000) AS %[1]s_rate, "+
			"toInt256(intExp10(digits)) AS %[1]s_scale FROM currency_rates FINAL) AS %[1]s_rates", side, day.Milliseconds())
	}
	const (
		value   = "toInt256(assumeNotNull(value_minor))"
		divisor = "greatest(target_rate * own_scale, 1)"
	)
	return fmt.Sprintf("(SELECT priced.*, if(own_rate > 0 AND target_rate > 0, wanted, spent) AS converted_currency, "+
		"if(spent = wanted, %[1]s, intDiv(2 * %[1]s * own_rate * target_scale + sign(%[1]s) * %[2]s, 2 * %[2]s)) AS converted_minor "+
		"FROM (SELECT *, CAST(currency AS String) AS spent, materialize(%[3]s) AS wanted FROM %[4]s) AS priced "+
		"ASOF LEFT JOIN %[5]s ON spent = own_currency AND ms >= own_ms ASOF LEFT JOIN %[6]s ON wanted = target_currency AND ms >= target_ms)",
		value, divisor, p.String(target), subquery, rates("own"), rates("target"))
}
