package query

import (
	"fmt"
	"slices"

	"peerlens/query/internal/reader"
)

// events returns a subquery of the events that the caller may see in a span, each by its own fields.
// It has silver's columns, ms (the time), and what the fields need.
func (sc *scope) events(p *reader.Params, s span, fields []field) string {
	fields = slices.Concat(fields, fieldsOf(sc.fixed))
	from := withMembers(p, sc.stored(p, s, fields, ""), fields)
	if len(sc.fixed) == 0 {
		return from
	}
	return "(SELECT * FROM " + from + " WHERE " + allOf(p, sc.fixed) + ")"
}

// stored returns a subquery of the events of some types, where "" is every type, with ms and the reference data
// that the fields need. It does not apply a token's filters. The warehouse reads only the columns that get used.
func (sc *scope) stored(p *reader.Params, s span, fields []field, types ...string) string {
	where, columns := sc.where(p, s), "*"
	if !slices.Contains(types, "") {
		where += " AND event_type IN " + p.Strings(distinct(types))
	}
	if sc.across != nil {
		// Senders choose these ids, so two projects can use the same one.
		const own = "if(%[1]s = '', '', concat(project_id, %[1]s)) AS %[1]s"
		columns = fmt.Sprintf("* REPLACE (%s, %s)", fmt.Sprintf(own, "query_id"), fmt.Sprintf(own, "session_id"))
	}
	return withReferences("(SELECT "+columns+", toUnixTimestamp64Milli(occurred_at) AS ms FROM silver WHERE "+where+")", fields)
}

func fieldsOf(conditions []condition) []field {
	var fields []field
	for _, c := range conditions {
		fields = append(fields, c.field)
	}
	return fields
}
