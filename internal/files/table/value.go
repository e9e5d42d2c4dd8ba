package table

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// This file says what a Parquet value means, as a number, as text and as JSON.
// The types are those of LogicalTypes.md in the specification of the format.

// A class is what a Parquet column means, whatever its physical type.
type class int

const (
	binaryClass class = iota // bytes of no stated meaning; some writers store text so
	stringClass
	jsonClass
	uuidClass
	intervalClass
	dateClass
	clockClass // a time of day
	timestampClass
	booleanClass
	integerClass
	realClass
	decimalClass
)

func (c class) isBytes() bool  { return c <= jsonClass }
func (c class) isNumber() bool { return c >= booleanClass }

// A decoder converts the values of one Parquet column.
type decoder struct {
	class    class
	unsigned bool
	scale    int           // of a decimal
	unit     time.Duration // of a time of day or a timestamp
	utc      bool          // a timestamp is an instant, not what some wall clock showed
}

// decoderOf needs the column's schema element for the types that parquet-go does not report.
func decoderOf(c *parquet.Column, element *format.SchemaElement) decoder {
	if _, isHalf := element.LogicalType.Value.(*format.Float16Type); isHalf {
		return decoder{class: realClass}
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return decoder{class: intervalClass}
	}
	if logical := c.Type().LogicalType(); logical != nil {
		switch t := logical.Value.(type) {
		case *format.StringType, *format.EnumType:
			return decoder{class: stringClass}
		case *format.JsonType:
			return decoder{class: jsonClass}
		case *format.UUIDType:
			return decoder{class: uuidClass}
		case *format.DecimalType:
			return decoder{class: decimalClass, scale: int(t.Scale)}
		case *format.DateType:
			return decoder{class: dateClass}
		case *format.TimeType:
			return decoder{class: clockClass, unit: t.Unit.Value.Duration()}
		case *format.TimestampType:
			return decoder{class: timestampClass, unit: t.Unit.Value.Duration(), utc: t.IsAdjustedToUTC}
		case *format.IntType:
			return decoder{class: integerClass, unsigned: !t.IsSigned}
		}
	}
	switch element.Type.V {
	case format.Boolean:
		return decoder{class: booleanClass}
	case format.Int32, format.Int64:
		return decoder{class: integerClass}
	case format.Int96:
		return decoder{class: timestampClass}
	case format.Float, format.Double:
		return decoder{class: realClass}
	}
	return decoder{class: binaryClass}
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsigned(v parquet.Value) uint64 {
	if v.Kind() == parquet.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

func (d decoder) float(v parquet.Value) float64 {
	switch kind := v.Kind(); {
	case kind == parquet.Double:
		return v.Double()
	case kind == parquet.Float:
		return float64(v.Float())
	case kind == parquet.Boolean:
		return float64(v.Byte() & 1)
	case d.class == realClass:
		return float16(binary.LittleEndian.Uint16(v.ByteArray()))
	case d.class == decimalClass:
		x, _ := strconv.ParseFloat(d.decimal(v), 64) // which rounds once
		return x
	case d.unsigned:
		return float64(unsigned(v))
	}
	return float64(signed(v))
}

// float16 reads IEEE 754's binary16: a sign, 5 bits of exponent with a bias of 15, and 10 of fraction.
func float16(bits uint16) float64 {
	sign, exponent, fraction := 1-2*int(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return math.Ldexp(float64(sign)*fraction, -24)
	case exponent < 0x1f:
		return math.Ldexp(float64(sign)*(1024+fraction), exponent-25)
	case fraction == 0:
		return math.Inf(sign)
	}
	return math.NaN()
}

// decimal returns every digit of a decimal, without zeros at the end of its fraction.
func (d decoder) decimal(v parquet.Value) string {
	const mostScale = 1000 // a damaged footer may claim any
	var digits string
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		digits = strconv.FormatInt(signed(v), 10)
	} else {
		digits = twosComplement(v.ByteArray()).String()
	}
	if d.scale < 0 || d.scale > mostScale {
		return fmt.Sprintf("%se%d", digits, -d.scale)
	}
	magnitude := strings.TrimPrefix(digits, "-")
	sign := digits[:len(digits)-len(magnitude)]
	magnitude = strings.Repeat("0", max(d.scale+1-len(magnitude), 0)) + magnitude
	point := len(magnitude) - d.scale
	return sign + magnitude[:point] + strings.TrimRight("."+magnitude[point:], ".0")
}

// twosComplement reads the big-endian digits of a wide decimal.
func twosComplement(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

func (d decoder) time(v parquet.Value) time.Time {
	const secondsPerDay, julianDayOf1970 = 24 * 60 * 60, 2440588
	switch {
	case d.class == dateClass:
		return time.Unix(signed(v)*secondsPerDay, 0).UTC()
	case v.Kind() == parquet.Int96: // the nanoseconds of the day, then the Julian day
		words := v.Int96()
		return time.Unix((int64(words[2])-julianDayOf1970)*secondsPerDay, int64(words[1])<<32|int64(words[0])).UTC()
	}
	perSecond := int64(time.Second / d.unit)
	return time.Unix(signed(v)/perSecond, signed(v)%perSecond*int64(d.unit)).UTC()
}

// text loses nothing of a value. Dates, times and intervals are ISO 8601; bytes that are not UTF-8 are base64.
func (d decoder) text(v parquet.Value) string {
	switch d.class {
	case booleanClass:
		return strconv.FormatBool(v.Boolean())
	case integerClass:
		if d.unsigned {
			return strconv.FormatUint(unsigned(v), 10)
		}
		return strconv.FormatInt(signed(v), 10)
	case realClass:
		return formatNumber(d.float(v))
	case decimalClass:
		return d.decimal(v)
	case dateClass:
		return d.time(v).Format(time.DateOnly)
	case clockClass:
		return d.time(v).Format("15:04:05.999999999")
	case timestampClass:
		if d.utc {
			return d.time(v).Format(time.RFC3339Nano)
		}
		return d.time(v).Format("2006-01-02T15:04:05.999999999")
	case uuidClass:
		b := v.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	case intervalClass:
		part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
		return fmt.Sprintf("P%dM%dDT%sS", part(0), part(1), formatNumber(float64(part(2))/1000))
	}
	if d.class == binaryClass && !utf8.Valid(v.ByteArray()) {
		return base64.StdEncoding.EncodeToString(v.ByteArray())
	}
	return string(v.ByteArray())
}

// appendJSON writes a value that is not null. JSON has no NaN or infinity, so those are strings.
// Binary is always base64, so that a reader need not guess which values are.
func (d decoder) appendJSON(dst []byte, v parquet.Value) []byte {
	switch {
	case d.class == realClass && (math.IsNaN(d.float(v)) || math.IsInf(d.float(v), 0)):
		return strconv.AppendQuote(dst, strings.TrimPrefix(d.text(v), "+"))
	case d.class.isNumber():
		return append(dst, d.text(v)...)
	case d.class == binaryClass || d.class.isBytes() && !utf8.Valid(v.ByteArray()):
		return appendJSONString(dst, base64.StdEncoding.EncodeToString(v.ByteArray()))
	case d.class == jsonClass && json.Valid(v.ByteArray()):
		compact, _ := json.Marshal(json.RawMessage(v.ByteArray())) // it is valid
		return append(dst, compact...)
	}
	return appendJSONString(dst, d.text(v))
}

func appendJSONString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // which cannot fail for a string
	return append(dst, quoted...)
}
