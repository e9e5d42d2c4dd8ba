package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const conjugate = "data { int N; vector[N] y; } parameters { real mu; } model { mu ~ normal(0, 2); y ~ normal(mu, 1); }"

// conjugateTable returns so many groups, and the mean and standard deviation of each one's posterior.
func conjugateTable(n int) (csv string, means, sds []float64) {
	var text strings.Builder
	text.WriteString("group,y\n")
	random := rand.New(rand.NewPCG(1, 1))
	for group := range n {
		mu, rows, sum := 2*random.NormFloat64(), 5+group%11, 0.0
		for range rows {
			y := mu + random.NormFloat64()
			sum += y
			fmt.Fprintf(&text, "%d,%v\n", group, y)
		}
		precision := float64(rows) + 0.25
		means, sds = append(means, sum/precision), append(sds, 1/math.Sqrt(precision))
	}
	return text.String(), means, sds
}

// tally is the result of a job with groups.
type tally struct {
	Fits, Failed int
	FellShort    int `json:"fell_short"`
}

func (b *bench) conjugateGroups() error {
	const memory, commands = 256 << 20, 40
	few, err := b.fitConjugate(*groups, memory)
	if err != nil {
		return err
	}
	many, err := b.fitConjugate(10**groups, memory)
	if err != nil {
		return err
	}
	b.TimedAtMost("CPU time of ten times the groups, in times", many.cpu.Seconds()/few.cpu.Seconds(), 11)
	b.TimedAtMost("wall time of ten times the groups, in times", many.wall.Seconds()/few.wall.Seconds(), 11)
	b.AtMost("peak memory over --memory", max(few.peak, many.peak)/memory, 1)
	one, _, _ := conjugateTable(1)
	if err := b.write(map[string]string{"t.csv": one}); err != nil {
		return err
	}
	var each cost
	for seed := range commands {
		c, err := b.job(new(struct{}), "sample", b.path("m.stan"), "--data", b.path("t.csv"), "--seed", fmt.Sprint(seed))
		if err != nil {
			return err
		}
		each.wall, each.cpu = each.wall+c.wall/commands, each.cpu+c.cpu/commands
	}
	fmt.Printf("a command for one group: %v, and %v of CPU\n", each.wall, each.cpu)
	b.TimedAtLeast("times sooner than a command for each", float64(*groups)*each.wall.Seconds()/few.wall.Seconds(), 4)
	return nil
}

func (b *bench) fitConjugate(n, memory int) (cost, error) {
	csv, means, sds := conjugateTable(n)
	if err := b.write(map[string]string{"m.stan": conjugate, "t.csv": csv}); err != nil {
		return cost{}, err
	}
	var result tally
	c, err := b.job(&result, "sample", b.path("m.stan"), "--data", b.path("t.csv"), "--by", "group", "--seed", "1", "--memory", fmt.Sprint(memory))
	if err != nil {
		return c, err
	}
	rows, err := b.summaryOfMu()
	if err != nil {
		return c, err
	}
	var squares, worst, worstSD float64
	for i, r := range rows {
		z := (r.Mean - means[i]) / r.MCSE
		squares, worst, worstSD = squares+z*z, max(worst, math.Abs(z)), max(worstSD, math.Abs(r.SD/sds[i]-1))
	}
	files := 0
	err = filepath.WalkDir(b.path("run"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
		}
		return err
	})
	spread := math.Sqrt(squares / float64(n))
	fmt.Printf("%d groups: %v, %v of CPU, %.0f MB at the peak; %d fell short\n", n, c.wall, c.cpu, c.peak/1e6, result.FellShort)
	b.Judge(len(rows) == n && worst < 5.5 && math.Abs(spread-1) < 0.15 && worstSD < 0.12,
		"means are %.2f standard errors from their closed forms, and at most %.1f; standard deviations within %.1f%%", spread, worst, 100*worstSD)
	b.AtMost("files", float64(files), 999)
	return c, err
}

//go:embed peer.py
var peerScript string

const hierarchical = `data { int J; vector[J] y; vector<lower=0>[J] sigma; }
parameters { real mu; real<lower=0> tau; vector[J] z; }
transformed parameters { vector[J] theta = mu + tau * z; }
model { mu ~ normal(0, 5); tau ~ normal(0, 5); z ~ std_normal(); y ~ normal(theta, sigma); }
`

func (b *bench) againstCmdStanPy() error {
	var csv strings.Builder
	csv.WriteString("group,y,sigma\n")
	random := rand.New(rand.NewPCG(2, 2))
	for group := range *peers {
		mu, tau := 5*random.NormFloat64(), 5*math.Abs(random.NormFloat64())
		for range 8 {
			sigma := 9 + 9*random.Float64()
			fmt.Fprintf(&csv, "%d,%v,%v\n", group, mu+tau*random.NormFloat64()+sigma*random.NormFloat64(), sigma)
		}
	}
	if err := b.write(map[string]string{"h.stan": hierarchical, "t.csv": csv.String()}); err != nil {
		return err
	}
	var result tally
	c, err := b.job(&result, "sample", b.path("h.stan"), "--data", b.path("t.csv"), "--by", "group", "--seed", "1")
	if err != nil {
		return err
	}
	rows, err := b.summaryOfMu()
	if err != nil {
		return err
	}
	var peer struct {
		CPU, Sampling float64
		Passed        int
		Means         map[string]float64
	}
	cmd := exec.Command(*python, "-c", peerScript, b.path("h.stan"), b.path("t.csv"))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &peer)
	}
	if err != nil {
		return err
	}
	worst := 0.0
	for _, r := range rows {
		worst = max(worst, math.Abs(r.Mean-peer.Means[r.Group])/r.SD)
	}
	fmt.Printf("%d hierarchical fits: %v of CPU, and %d pass their check; cmdstanpy %.1f s, of which %.1f s to sample, and %d pass\n",
		*peers, c.cpu, result.Fits-result.FellShort-result.Failed, peer.CPU, peer.Sampling, peer.Passed)
	b.AtMost("largest difference between the means of mu, in standard deviations", worst, 0.15)
	b.TimedAtLeast("times less CPU time than cmdstanpy", peer.CPU/c.cpu.Seconds(), 5)
	return nil
}
