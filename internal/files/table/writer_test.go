package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, cols ...Column) []byte {
	t.Helper()
	var buf bytes.Buffer
	must(t, Write(&buf, map[string]string{"version": "1"}, cols...))
	return buf.Bytes()
}

func wantColumn[T Value](t *testing.T, f *File, name string, want []T) {
	t.Helper()
	got, err := Read[T](f, name)
	must(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("column %s (-want +got):\n%s", name, diff)
	}
}

// duckDB runs a query in a new folder that holds data as t.parquet.
func duckDB(t *testing.T, data []byte, query string) (output, dir string) {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not installed")
	}
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "t.parquet"), data, 0o600))
	cmd := exec.CommandContext(t.Context(), "duckdb", "-list", "-noheader", "-c", query)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	return strings.TrimSpace(string(out)), dir
}

// writeWide writes 12,000 columns from one buffer. Column i holds i, i+1, ...
// except that its first row is NaN.
func writeWide(t *testing.T, out io.Writer, rows int) (names []string) {
	w, values := NewWriter(out, nil), make([]float64, rows)
	for i := range 12000 {
		names = append(names, fmt.Sprintf("Sigma[%d,%d]", i%120+1, i/120+1))
		for row := range values {
			values[row] = float64(i + row)
		}
		values[0] = math.NaN()
		must(t, w.WriteColumn(Col(names[i], values)))
	}
	must(t, w.Close())
	return names
}

func TestTwelveThousandOrderedColumns(t *testing.T) {
	var buf bytes.Buffer
	names := writeWide(t, &buf, 3)
	f, err := ParseParquet("wide", buf.Bytes())
	must(t, err)
	if !slices.Equal(f.Names(), names) {
		t.Fatal("the columns are not in the order written")
	}
	wantColumn(t, f, "Sigma[1,2]", []float64{math.NaN(), 121, 122})

	t.Run("DuckDB reads them", func(t *testing.T) {
		got, _ := duckDB(t, buf.Bytes(), `SELECT "Sigma[1,2]", "Sigma[120,100]" FROM 't.parquet';
			SELECT name FROM parquet_schema('t.parquet') WHERE type IS NOT NULL`)
		if want := "nan|nan\n121.0|12000.0\n122.0|12001.0\n" + strings.Join(names, "\n"); got != want {
			t.Errorf("DuckDB printed %.200q, want %.200q", got, want)
		}
	})
}

