package table

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

type number interface {
	float64 | float32 | int64 | int32 | uint32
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
		if d.class == timestampClass || d.class == dateClass {
			return appendValues(dst, null, page, d.time)
		}
	}
	return errors.New("holds values of another type")
}

// isPlain reports whether a page's data is just its values, which then need no boxing.
func isPlain(page parquet.Page) bool { return page.Dictionary() == nil && page.NumNulls() == 0 }

func appendStrings(dst *[]string, null *[]bool, page parquet.Page, d decoder) error {
	if null != nil || !isPlain(page) || d.class != stringClass {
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
	case !d.class.isNumber():
		return errors.New("does not hold numbers")
	case d.class == decimalClass || d.class == booleanClass || d.unsigned || page.Type().Kind() == parquet.FixedLenByteArray:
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
