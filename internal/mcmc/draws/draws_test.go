package draws

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var testOptions = SummaryOptions{Criteria{1.01, 400}, DefaultLevel, 1 << 20}

// storeDraws makes a set of four chains, stored in batches of the given number of rows.
func storeDraws(t *testing.T, columns []Column, n, batchRows int, draw func(chain, i int) []float64) *Set {
	source := newBatchSource(must(store.At(t.TempDir())))
	source.held = mostHeld - 1000 // so that some batches are held, and some are not
	s := &Set{Columns: columns, source: source, MaxDepth: 10}
	for chain := range 4 {
		var batches []sampling.Batch
		buffer := NewBuffer(len(columns), batchRows)
		for i := range n {
			if buffer.Add(draw(chain+1, i)) || i == n-1 {
				rows, data := buffer.Take()
				blob := must(store.WriteBlob(t.Context(), source.blobs, fmt.Sprint(chain, "-", i), store.Volatile, store.Bytes(data)))
				batches = append(batches, sampling.Batch{Rows: rows, Blob: blob})
			}
		}
		source.chains, s.Chains = append(source.chains, batches), append(s.Chains, Chain{chain + 1, n, chain})
	}
	return s
}

func TestScanIsTheSameInAnyMemory(t *testing.T) {
	columns := make([]Column, 9)
	s := storeDraws(t, columns, 23, 5, func(chain, i int) (row []float64) {
		for j := range columns {
			row = append(row, float64(1000*j+100*chain+i))
		}
		return row
	})
	s.Keep(17, func(id int) bool { return id != 2 })
	for _, memory := range []int64{0, 1000, 1 << 20} {
		var seen []int
		err := s.Scan(t.Context(), []int{0, 2, 3, 4, 8}, memory, func(block []int, values [][]float64) error {
			for k, j := range block {
				seen = append(seen, j)
				for at := range 3 * 17 {
					if got, want := values[k][at], 1000*j+100*[]int{1, 3, 4}[at/17]+at%17; got != float64(want) {
						return fmt.Errorf("got %v, want %v", got, want)
					}
				}
			}
			return nil
		})
		if err != nil || !slices.Equal(seen, []int{0, 2, 3, 4, 8}) {
			t.Errorf("in %d bytes: columns %v, %v", memory, seen, err)
		}
	}
}

