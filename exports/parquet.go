package exports

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"peerlens/query"
)

// A row group ends at rowGroupBytes before compression, or once it takes rowGroupMemory, since the writer holds it.
const (
	rowGroupBytes  = 64 << 20
	rowGroupMemory = 16 << 20
)

const parquetMagic = "PAR1"

// parquetWriter writes events as Parquet. The file is not readable until Close has written its footer.
// Each block becomes a page of each column. The library's writer takes one value at a time, and is several times slower.
type parquetWriter struct {
	// out keeps its first error, for Flush.
	out     *bufio.Writer
	written int64
	chunks  []chunk
	pages   pager
	rows    int64 // of the open row group
	footer  format.FileMetaData
}

// newParquetWriter starts a file of the format Parquet or Iceberg.
func newParquetWriter(out io.Writer, f Format) *parquetWriter {
	w := &parquetWriter{out: bufio.NewWriterSize(out, 64<<10), chunks: make([]chunk, len(columns)), footer: format.FileMetaData{
		Version: 1, CreatedBy: "peerlens version 1", RowGroups: []format.RowGroup{},
		Schema: []format.SchemaElement{{Name: "event", NumChildren: thrift.New(int32(len(columns)))}},
	}}
	w.pages.micros = f == Iceberg
	for i := range columns {
		field := columns[i].parquetField()
		if f == Iceberg {
			field = forIceberg(field, i)
		}
		w.footer.Schema = append(w.footer.Schema, field)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	w.put([]byte(parquetMagic))
	return w
}

// parquetField keeps to the types that every warehouse reads. JSON is plain text.
func (c *column) parquetField() format.SchemaElement {
	field := format.SchemaElement{Name: c.name, RepetitionType: thrift.New(format.Optional), Type: thrift.New(format.Int64)}
	switch c.kind {
	case textKind, objectKind:
		field.Type, field.ConvertedType, field.LogicalType.Value = thrift.New(format.ByteArray), thrift.New(deprecated.UTF8), &format.StringType{}
	case timeKind:
		field.ConvertedType = thrift.New(deprecated.TimestampMillis)
		field.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MilliSeconds{}}}
	case integerKind:
		field.ConvertedType, field.LogicalType.Value = thrift.New(deprecated.Int64), &format.IntType{BitWidth: 64, IsSigned: true}
	case floatKind:
		field.Type = thrift.New(format.Double)
	}
	return field
}

func (w *parquetWriter) put(data []byte) {
	_, _ = w.out.Write(data)
	w.written += int64(len(data))
}

func (w *parquetWriter) Write(b *query.Block) error {
	var plain, held int64
	for i := range w.chunks {
		if err := w.chunks[i].add(&w.pages, &columns[i], b); err != nil {
			return err
		}
		plain, held = plain+w.chunks[i].uncompressed, held+w.chunks[i].memory()
	}
	if w.rows += int64(b.Len()); plain < rowGroupBytes && held < rowGroupMemory {
		return nil
	}
	return w.endRowGroup()
}

func (w *parquetWriter) endRowGroup() error {
	if w.rows == 0 {
		return nil
	}
	group := format.RowGroup{NumRows: w.rows, FileOffset: w.written, Ordinal: int16(len(w.footer.RowGroups))}
	for i := range w.chunks {
		c, field := &w.chunks[i], &w.footer.Schema[i+1]
		about := format.ColumnMetaData{
			Type: field.Type.V, PathInSchema: []string{field.Name}, Codec: format.Snappy, NumValues: w.rows,
			Encoding: []format.Encoding{format.Plain, format.RLE}, Statistics: c.statistics(),
		}
		start := w.written
		if c.dictionary != nil {
			page, err := c.dictionaryPage(&w.pages)
			if err != nil {
				return err
			}
			about.DictionaryPageOffset, about.Encoding = start, append(about.Encoding, format.RLEDictionary)
			w.put(page)
		}
		about.DataPageOffset = w.written
		w.put(c.pages)
		about.TotalCompressedSize, about.TotalUncompressedSize = w.written-start, c.uncompressed
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: about})
		group.TotalByteSize += c.uncompressed
		if cap(c.pages) > 2*len(c.pages) { // or each column would keep the room of its largest group
			c.pages = nil
		}
		*c = chunk{pages: c.pages[:0]}
	}
	group.TotalCompressedSize = w.written - group.FileOffset
	w.footer.RowGroups, w.footer.NumRows, w.rows = append(w.footer.RowGroups, group), w.footer.NumRows+w.rows, 0
	return w.out.Flush()
}

func (w *parquetWriter) Close() error {
	if err := w.endRowGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return err
	}
	w.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	return w.out.Flush()
}
