package draws

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// cmdStanSettings is what the comments above the header of CmdStan's or RStan's CSV file say. For other files it is zero.
type cmdStanSettings struct {
	id, maxDepth, warmupRows int
	method                   string
	paretoK                  float64
}

func readCmdStanSettings(preamble []string) cmdStanSettings {
	settings := map[string]string{}
	for _, line := range preamble {
		if key, value, ok := strings.Cut(line, "="); ok {
			settings[strings.Trim(key, "# ")], _, _ = strings.Cut(strings.TrimSpace(value), " ")
		}
	}
	// number takes CmdStan's key and RStan's.
	number := func(key, other string) int {
		n, _ := strconv.Atoi(cmp.Or(settings[key], settings[other]))
		return max(n, 0)
	}
	s := cmdStanSettings{id: number("id", "chain_id"), maxDepth: number("max_depth", "max_treedepth"), method: settings["method"], paretoK: math.NaN()}
	if k, err := strconv.ParseFloat(settings["pareto_k"], 64); err == nil {
		s.paretoK = k
	}
	if saved, _ := strconv.ParseBool(settings["save_warmup"]); saved && settings["algorithm"] != "fixed_param" {
		s.warmupRows = Thinned(number("num_warmup", "warmup"), max(number("thin", "thin"), 1))
	}
	return s
}

// Thinned returns how many of n iterations are stored: the first, and one in thin after it.
func Thinned(n, thin int) int { return (n + thin - 1) / thin }

// bracketed turns CmdStan's Sigma.2.1 into Sigma[2,1], and u.1:2 into u[1].2. It leaves other names alone.
func bracketed(name string) string {
	if !cmdStanName().MatchString(name) {
		return name
	}
	members := strings.Split(name, ":")
	for i, member := range members {
		if head, indexes, ok := strings.Cut(member, "."); ok {
			members[i] = head + "[" + strings.ReplaceAll(indexes, ".", ",") + "]"
		}
	}
	return strings.Join(members, ".")
}

var cmdStanName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+([.:]\d+)+$`) })

// dotted turns our names into CmdStan's, in which a colon marks the member of a tuple.
var dotted = strings.NewReplacer("[", ".", ",", ".", "]", "", ".", ":")

// cmdStanPreamble has the settings that CmdStan's readers require, laid out as they expect.
const cmdStanPreamble = `# stan_version_major = 2
# stan_version_minor = 39
# stan_version_patch = 0
# model = bayesq_model
# method = sample
#   sample
#     num_samples = %d
#     num_warmup = %d
#     save_warmup = false
#     thin = %d
#     adapt
#       engaged = true
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = %d
#         metric = diag_e
#         stepsize = 1
#     num_chains = 1
# id = %d
# init = 2
# random
#   seed = %d
# num_threads = 1
# written_by = bayesq %s
# bayesq_sampler = %s
`

const cmdStanTimes = `# 
#  Elapsed Time: %.3f seconds (Warm-up)
#                %.3f seconds (Sampling)
#                %.3f seconds (Total)
# 
`

// WriteCmdStan writes r.Chains[i] as a CmdStan CSV file, with every digit of each value.
func (r *Run) WriteCmdStan(ctx context.Context, out io.Writer, i int) error {
	chain, columns := r.Chains[i], r.Where(func(c Column) bool { return !c.Hidden })
	values, err := r.Only(i).Read(ctx, columns...)
	if err != nil {
		return err
	}
	var first sampling.Segment
	var sampling time.Duration
	if r.Histories != nil {
		for _, segment := range slices.Backward(r.Histories[chain.ID-1].Segments()) {
			first, sampling = segment, sampling+segment.SamplingTime
		}
	}
	w, spec := bufio.NewWriter(out), r.Spec
	fmt.Fprintf(w, cmdStanPreamble, chain.Len*spec.Thin, first.WarmupIterations, spec.Thin, spec.MaxDepth, chain.ID, spec.Seed, version.Release(), spec.Sampler)
	var names []string
	for _, c := range columns {
		names = append(names, dotted.Replace(r.Columns[c].Name))
	}
	fmt.Fprintln(w, strings.Join(names, ","))
	var variances []float64
	for _, v := range first.Variances {
		variances = append(variances, float64(v))
	}
	if at := slices.Index(names, StepSize); at >= 0 {
		fmt.Fprintf(w, "# Adaptation terminated\n# Step size = %v\n# Diagonal elements of inverse mass matrix:\n# %s\n", values[at][0], appendNumbers(nil, variances, ", "))
	}
	var line []byte
	row := make([]float64, len(values))
	for draw := range chain.Len {
		for j, column := range values {
			row[j] = column[draw]
		}
		line = append(appendNumbers(line[:0], row, ","), '\n')
		_, _ = w.Write(line) // Flush reports the error
	}
	fmt.Fprintf(w, cmdStanTimes, first.WarmupTime.Seconds(), sampling.Seconds(), (first.WarmupTime + sampling).Seconds())
	return w.Flush()
}

func appendNumbers(text []byte, values []float64, separator string) []byte {
	for i, v := range values {
		if i > 0 {
			text = append(text, separator...)
		}
		if v == float64(int32(v)) {
			text = strconv.AppendInt(text, int64(v), 10)
		} else if v-v != 0 {
			text = append(text, strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+"))...)
		} else {
			text = strconv.AppendFloat(text, v, 'g', -1, 64)
		}
	}
	return text
}
