package exports

import (
	"io"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"peerlens/internal/event"
)

// rowGroupBytes bounds a row group before compression. The writer holds one in memory.
const rowGroupBytes = 64 << 20

// inColumnOrder is a group whose fields are in the order of columns, and not of their names.
type inColumnOrder struct{ parquet.Group }

func (g inColumnOrder) Fields() []parquet.Field {
	byName := g.Group.Fields()
	fields := make([]parquet.Field, len(columns))
	for i, c := range columns {
		fields[i] = byName[slices.IndexFunc(byName, func(f parquet.Field) bool { return f.Name() == c.name })]
	}
	return fields
}

// parquetSchema keeps to the types and encodings that every warehouse reads. JSON is plain text.
var parquetSchema = func() *parquet.Schema {
	group := parquet.Group{}
	for _, c := range columns {
		node := map[kind]parquet.Node{
			textKind: parquet.String(), objectKind: parquet.String(), timeKind: parquet.Timestamp(parquet.Millisecond),
			integerKind: parquet.Int(64), floatKind: parquet.Leaf(parquet.DoubleType),
		}[c.kind]
		group[c.name] = parquet.Optional(parquet.Encoded(node, &parquet.Plain))
	}
	return parquet.NewSchema("event", inColumnOrder{group})
}()

// parquetWriter writes events as Parquet. The file is not readable until Close has written its footer.
type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	values  []parquet.Value
	pending int
}

func newParquetWriter(out io.Writer) *parquetWriter {
	return &parquetWriter{file: parquet.NewGenericWriter[any](out, parquetSchema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))}
}

func (w *parquetWriter) Write(events []event.Event) error {
	for j, out := range w.file.ColumnWriters() {
		w.values = w.values[:0]
		for i := range events {
			value, size := columns[j].parquetValue(&events[i])
			w.values, w.pending = append(w.values, value.Level(0, min(size, 1), j)), w.pending+size
		}
		if _, err := out.WriteRowValues(w.values); err != nil {
			return err
		}
	}
	if w.pending < rowGroupBytes {
		return nil
	}
	w.pending = 0
	return w.file.Flush()
}

func (w *parquetWriter) Close() error { return w.file.Close() }

// parquetValue returns a cell and its size, which is 0 for an absent one.
func (c *column) parquetValue(e *event.Event) (parquet.Value, int) {
	switch {
	case c.text != nil:
		if s := c.text(e); s != "" {
			// The writer only copies from these bytes.
			return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s))), len(s)
		}
	case c.float != nil:
		if n := c.float(e); n.Set {
			return parquet.DoubleValue(n.Value), 8
		}
	default:
		if n := c.integer(e); n.Set {
			return parquet.Int64Value(n.Value), 8
		}
	}
	return parquet.NullValue(), 0
}
