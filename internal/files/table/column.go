// Package table writes Parquet, reads it back by column, and reads the tables
// that users bring: CSV, TSV, JSON Lines and Parquet, as spreadsheets, R and pandas save them.
package table

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Value is what a Parquet column can hold. A uint32 is an id below 2^31, stored
// as a plain INT32. A time is stored in UTC, to the microsecond.
type Value interface {
	float64 | float32 | int64 | int32 | uint32 | bool | string | time.Time
}

// A Column is a named slice to be written.
type Column struct {
	field
	rows   int
	values any // a slice of some Value
	null   []bool
}

// A field is the part of a column that every row group shares.
type field struct {
	name     string
	physical format.Type
	isTime   bool
	nullable bool
}

// Col returns a column that shares values.
func Col[T Value](name string, values []T) Column {
	c := Column{field: field{name: name}, rows: len(values), values: values}
	switch c.values.(type) {
	case []float64:
		c.physical = format.Double
	case []float32:
		c.physical = format.Float
	case []int64:
		c.physical = format.Int64
	case []int32, []uint32:
		c.physical = format.Int32
	case []bool:
		c.physical = format.Boolean
	case []string:
		c.physical = format.ByteArray
	case []time.Time:
		c.physical, c.isTime = format.Int64, true
	}
	return c
}

// Nullable returns a column in which null[i] hides values[i].
func Nullable[T Value](name string, values []T, null []bool) Column {
	c := Col(name, values)
	c.nullable, c.null = true, null
	return c
}

func (f field) schemaElement() format.SchemaElement {
	e := format.SchemaElement{Name: f.name, Type: thrift.New(f.physical), RepetitionType: thrift.New(format.Required)}
	if f.nullable {
		e.RepetitionType.Set(format.Optional)
	}
	switch {
	case f.physical == format.ByteArray:
		e.ConvertedType.Set(deprecated.UTF8)
		e.LogicalType.Value = &format.StringType{}
	case f.isTime:
		e.ConvertedType.Set(deprecated.TimestampMicros)
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	}
	return e
}

// encoding is delta packing for integers, which are mostly sorted or small.
func (f field) encoding() format.Encoding {
	if f.physical == format.Int32 || f.physical == format.Int64 {
		return format.DeltaBinaryPacked
	}
	return format.Plain
}
