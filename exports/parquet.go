package exports

import (
	"io"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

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

// quickSnappy is Snappy by its fastest encoder. The library's own is twice as slow, for files a little smaller.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// parquetWriter writes events as Parquet. The file is not readable until Close has written its footer.
type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	values  []parquet.Value
	pending int
}

func newParquetWriter(out io.Writer) *parquetWriter {
	return &parquetWriter{file: parquet.NewGenericWriter[any](out, parquetSchema, parquet.Compression(quickSnappy{&parquet.Snappy}), parquet.DataPageVersion(1))}
}

func (w *parquetWriter) Write(events []event.Event) error {
	w.values = slices.Grow(w.values, len(events))
	for j, out := range w.file.ColumnWriters() {
		c, values, null := &columns[j], w.values[:len(events)], parquet.NullValue().Level(0, 0, j)
		for i := range events {
			if size := c.parquetValue(&events[i], &values[i]); size == 0 {
				values[i] = null
			} else {
				values[i], w.pending = values[i].Level(0, 1, j), w.pending+size
			}
		}
		if _, err := out.WriteRowValues(values); err != nil {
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

// parquetValue sets a cell and returns its size, which is 0 for an absent one.
func (c *column) parquetValue(e *event.Event, cell *parquet.Value) int {
	switch {
	case c.text != nil:
		if s := c.text(e); s != "" {
			// The writer only copies from these bytes.
			*cell = parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
			return len(s)
		}
	case c.float != nil:
		if n := c.float(e); n.Set {
			*cell = parquet.DoubleValue(n.Value)
			return 8
		}
	default:
		if n := c.integer(e); n.Set {
			*cell = parquet.Int64Value(n.Value)
			return 8
		}
	}
	return 0
}
