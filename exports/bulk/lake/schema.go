package lake

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"peerlens/exports"
)

const (
	timeField = "created_at"
	dayField  = "created_at_day"
	day       = 24 * time.Hour
)

func schemaOf(fields []exports.Field) (*iceberg.Schema, error) {
	nested := make([]iceberg.NestedField, len(fields))
	for i, f := range fields {
		// The library knows the names of types only when it reads JSON.
		text, _ := json.Marshal(map[string]any{"id": f.ID, "name": f.Name, "type": f.Type, "required": false}) // which cannot fail
		if err := json.Unmarshal(text, &nested[i]); err != nil {
			return nil, err
		}
	}
	return iceberg.NewSchema(0, nested...), nil
}

// newMetadata describes a table with no rows.
func newMetadata(schema *iceberg.Schema, location string) (table.Metadata, error) {
	spec, err := iceberg.NewPartitionSpecOpts(iceberg.AddPartitionFieldByName(timeField, dayField, iceberg.DayTransform{}, schema, nil))
	if err != nil {
		return nil, err
	}
	return table.NewMetadata(schema, &spec, table.UnsortedSortOrder, location, iceberg.Properties{
		table.PropertyFormatVersion:    "2",
		table.ManifestMergeEnabledKey:  "true",
		table.ManifestMinMergeCountKey: "16",
	})
}

// describe gives a file no statistics but the bounds of its day, so no manifest ever holds a value of an event.
func describe(m table.Metadata, location string, f File) (iceberg.DataFile, error) {
	spec := m.PartitionSpec()
	partition := spec.Field(0)
	builder, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, location, iceberg.ParquetFile,
		map[int]any{partition.FieldID: iceberg.Date(f.Day.UnixMilli() / day.Milliseconds())}, nil, nil, f.Rows, f.Bytes)
	if err != nil {
		return nil, err
	}
	field, _ := m.CurrentSchema().FindFieldByName(timeField)
	bound := func(t time.Time) map[int][]byte {
		return map[int][]byte{field.ID: binary.LittleEndian.AppendUint64(nil, uint64(t.UnixMicro()))}
	}
	return builder.LowerBoundValues(bound(f.Day)).UpperBoundValues(bound(f.Day.Add(day - time.Microsecond))).Build(), nil
}
