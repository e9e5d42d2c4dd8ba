package cli

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/files/table"
)

// A rounded is a cell that a table shows with a printf format, and JSON and CSV in full.
type rounded struct {
	value  float64
	format string
}

// A rowWriter prints a table a row at a time.
type rowWriter struct {
	format  format
	out     *bufio.Writer
	columns []string
	rows    int
	buffer  []byte
	csv     *csv.Writer

	// An aligned table takes its widths from its first lookahead rows.
	lookahead int
	held      [][]string
	widths    []int
	isText    []bool
}

func (w *rowWriter) row(cells ...any) (err error) {
	w.rows++
	switch w.format {
	case formatJSON:
		opening := ",\n  "
		if w.rows == 1 {
			opening = "[\n  "
		}
		if w.buffer, err = appendObject(append(w.buffer[:0], opening...), w.columns, cells); err == nil {
			_, err = w.out.Write(w.buffer)
		}
		return err
	case formatCSV:
		return w.csvWriter().Write(mapCells(cells, csvText))
	}
	if w.widths != nil {
		return w.alignCells(cells)
	}
	w.isText = append(w.isText, make([]bool, len(cells)-len(w.isText))...)
	for i, cell := range cells {
		w.isText[i] = w.isText[i] || cell != nil && cell != "" && !isNumber(cell)
	}
	w.held = append(w.held, mapCells(cells, tableText))
	if len(w.held) > w.lookahead {
		return w.release()
	}
	return nil
}

// flush prints the rows so far, for a reader that waits for them.
func (w *rowWriter) flush() error {
	if w.csv != nil {
		w.csv.Flush()
	} else if len(w.held) > 0 {
		_ = w.release() // Flush returns the same error
	}
	return w.out.Flush()
}

func (w *rowWriter) close() error {
	switch {
	case w.format == formatJSON && w.rows == 0:
		fmt.Fprintln(w.out, "[]")
	case w.format == formatJSON:
		fmt.Fprintln(w.out, "\n]")
	case w.format == formatCSV:
		w.csvWriter().Flush()
	case w.widths == nil:
		_ = w.release() // Flush returns the same error
	}
	return w.out.Flush()
}

func (w *rowWriter) csvWriter() *csv.Writer {
	if w.csv == nil {
		w.csv = csv.NewWriter(w.out)
		_ = w.csv.Write(mapCells(w.columns, table.SpreadsheetText)) // a later write returns the same error
	}
	return w.csv
}

// release fixes the widths, and prints the header and the rows held so far.
func (w *rowWriter) release() (err error) {
	rows := append([][]string{mapCells(w.columns, progress.Printable)}, w.held...)
	w.widths, w.held = make([]int, len(w.columns)), nil
	w.isText = append(w.isText, make([]bool, len(w.columns)-len(w.isText))...)
	for _, row := range rows {
		for i, text := range row {
			w.widths[i] = max(w.widths[i], progress.Width(text))
		}
	}
	for _, row := range rows {
		err = w.align(row)
	}
	return err
}

// align prints text to the left of its column and numbers to the right.
func (w *rowWriter) align(row []string) error {
	w.buffer = w.buffer[:0]
	for i, text := range row {
		w.pad(i, []byte(text), progress.Width(text))
	}
	return w.endLine()
}

// alignCells is align without strings for the numbers, of which a stream may have millions.
func (w *rowWriter) alignCells(cells []any) error {
	w.buffer = w.buffer[:0]
	for i, cell := range cells {
		if digits := appendPlainNumber(make([]byte, 0, 32), cell); len(digits) > 0 {
			w.pad(i, digits, len(digits))
		} else {
			text := tableText(cell)
			w.pad(i, []byte(text), progress.Width(text))
		}
	}
	return w.endLine()
}

func (w *rowWriter) pad(column int, text []byte, width int) {
	padding := spaces(w.widths[column] - width)
	if w.isText[column] {
		w.buffer = append(append(w.buffer, text...), padding...)
	} else {
		w.buffer = append(append(w.buffer, padding...), text...)
	}
	w.buffer = append(w.buffer, "  "...)
}

