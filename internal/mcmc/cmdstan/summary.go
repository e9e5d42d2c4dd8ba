package cmdstan

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

const scanMemory = 256 << 20

// summarize is stansummary.
func (h Host) summarize(ctx context.Context, args []string) error {
	valued := []string{"sig_figs", "csv_filename", "percentiles", "include_param"}
	f, err := parseFlags(args, valued, []string{"help"}, map[string]string{"s": valued[0], "c": valued[1], "p": valued[2], "i": valued[3], "h": "help"})
	if err != nil {
		return err
	}
	usage := "Usage: stansummary [FLAGS] FILE.csv...\nbayesq summarises the draws. Flags: --" + strings.Join(valued, ", --")
	if f.has("help") {
		fmt.Fprintln(h.Stdout, usage)
		return nil
	} else if f.files == nil {
		return errors.New(usage)
	}
	digits, err := strconv.Atoi(cmp.Or(f.last("sig_figs"), "6"))
	if err != nil || digits < 1 || digits > 18 {
		return fmt.Errorf("--sig_figs must be from 1 to 18, got %s", f.last("sig_figs"))
	}
	set, err := draws.OpenFiles(ctx, f.files...)
	if err != nil {
		return err
	}
	defer set.Close()
	table, err := summaryTable(ctx, set, f)
	if err != nil {
		return err
	}
	shown := digits
	if !f.has("sig_figs") {
		shown = 2
	}
	footer := fmt.Sprintf("%s %d chains of %d draws.", credit(), len(set.Chains), set.Chains[0].Len)
	if set.Approximation != nil {
		footer += " " + set.Approximation.Headline(set.Len())
	}
	aligned := tabwriter.NewWriter(h.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, cells := range table.cells(func(x float64) string { return brief(x, shown) }) {
		fmt.Fprintln(aligned, strings.Join(cells, "\t")+"\t")
	}
	fmt.Fprintln(aligned, "\n"+footer)
	if err := aligned.Flush(); err != nil || !f.has("csv_filename") {
		return err
	}
	export := run.Export{Reads: f.files, Recognize: signedByEither("name,Mean,MCSE")}
	return export.Write(ctx, f.last("csv_filename"), func(w io.Writer) error {
		err := csv.NewWriter(w).WriteAll(table.cells(func(x float64) string { return strconv.FormatFloat(x, 'g', digits, 64) }))
		fmt.Fprintln(w, "# "+footer)
		return err
	})
}

// brief gives a number to so many digits, and the whole of its integer part if that is short.
func brief(x float64, digits int) string {
	if size := math.Abs(x); size >= 1 && size < 1e7 {
		return strconv.FormatFloat(x, 'f', max(0, digits-1-int(math.Log10(size))), 64)
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

type summary struct {
	header, names []string
	numbers       [][]float64
}

func (s summary) cells(format func(float64) string) [][]string {
	rows := [][]string{s.header}
	for i, name := range s.names {
		row := []string{name}
		for _, x := range s.numbers[i] {
			row = append(row, strings.ToLower(strings.TrimPrefix(format(x), "+")))
		}
		rows = append(rows, row)
	}
	return rows
}

func summaryTable(ctx context.Context, set *draws.Set, f flags) (s summary, err error) {
	percentiles := f.list("percentiles")
	if percentiles == nil {
		percentiles = []string{"5", "50", "95"}
	}
	s.header = []string{"name", "Mean", "MCSE", "StdDev", "MAD"}
	probabilities := []float64{0.5}
	for _, text := range percentiles {
		p, err := strconv.ParseFloat(text, 64)
		if err != nil || !(0 <= p && p <= 100) {
			return s, fmt.Errorf("--percentiles must be numbers from 0 to 100, got %q", text)
		}
		s.header, probabilities = append(s.header, text+"%"), append(probabilities, p/100)
	}
	s.header = append(s.header, "ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat")
	columns, err := summaryColumns(set, f.values["include_param"])
	if err != nil {
		return s, err
	}
	seconds := samplingSeconds(f.files)
	var summarizer mcmc.Summarizer
	err = set.Scan(ctx, columns, scanMemory, func(block []int, values [][]float64) error {
		for j, column := range block {
			m := summarizer.Summarize(set.ByChain(values[j]), probabilities...)
			if set.Approximation != nil {
				m.MCSE, m.ESSBulk, m.ESSTail, m.RHat = math.NaN(), math.NaN(), math.NaN(), math.NaN()
			}
			s.names = append(s.names, set.Columns[column].Name)
			s.numbers = append(s.numbers, slices.Concat(
				[]float64{m.Mean, m.MCSE, m.SD, deviation(values[j], m.Quantiles[0])}, m.Quantiles[1:], []float64{m.ESSBulk, m.ESSTail, m.ESSBulk / seconds, m.RHat}))
		}
		return nil
	})
	return s, err
}

// summaryColumns returns those of the named variables, or all, with the last index fastest as CmdStan has them.
func summaryColumns(set *draws.Set, names []string) (columns []int, err error) {
	for _, name := range names {
		found, err := set.Find(name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, found...)
	}
	if names == nil {
		columns = set.Where(func(draws.Column) bool { return true })
	}
	first, indexes := map[string]int{}, map[int][]int{}
	for _, i := range slices.Backward(columns) {
		c := set.Columns[i]
		first[c.Variable()] = i
		for _, digits := range strings.FieldsFunc(c.Name[len(c.Variable()):], func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits) // it has nothing else
			indexes[i] = append(indexes[i], n)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int {
		return cmp.Or(cmp.Compare(first[set.Columns[a].Variable()], first[set.Columns[b].Variable()]), slices.Compare(indexes[a], indexes[b]))
	})
	return columns, nil
}

// deviation returns the median absolute deviation, scaled to match the sd of a normal density. It overwrites the values.
func deviation(values []float64, median float64) float64 {
	for i, x := range values {
		values[i] = math.Abs(x - median)
	}
	slices.Sort(values)
	return 1.4826 * mcmc.Quantile(values, 0.5)
}

// samplingSeconds adds up the times at the ends of the files. It is NaN if one does not say.
func samplingSeconds(paths []string) (total float64) {
	const tail = 512
	stated := regexp.MustCompile(`([\d.e+-]+) seconds \(Sampling\)`)
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return math.NaN()
		}
		_, _ = file.Seek(-tail, io.SeekEnd) // a shorter file is read whole
		end, _ := io.ReadAll(file)
		_ = file.Close() // nothing was written
		match := stated.FindSubmatch(end)
		if match == nil {
			return math.NaN()
		}
		seconds, _ := strconv.ParseFloat(string(match[1]), 64)
		total += seconds
	}
	return total
}
