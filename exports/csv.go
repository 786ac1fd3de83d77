package exports

import (
	"io"
	"strings"

	"peerlens/internal/event"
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

// csvFlushBytes is how much is gathered for one write.
const csvFlushBytes = 128 << 10

// csvWriter writes events as CSV. The header is written even if no event is.
type csvWriter struct {
	out     io.Writer
	options CSVOptions
	pending []byte
}

func newCSVWriter(out io.Writer, options CSVOptions) *csvWriter {
	w := &csvWriter{out: out, options: options, pending: options.start()}
	for _, c := range columns {
		w.pending = append(append(w.pending, c.name...), ',')
	}
	w.pending[len(w.pending)-1] = '\n'
	return w
}

func (w *csvWriter) Write(events []event.Event) error {
	line := w.pending
	for i := range events {
		for j := range columns {
			if c := &columns[j]; c.text != nil {
				line = w.options.appendText(line, c.text(&events[i]))
			} else {
				line = c.appendNumber(line, &events[i])
			}
			line = append(line, ',')
		}
		line[len(line)-1] = '\n'
	}
	if w.pending = line; len(line) < csvFlushBytes {
		return nil
	}
	return w.Close()
}

// Close writes what is pending.
func (w *csvWriter) Close() error {
	_, err := w.out.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

// needsQuotes includes the separators that spreadsheets use in other locales, so that no cell can start after one.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true}

func (o CSVOptions) appendText(out []byte, cell string) []byte {
	if cell == "" {
		return out
	}
	if !o.Raw && strings.IndexByte("=+-@\t\r", cell[0]) >= 0 {
		cell = "'" + cell
	}
	i := 0
	for i < len(cell) && !needsQuotes[cell[i]] {
		i++
	}
	if i == len(cell) {
		return append(out, cell...)
	}
	out = append(append(out, '"'), cell[:i]...)
	for ; i < len(cell); i++ {
		if cell[i] == '"' {
			out = append(out, '"')
		}
		out = append(out, cell[i])
	}
	return append(out, '"')
}