func TestEveryTypeReadsBack(t *testing.T) {
	when := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	null := []bool{false, true, false}
	data := written(t,
		Col("f64", []float64{0.1, math.Inf(-1), 3}), Col("f32", []float32{1.5, 2, -3}),
		Col("i64", []int64{math.MinInt64, math.MaxInt64, 0}), Col("i32", []int32{math.MaxInt32, math.MinInt32, 7}),
		Col("id", []uint32{9, 2, 5}), Col("b", []bool{true, false, true}), Col("s", []string{"中", "", "a,b"}),
		Nullable("n", []float64{1, 2, 3}, null), Nullable("t", []time.Time{when, when, when}, null),
		Nullable("none", []int64{1, 2, 3}, []bool{true, true, true}))
	f, err := ParseParquet("types", data)
	must(t, err)
	wantColumn(t, f, "f64", []float64{0.1, math.Inf(-1), 3})
	wantColumn(t, f, "f32", []float32{1.5, 2, -3})
	wantColumn(t, f, "i64", []int64{math.MinInt64, math.MaxInt64, 0})
	wantColumn(t, f, "i32", []float64{math.MaxInt32, math.MinInt32, 7})
	wantColumn(t, f, "id", []uint32{9, 2, 5})
	wantColumn(t, f, "b", []bool{true, false, true})
	wantColumn(t, f, "b", []int32{1, 0, 1})
	wantColumn(t, f, "s", []string{"中", "", "a,b"})
	wantColumn(t, f, "t", []time.Time{when, {}, when})
	wantColumn(t, f, "none", []int64{0, 0, 0})
	if values, got, err := ReadNullable[float64](f, "n"); err != nil || !slices.Equal(got, null) || values[2] != 3 {
		t.Errorf("nullable column: %v, %v, %v", values, got, err)
	}
	if f.Meta("version") != "1" || f.Len() != 3 || !f.IsInt("id") || f.IsInt("f64") {
		t.Error("wrong metadata, length or types")
	}
	if _, err := Read[float64](f, "s"); err == nil {
		t.Error("text was read as numbers")
	}

	t.Run("DuckDB agrees", func(t *testing.T) {
		got, _ := duckDB(t, data, `SELECT * REPLACE (epoch_us(t) AS t) FROM 't.parquet'`)
		want := "0.1|1.5|-9223372036854775808|2147483647|9|true|中|1.0|1709168523000004|NULL\n" +
			"-inf|2.0|9223372036854775807|-2147483648|2|false||NULL|NULL|NULL\n" +
			"3.0|-3.0|0|7|5|true|a,b|3.0|1709168523000004|NULL"
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestManyPagesAndRowGroups(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	const rows = 3*pageRows + 17
	ids, null, sum := make([]uint32, rows), make([]bool, rows), 0
	for i := range ids {
		if null[i] = rng.IntN(3) == 0; !null[i] {
			ids[i] = rng.Uint32N(1 << 31)
			sum += int(ids[i])
		}
	}
	var buf bytes.Buffer
	w := NewWriter(&buf, nil)
	for _, cut := range [][2]int{{0, 0}, {0, 5}, {5, rows}} {
		must(t, w.WriteRowGroup(Nullable("id", ids[cut[0]:cut[1]], null[cut[0]:cut[1]])))
	}
	must(t, w.Close())
	f, err := ParseParquet("long", buf.Bytes())
	must(t, err)
	if got, err := Read[uint32](f, "id"); err != nil || !slices.Equal(got, ids) || f.RowGroups() != 2 {
		t.Errorf("the ids differ (error %v, %d row groups)", err, f.RowGroups())
	}
	t.Run("DuckDB agrees", func(t *testing.T) {
		got, _ := duckDB(t, buf.Bytes(), `SELECT sum(id), count(*) - count(id) FROM 't.parquet'`)
		if want := fmt.Sprintf("%d|%d", sum, countTrue(null)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestNoRows(t *testing.T) {
	data := written(t, Col("x", []float64(nil)), Nullable("s", []string(nil), nil))
	f, err := ParseParquet("empty", data)
	must(t, err)
	wantColumn[float64](t, f, "x", nil)
	if got, _ := duckDB(t, data, `SELECT count(x), count(s) FROM 't.parquet'`); got != "0|0" {
		t.Errorf("DuckDB printed %q", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriterRefusesMisuse(t *testing.T) {
	x, y := Col("x", []int64{1}), Col("y", []int64{1, 2})
	changed := NewWriter(io.Discard, nil)
	must(t, changed.WriteRowGroup(x))
	for want, err := range map[string]error{
		"has 2 rows":   Write(io.Discard, nil, x, y),
		"two columns":  Write(io.Discard, nil, x, x),
		"null flags":   Write(io.Discard, nil, Nullable("x", []int64{1}, nil)),
		"at least one": Write(io.Discard, nil),
		"disk full":    Write(fullDisk{}, nil, x),
		"differs":      changed.WriteRowGroup(y),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestDamageIsAnErrorNotAPanic(t *testing.T) {
	want := []float64{1.5, 2.5, 3.5}
	data := written(t, Col("x", want), Col("s", []string{"a", "b", "c"}))
	refused := 0
	for i := len(parquetMagic); i < len(data); i++ {
		damaged := slices.Clone(data)
		damaged[i] ^= 0x15
		if _, err := Parse("damaged", damaged); err != nil {
			refused++
		} else if f, err := ParseParquet("damaged", damaged); err != nil {
			t.Errorf("damage at byte %d is refused by one reader alone: %v", i, err)
		} else if got, err := Read[float64](f, "x"); err == nil && !slices.Equal(got, want) {
			t.Errorf("damage at byte %d changed the values to %v", i, got)
		}
	}
	if refused < len(data)/4 {
		t.Errorf("only %d of %d damaged files were refused", refused, len(data))
	}
}

// BenchmarkWriteNgrams writes rows like those of a 5-gram model.
func BenchmarkWriteNgrams(b *testing.B) {
	const rows = 1 << 20
	rng := rand.New(rand.NewPCG(1, 2))
	var cols []Column
	for i := range 5 {
		ids := make([]uint32, rows)
		for row := range ids {
			ids[row] = uint32(math.Exp(12 * rng.Float64()))
		}
		cols = append(cols, Col(fmt.Sprint("w", i+1), ids))
	}
	for b.Loop() {
		must(b, Write(io.Discard, nil, cols...))
	}
	b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