func TestACorruptBatchIsNotRead(t *testing.T) {
	s := storeDraws(t, make([]Column, 2), 10, 10, func(_, i int) []float64 { return []float64{1, float64(i)} })
	source := s.source.(*batchSource)
	if err := os.WriteFile(source.blobs.Locate(source.chains[2][0].Blob.Name), make([]byte, 160), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Read(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "corrupt") {
		t.Errorf("got %v", err)
	}
}

func TestWideDrawsAreSplit(t *testing.T) {
	columns := make([]Column, table.MaxColumns)
	columns[7].Hidden = true
	parts := (&Set{Columns: columns}).ParquetParts()
	if len(parts) != 2 || len(parts[0]) != table.MaxColumns-3 || len(parts[1]) != 2 || PartName("draws", 1) != "draws-2.parquet" {
		t.Errorf("%d parts", len(parts))
	}
}

func TestKeepMostLeavesOutAChainThatHasJustBegun(t *testing.T) {
	s := &Set{Chains: []Chain{{ID: 1, Len: 900}, {ID: 2, Len: 10}, {ID: 3, Len: 1000}, {ID: 4}}}
	s.KeepMost()
	if !slices.Equal(s.Chains, []Chain{{ID: 1, Len: 900}, {ID: 3, Len: 900}}) {
		t.Errorf("kept %v", s.Chains)
	}
}

func TestDiagnosisNamesTheCause(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	type draw struct{ x, logProb, depth, divergent, energy float64 }
	walk := 0.0
	for _, c := range []struct {
		name             string
		column           Column
		change           func(d *draw, chain, i int)
		failure, warning string
	}{
		{name: "healthy", change: func(*draw, int, int) {}},
		{name: "a constant that the type fixes", change: func(d *draw, _, _ int) { d.x = 1 }},
		{"an integer on which all agree", Column{Int: true}, func(d *draw, _, _ int) { d.x = 3 }, "", ""},
		{"a real that never moves", Column{Free: true}, func(d *draw, _, _ int) { d.x = 1 }, "x never moved", ""},
		{"integers stuck apart", Column{Int: true}, func(d *draw, chain, _ int) { d.x = float64(chain / 4) }, "near 0 in chains 1, 2 and 3, but near 1 in chain 4", ""},
		{name: "modes", change: func(d *draw, chain, _ int) { d.x += float64(chain%2) * 20 }, failure: "in chains 1 and 3: the posterior seems to have separate modes"},
		{name: "a minor mode", change: func(d *draw, chain, _ int) {
			if chain == 2 {
				d.x, d.logProb = d.x+20, -40
			}
		}, failure: "log density stays near -40 in chain 2, but near 0 in chains 1, 3 and 4"},
		{name: "one stuck", change: func(d *draw, chain, _ int) { d.x *= float64(min(chain-1, 1)) }, failure: "In chain 1, x never moved"},
		{name: "one shifted", change: func(d *draw, chain, _ int) { d.x += float64(chain / 4) }, failure: "chain 4 differs most"},
		{name: "sticky tails", change: func(d *draw, _, i int) { d.x += 4 * float64(i%500/480) }, failure: "below 400 for x (tail"},
		{"an output that has not mixed", Column{Role: Generated}, func(d *draw, chain, _ int) { d.x += float64(chain) }, "", "falls short for x"},
		{"an output with NaN", Column{Role: Generated}, func(d *draw, _, _ int) { d.x = math.Sqrt(d.x) }, "", "draws of x are NaN"},
		{name: "deep trees", change: func(d *draw, chain, _ int) { d.depth = float64(6 + chain) }, warning: "1000 of 4000 draws reached the tree depth of 10, in chain 4"},
		{name: "slow energy", change: func(d *draw, _, _ int) { walk = 0.95*walk + d.energy; d.energy = walk }, warning: "E-BFMI is below 0.3 in chains 1, 2, 3 and 4"},
		{name: "a funnel", change: func(d *draw, _, _ int) {
			if d.x = math.Exp(d.x); d.x < 0.1 {
				d.divergent = 1
			}
		}, failure: "gather where x is small"},
		{name: "stray divergences", change: func(d *draw, _, i int) { d.divergent = float64(i / 999) }},
		{name: "more than stray", change: func(d *draw, _, i int) { d.divergent = float64(i / 998) }, failure: "8 of 4000 draws diverged, in chains 1, 2, 3 and 4, where at most 4 may"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.column.Name = "x"
			if c.column.Role == "" {
				c.column.Role = Parameter
			}
			s := storeDraws(t, append(SamplerColumns(), c.column), 1000, 1000, func(chain, i int) []float64 {
				d := draw{x: rng.NormFloat64(), energy: rng.NormFloat64()}
				c.change(&d, chain, i)
				return []float64{d.logProb, 1, 1, d.depth, 1, d.divergent, d.energy, d.x}
			})
			d := must(s.Diagnose(t.Context(), must(s.Summarize(t.Context(), []int{7}, testOptions)), testOptions.Criteria))
			for _, pair := range [][2]string{{strings.Join(d.Failures, "\n"), c.failure}, {strings.Join(d.Warnings, "\n"), c.warning}} {
				if got, want := pair[0], pair[1]; !strings.Contains(got, want) || want == "" && got != "" {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestMoreDrawsDoNotUndoEarlyDivergences(t *testing.T) {
	for _, c := range []struct {
		name                  string
		every, last, restarts int
		want                  bool
	}{
		{"eight at the start", 10, 20, 0, true},
		{"eight far apart", 4000, 8000, 0, false},
		{"the same after a restart", 4000, 8000, 1, true},
	} {
		s := storeDraws(t, []Column{{Name: Divergent, Role: Sampler}}, 8001, 8001, func(_, i int) []float64 {
			if i > 0 && i <= c.last && i%c.every == 0 {
				return []float64{1}
			}
			return []float64{0}
		})
		s.restarts = make([]sampling.Restart, c.restarts)
		if count, got, err := s.EverDivergedTooOften(t.Context()); count != 8 || got != c.want || err != nil {
			t.Errorf("%s: %d divergences, %t, %v", c.name, count, got, err)
		}
	}
}

func TestParquetRoundTrips(t *testing.T) {
	columns := []Column{{Name: "iter", Role: Parameter}, {Name: "k[2,1]", Role: Parameter, Int: true, Label: "k[b,1]"}}
	s := storeDraws(t, columns, 6, 4, func(chain, i int) []float64 { return []float64{float64(i) / 7, float64(chain*i) + 0/float64(i)} })
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "draws.parquet")
	if err := errors.Join(s.WriteParquet(t.Context(), &file, s.ParquetParts()[0], 0), os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	back := must(OpenFiles(t.Context(), path))
	defer back.Close()
	if diff := cmp.Diff(must(s.Read(t.Context(), 0, 1)), must(back.Read(t.Context(), 0, 1)), cmpopts.EquateNaNs()); diff != "" || len(back.Chains) != 4 {
		t.Errorf("%d chains (-written +read):\n%s", len(back.Chains), diff)
	}

	file.Reset()
	rows := must(s.Summarize(t.Context(), []int{0, 1}, testOptions))
	if err := WriteSummary(&file, rows); err != nil {
		t.Fatal(err)
	}
	read := must(ParseSummary("summary", file.Bytes()))
	for i := range columns {
		if got := read[i]; !cmp.Equal(got.Summary, rows[i].Summary, cmpopts.EquateNaNs()) || got.Title() != rows[i].Title() || got.Verdict != rows[i].Verdict {
			t.Errorf("read %+v, wrote %+v", got, rows[i])
		}
	}
}

func TestNamesSurviveCmdStansSpelling(t *testing.T) {
	for name, variable := range map[string]string{"mu": "mu", "S[2,10]": "S", "t.1": "t", "u[1].2[3,4]": "u"} {
		if back := bracketed(stancsv.Spell(name)); back != name || (Column{Name: name}).Variable() != variable {
			t.Errorf("%s comes back as %s, of the variable %s", name, back, Column{Name: name}.Variable())
		}
	}
}

func writeFiles(t *testing.T, texts ...string) (paths []string) {
	for _, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), "draws.csv"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func TestFilesOfOtherPrograms(t *testing.T) {
	const cmdStan = "# method = sample (Default)\n#     num_warmup = 3\n#     save_warmup = true\n#     thin = 2\n# id = 1 (Default)\n" +
		"lp__,a.2.1\n0,-8\n0,-9\n# Adaptation terminated\n# 0.5\n0,%d\n0,%d\n# \n#  Elapsed Time: 0.5 seconds (Warm-up)\n"
	const rStan = "# Sample generated by Stan\n# warmup=1\n# save_warmup=1\n# thin=1\n# chain_id=%d\nlp__,a.2.1\n0,-8\n# Adaptation terminated\n0,%d\n0,%d\n"
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	must(fmt.Fprintf(zip, cmdStan, 1, 2))
	must(0, zip.Close())
	for name, texts := range map[string][]string{
		"gzipped, with saved warm-up": {zipped.String(), fmt.Sprintf(cmdStan, 3, 4)},
		"RStan with saved warm-up":    {fmt.Sprintf(rStan, 1, 1, 2), fmt.Sprintf(rStan, 2, 3, 4)},
		"CmdStan with saved warm-up":  {fmt.Sprintf(cmdStan, 1, 2), fmt.Sprintf(cmdStan, 3, 4)},
		"shuffled rows":               {"Chain;Draw;a[2,1]\r\n1;1;4\r\n0;0;1\r\n1;0;3\r\n0;1;2\r\n"},
		"JSON Lines":                  {`{"chain": 1, "a[2,1]": 1} {"chain": 2, "a[2,1]": 3} {"chain": 1, "a[2,1]": 2} {"chain": 2, "a[2,1]": 4}`},
		"a column of text":            {"chain,model,a.2.1\n1,m,1\n1,m,2\n2,m,3\n2,m,4\n"},
		"a file for each chain":       {"a.2.1\n1\n2\n", "a.2.1\n3\n4\n5\n"},
	} {
		s := must(OpenFiles(t.Context(), writeFiles(t, texts...)...))
		got := s.ByChain(must(s.Named(t.Context(), "a[2,1]")))
		if !cmp.Equal(got, [][]float64{{1, 2}, {3, 4}}) || s.Chains[1].ID != 2 || len(s.Where(func(c Column) bool { return c.Role == Parameter })) != 1 {
			t.Errorf("%s: draws %v of %v in %v", name, got, s.Columns, s.Chains)
		}
	}
	for want, texts := range map[string][]string{
		"holds no draws":       {"chain,x\n"},
		"has other columns":    {"x\n1\n", "y\n1\n"},
		"repeats an iteration": {"run,draw,x\n1,1,5\n2,1,6\n"},
		"whole numbers":        {"chain,x\n1.5,1\n"},
	} {
		if _, err := OpenFiles(t.Context(), writeFiles(t, texts...)...); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAColumnOfListsIsAVector(t *testing.T) {
	s := must(OpenFiles(t.Context(), writeFiles(t, `[{"b": [1, 2]}, {"b": [3, 4]}]`)...))
	if got := must(s.Named(t.Context(), "b[2]")); !slices.Equal(got, []float64{2, 4}) {
		t.Errorf("b[2] is %v", got)
	}
}
