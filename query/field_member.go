package query

import (
	"fmt"
	"slices"
	"strings"

	"peerlens/query/internal/reader"
)

// ClickHouse's JSON parser gives up on a whole document that holds one number past 64 bits or past a float's
// range. So such a number is boxed before parsing, as {"":"NUMBER","":0}, and unboxed in the result. No stored
// object has a key twice, so a box is never a sender's own value. These are RE2 patterns, as SQL literals.
const (
	hugeNumber    = `-?[0-9.]*(?:[0-9]{19}|[eE][-+]?[0-9]{3})`
	mayHoldHuge   = `'[:,[]` + hugeNumber + `'`
	isHuge        = `'^` + hugeNumber + `'`
	jsonToken     = `'"(?:[^"\\\\]|\\\\.)*"|[-0-9][-+.eE0-9]*|true|false|[^"]'`
	boxedNumber   = `'[{]"":"([-+.eE0-9]+)","":0[}]'`
	boxedDocument = `if(match(%[1]s, ` + mayHoldHuge + `), arrayStringConcat(arrayMap(token -> ` +
		`if(match(token, ` + isHuge + `), concat('{"":"', token, '","":0}'), token), extractAll(%[1]s, ` + jsonToken + `))), %[1]s)`
)

// withMembers adds to a subquery the column of each field that is a kindMember.
func withMembers(p *reader.Params, subquery string, fields []field) string {
	var columns []string
	for _, f := range fields {
		if f.kind == kindMember {
			columns = append(columns, memberSQL(p, f.column, f.key)+" AS "+f.value())
		}
	}
	if len(columns) == 0 {
		return subquery
	}
	return "(SELECT *, " + strings.Join(distinct(columns), ", ") + " FROM " + subquery + ")"
}

// memberSQL returns SQL for the JSON text under key in a column that holds an object: the literal key if the
// object has it, else the path that its dots spell. The text is empty for an absent member and for null.
func memberSQL(p *reader.Params, column, key string) string {
	document := fmt.Sprintf(boxedDocument, column)
	raw := fmt.Sprintf("JSONExtractRaw(%s, %s)", document, p.String(key))
	if path := strings.Split(key, "."); len(path) > 1 && !slices.Contains(path, "") {
		for i, step := range path {
			path[i] = p.String(step)
		}
		raw = fmt.Sprintf("coalesce(nullIf(%s, ''), JSONExtractRaw(%s, %s))", raw, document, strings.Join(path, ", "))
	}
	return fmt.Sprintf(`replaceRegexpAll(ifNull(nullIf(%s, 'null'), ''), %s, '\\1')`, raw, boxedNumber)
}