func (w *rowWriter) endLine() error {
	w.buffer = append(bytes.TrimRight(w.buffer, " "), '\n')
	_, err := w.out.Write(w.buffer)
	return err
}

// appendPlainNumber appends the tableText of an int64 or of a number to fixed decimals, and nothing for any other cell.
func appendPlainNumber(dst []byte, cell any) []byte {
	switch cell := cell.(type) {
	case int64:
		return strconv.AppendInt(dst, cell, 10)
	case rounded:
		if f := cell.format; len(f) == len("%.2f") && f[:2] == "%." && f[3] == 'f' && math.Abs(cell.value) <= math.MaxFloat64 {
			return appendFixed(dst, cell.value, int(f[2]-'0'))
		}
	}
	return dst
}

// appendFixed is strconv's 'f' format, which is several times slower, unless x is small or near a tie.
func appendFixed(dst []byte, x float64, decimals int) []byte {
	scaled := x * math.Pow10(decimals)
	whole := math.Round(scaled)
	if decimals == 0 || math.Abs(x) < 1 || math.Abs(scaled) > 1e12 || math.Abs(scaled-whole) > 0.499 {
		return strconv.AppendFloat(dst, x, 'f', decimals, 64)
	}
	dst = strconv.AppendInt(dst, int64(whole), 10)
	return slices.Insert(dst, len(dst)-decimals, '.')
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func mapCells[T any](cells []T, text func(T) string) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = text(cell)
	}
	return texts
}

// asFloat returns a cell that is a floating-point number, and its size in bits; else 0 bits.
func asFloat(cell any) (x float64, bits int) {
	switch cell := cell.(type) {
	case float64:
		return cell, 64
	case float32:
		return float64(cell), 32
	case jsonfloat.Float:
		return float64(cell), 64
	case rounded:
		return cell.value, 64
	}
	return 0, 0
}

func isNumber(cell any) bool {
	_, bits := asFloat(cell)
	value := reflect.ValueOf(cell)
	return bits > 0 || value.CanInt() || value.CanUint()
}

func tableText(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case int64:
		return strconv.FormatInt(cell, 10)
	case rounded:
		if !math.IsNaN(cell.value) && !math.IsInf(cell.value, 0) {
			return fmt.Sprintf(cell.format, cell.value)
		}
	case time.Time:
		return cell.Local().Format(time.DateTime)
	}
	if x, bits := asFloat(cell); bits > 0 {
		return strings.TrimPrefix(strconv.FormatFloat(x, 'g', 6, bits), "+")
	}
	return progress.Printable(fmt.Sprint(cell))
}

func csvText(cell any) string {
	if x, bits := asFloat(cell); bits > 0 {
		return strings.TrimPrefix(strconv.FormatFloat(x, 'g', -1, bits), "+")
	}
	switch cell := cell.(type) {
	case nil:
		return ""
	case time.Time:
		return cell.UTC().Format(time.RFC3339Nano)
	}
	if isNumber(cell) {
		return fmt.Sprint(cell)
	}
	return table.SpreadsheetText(fmt.Sprint(cell))
}

func appendObject(dst []byte, columns []string, cells []any) ([]byte, error) {
	text := bytes.NewBuffer(append(dst, '{'))
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	write := func(value any, after string) error {
		if err := encoder.Encode(value); err != nil {
			return err
		}
		text.Truncate(text.Len() - 1)
		text.WriteString(after)
		return nil
	}
	for i, cell := range cells {
		if x, bits := asFloat(cell); bits == 64 || math.IsNaN(x) || math.IsInf(x, 0) {
			cell = jsonfloat.Float(x)
		}
		_ = write(columns[i], ": ") // a string always encodes
		if err := write(cell, ", "); err != nil {
			return nil, err
		}
	}
	return append(bytes.TrimSuffix(text.Bytes(), []byte(", ")), '}'), nil
}
