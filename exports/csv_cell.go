package exports

import (
	"bytes"
	"slices"
	"strconv"

	"peerlens/query"
)

// CSVOptions say who will read a CSV file.
type CSVOptions struct {
	// Raw leaves text that a spreadsheet would run as it is, for warehouse loaders.
	Raw bool
	// BOM starts the file with a byte-order mark, which Excel needs to read UTF-8.
	BOM bool
}

func (o CSVOptions) start() []byte {
	if o.BOM {
		return []byte("\ufeff")
	}
	return nil
}

// quotedBytes include the separators that spreadsheets use in other locales, so that no cell can start after one.
var quotedBytes = []byte("\",\n\r;\t")

var needsQuotes, startsFormula = byteSet(quotedBytes), byteSet([]byte("=+-@\t\r"))

func byteSet(members []byte) (set [256]bool) {
	for _, b := range members {
		set[b] = true
	}
	return set
}

func (o CSVOptions) guards(cell []byte) bool {
	return len(cell) > 0 && startsFormula[cell[0]] && !o.Raw
}

func (o CSVOptions) appendText(out, cell []byte) []byte {
	quoted := slices.ContainsFunc(cell, func(b byte) bool { return needsQuotes[b] })
	if quoted {
		out = append(out, '"')
	}
	if o.guards(cell) {
		out = append(out, '\'')
	}
	if !quoted {
		return append(out, cell...)
	}
	for _, b := range cell {
		if b == '"' {
			out = append(out, '"')
		}
		out = append(out, b)
	}
	return append(out, '"')
}

// textCells spells values in out, unless they are their own cells. Ids mostly are.
func (o CSVOptions) textCells(values query.Texts, absent []byte, out *textBuffer) query.Texts {
	if absent == nil && !o.changesAny(values) {
		return values
	}
	for i := range values.Spans {
		if value := values.Value(i); len(value) > 0 {
			out.add(o.appendText(out.Bytes, value))
		} else {
			out.add(append(out.Bytes, absent...))
		}
	}
	return query.Texts{Bytes: out.Bytes, Spans: out.Spans, Keys: values.Keys}
}

// changesAny searches the whole column for each byte in turn, which is many times quicker than one pass by bytes.
func (o CSVOptions) changesAny(values query.Texts) bool {
	for i := range values.Spans {
		if o.guards(values.Value(i)) {
			return true
		}
	}
	return slices.ContainsFunc(quotedBytes, func(b byte) bool { return bytes.IndexByte(values.Bytes, b) >= 0 })
}

// numberCells spells a column of times or numbers in out.
func (c *column) numberCells(b *query.Block, out *textBuffer) query.Texts {
	switch c.kind {
	case timeKind:
		var spelling timeSpelling
		for _, ms := range b.Times(c.source) {
			out.add(spelling.append(out.Bytes, ms))
		}
	case floatKind:
		values, absent := b.Floats(c.source)
		spellNumbers(out, values, absent, appendFloat)
	default:
		values, absent := b.Integers(c.source)
		spellNumbers(out, values, absent, appendInteger)
	}
	return query.Texts{Bytes: out.Bytes, Spans: out.Spans}
}

func spellNumbers[T any](out *textBuffer, values []T, absent []uint8, spell func([]byte, T) []byte) {
	for i, value := range values {
		if absent[i] == 0 {
			out.add(spell(out.Bytes, value))
		} else {
			out.add(out.Bytes)
		}
	}
}

func appendInteger(out []byte, n int64) []byte { return strconv.AppendInt(out, n, 10) }
func appendFloat(out []byte, n float64) []byte { return strconv.AppendFloat(out, n, 'f', -1, 64) }
