package exports

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Field is a column of an Iceberg table.
type Field struct {
	// ID is what ties it to a column of a file.
	ID int
	// Type is Iceberg's name for it.
	Name, Type string
}

var icebergTypes = map[kind]string{textKind: "string", objectKind: "string", timeKind: "timestamptz", integerKind: "long", floatKind: "double"}

// IcebergFields returns the columns of a file of the format Iceberg.
func IcebergFields() []Field {
	fields := make([]Field, len(columns))
	for i, c := range columns {
		fields[i] = Field{ID: fieldID(i), Name: c.name, Type: icebergTypes[c.kind]}
	}
	return fields
}

func fieldID(column int) int { return column + 1 }

// forIceberg gives a column its id and, since Iceberg has no coarser time, makes a time one of microseconds.
func forIceberg(field format.SchemaElement, column int) format.SchemaElement {
	field.FieldID = int32(fieldID(column))
	if columns[column].kind == timeKind {
		field.ConvertedType = thrift.New(deprecated.TimestampMicros)
		field.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	}
	return field
}
