package table

import (
	"errors"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

type number interface {
	float64 | float32 | int64 | int32 | uint32
}

// A class is what a Parquet column means, whatever its physical type.
type class int

const (
	textClass class = iota
	booleanClass
	integerClass
	realClass
	decimalClass
	timeClass
)

// A decoder converts the values of one Parquet column.
type decoder struct {
	class    class
	unsigned bool
	scale    int           // of a decimal
	unit     time.Duration // of a time
}

func decoderOf(c *parquet.Column) decoder {
	var d decoder
	if logical := c.Type().LogicalType(); logical != nil {
		switch t := logical.Value.(type) {
		case *format.DecimalType:
			return decoder{class: decimalClass, scale: int(t.Scale)}
		case *format.TimestampType:
			return decoder{class: timeClass, unit: t.Unit.Value.Duration()}
		case *format.DateType:
			return decoder{class: timeClass, unit: 24 * time.Hour}
		case *format.IntType:
			d.unsigned = !t.IsSigned
		}
	}
	switch c.Type().Kind() {
	case parquet.Boolean:
		d.class = booleanClass
	case parquet.Int32, parquet.Int64:
		d.class = integerClass
	case parquet.Float, parquet.Double:
		d.class = realClass
	}
	return d
}

// appendPage appends a page to dst, which points to a slice of some Value.
func (d decoder) appendPage(dst any, null *[]bool, page parquet.Page) error {
	switch dst := dst.(type) {
	case *[]float64:
		return appendNumbers(dst, null, page, d)
	case *[]float32:
		return appendNumbers(dst, null, page, d)
	case *[]int64:
		return appendNumbers(dst, null, page, d)
	case *[]int32:
		return appendNumbers(dst, null, page, d)
	case *[]uint32:
		return appendNumbers(dst, null, page, d)
	case *[]string:
		return appendStrings(dst, null, page, d)
	case *[]bool:
		if d.class == booleanClass {
			return appendValues(dst, null, page, parquet.Value.Boolean)
		}
	case *[]time.Time:
		if d.class == timeClass {
			return appendValues(dst, null, page, d.time)
		}
	}
	return errors.New("holds values of another type")
}

// isPlain reports whether a page's data is just its values, which then need no boxing.
func isPlain(page parquet.Page) bool { return page.Dictionary() == nil && page.NumNulls() == 0 }

func appendStrings(dst *[]string, null *[]bool, page parquet.Page, d decoder) error {
	if null != nil || !isPlain(page) || d.class != textClass || page.Type().Kind() != parquet.ByteArray {
		return appendValues(dst, null, page, d.text)
	}
	data := page.Data()
	bytes, offsets := data.ByteArray()
	text := string(bytes)
	for i := 1; i < len(offsets); i++ {
		*dst = append(*dst, text[offsets[i-1]:offsets[i]])
	}
	return nil
}

func appendNumbers[T number](dst *[]T, null *[]bool, page parquet.Page, d decoder) error {
	switch {
	case d.class == textClass || d.class == timeClass:
		return errors.New("does not hold numbers")
	case d.class == decimalClass || d.class == booleanClass || d.unsigned:
		return appendValues(dst, null, page, func(v parquet.Value) T { return T(d.float(v)) })
	case null != nil || !isPlain(page):
		if d.class == integerClass {
			return appendValues(dst, null, page, func(v parquet.Value) T { return T(signed(v)) })
		}
		return appendValues(dst, null, page, func(v parquet.Value) T { return T(d.float(v)) })
	}
	switch data := page.Data(); page.Type().Kind() {
	case parquet.Int32:
		*dst = appendConverted(*dst, data.Int32())
	case parquet.Int64:
		*dst = appendConverted(*dst, data.Int64())
	case parquet.Float:
		*dst = appendConverted(*dst, data.Float())
	default:
		*dst = appendConverted(*dst, data.Double())
	}
	return nil
}

func appendConverted[To, From number](dst []To, src []From) []To {
	n := len(dst)
	dst = slices.Grow(dst, len(src))[:n+len(src)]
	for i, v := range src {
		dst[n+i] = To(v)
	}
	return dst
}

func appendValues[T any](dst *[]T, null *[]bool, page parquet.Page, convert func(parquet.Value) T) error {
	buffer := make([]parquet.Value, 256)
	for values := page.Values(); ; {
		n, err := values.ReadValues(buffer)
		for _, v := range buffer[:n] {
			var converted T
			if !v.IsNull() {
				converted = convert(v)
			}
			*dst = append(*dst, converted)
			if null != nil {
				*null = append(*null, v.IsNull())
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func (d decoder) float(v parquet.Value) float64 {
	switch kind := v.Kind(); {
	case kind == parquet.Double:
		return v.Double()
	case kind == parquet.Float:
		return float64(v.Float())
	case kind == parquet.Boolean:
		return float64(v.Byte() & 1)
	case kind == parquet.ByteArray || kind == parquet.FixedLenByteArray:
		return twosComplement(v.ByteArray()) / math.Pow10(d.scale)
	case d.unsigned && kind == parquet.Int32:
		return float64(v.Uint32())
	case d.unsigned:
		return float64(v.Uint64())
	}
	return float64(signed(v)) / math.Pow10(d.scale)
}

// twosComplement reads the big-endian digits of a wide decimal.
func twosComplement(b []byte) float64 {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	f, _ := n.Float64()
	return f
}

func (d decoder) time(v parquet.Value) time.Time {
	if d.unit >= time.Second {
		return time.Unix(signed(v)*int64(d.unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / d.unit)
	return time.Unix(signed(v)/perSecond, signed(v)%perSecond*int64(d.unit)).UTC()
}

func (d decoder) text(v parquet.Value) string {
	switch {
	case d.class == timeClass && d.unit >= time.Second:
		return d.time(v).Format(time.DateOnly)
	case d.class == timeClass:
		return d.time(v).Format(time.RFC3339Nano)
	case d.class == integerClass && !d.unsigned:
		return strconv.FormatInt(signed(v), 10)
	case d.class == textClass || d.class == booleanClass:
		return v.String()
	}
	return formatNumber(d.float(v))
}
