package query

import (
	"fmt"
	"regexp"
	"strings"

	"peerlens/query/internal/reader"
)

// wholeNumber matches the integers that are compared exactly, as Int256. Other numbers are compared as floats.
const wholeNumber = `^-?[0-9]{1,70}$`

var isWholeNumber = regexp.MustCompile(wholeNumber).MatchString

// allOf returns SQL that holds when every condition does. The rows need withMembers for the conditions' fields.
func allOf(p *reader.Params, conditions []condition) string {
	parts := []string{"1"}
	for _, c := range conditions {
		parts = append(parts, c.sql(p))
	}
	return strings.Join(parts, " AND ")
}

// sql returns the condition as SQL that is never NULL.
func (c condition) sql(p *reader.Params) string {
	op, negated := c.test()
	var test string
	switch op {
	case "is_set":
		test = c.field.text() + " != ''"
	case "contains":
		test = c.contains(p)
	case "eq", "in":
		test = c.oneOf(p)
	default:
		test = c.compare(p, comparisons[op])
	}
	if negated {
		return "(NOT (" + test + "))"
	}
	return "(" + test + ")"
}

func (c condition) contains(p *reader.Params) string {
	value, part := c.field.value(), p.String(c.texts[0])
	if c.field.kind != kindMember {
		return fmt.Sprintf("position(%s, %s) > 0", value, part)
	}
	return fmt.Sprintf(`(startsWith(%[1]s, '"') AND position(JSONExtractString(%[1]s), %[2]s) > 0) OR `+
		`arrayExists(item -> startsWith(item, '"') AND JSONExtractString(item) = %[2]s, JSONExtractArrayRaw(%[3]s))`,
		value, part, fmt.Sprintf(boxedDocument, value))
}

func (c condition) oneOf(p *reader.Params) string {
	value := c.field.text()
	var tests, fractions []string
	switch {
	case len(c.texts) == 0:
	case c.field.kind == kindMember:
		tests = append(tests, fmt.Sprintf(`(startsWith(%[1]s, '"') AND JSONExtractString(%[1]s) IN %[2]s)`, value, p.Strings(c.texts)))
	default:
		tests = append(tests, value+" IN "+p.Strings(c.texts))
	}
	// The warehouse spells each integer and boolean in one way, so their text can be compared.
	spellings := append([]string(nil), c.booleans...)
	for _, number := range c.numbers {
		if isWholeNumber(number) {
			spellings = append(spellings, number)
		} else {
			fractions = append(fractions, number)
		}
	}
	if len(spellings) > 0 {
		tests = append(tests, value+" IN "+p.Strings(spellings))
	}
	if len(fractions) > 0 {
		tests = append(tests, fmt.Sprintf("(%[1]s != '' AND has(arrayMap(number -> %[3]s, %[2]s), %[4]s))",
			value, p.Strings(fractions), floatSQL("number"), floatSQL(value)))
	}
	return strings.Join(tests, " OR ")
}

func (c condition) compare(p *reader.Params, sign string) string {
	value := c.field.value()
	if len(c.texts) > 0 {
		return fmt.Sprintf(`startsWith(%[1]s, '"') AND JSONExtractString(%[1]s) %[2]s %[3]s`, value, sign, p.String(c.texts[0]))
	}
	bound, whole := p.String(c.numbers[0]), isWholeNumber(c.numbers[0])
	asFloats := fmt.Sprintf("%s %s %s", floatSQL(value), sign, floatSQL(bound))
	switch {
	case c.field.kind == kindMember && whole:
		return fmt.Sprintf("if(match(%[1]s, '%[2]s'), toInt256OrZero(%[1]s) %[3]s toInt256(%[4]s), %[5]s)", value, wholeNumber, sign, bound, asFloats)
	case c.field.kind == kindMember:
		return asFloats
	case c.field.kind == kindInteger && whole:
		return fmt.Sprintf("ifNull(%s %s toInt256(%s), 0)", value, sign, bound)
	}
	return fmt.Sprintf("ifNull(%s %s %s, 0)", value, sign, floatSQL(bound))
}

// floatSQL reads JSON text as a float. What is not a number becomes NaN, for which no comparison holds.
func floatSQL(text string) string { return "ifNull(toFloat64OrNull(" + text + "), nan)" }
