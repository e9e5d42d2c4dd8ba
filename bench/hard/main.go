// Hard runs bayesq at its default settings on posteriors that have several modes or funnels, and
// compares with the exact answers in bench/hard/cases. Run it from the root of the project:
//
//	go run ./bench/hard -bayesq ./bayesq
//	go run ./bench/hard -bayesq ./bayesq -seeds 8 -only 'roots|shells' -- --sampler tempered
//
// Flags after -- go to `mcmc sample`.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"time"

	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/target"
)

// The targets.
const (
	leastRight = 0.9
	mostWrong  = 0.02
	mostTime   = time.Minute
)

func main() {
	log.SetFlags(0)
	binary := flag.String("bayesq", "bayesq", "the bayesq binary")
	folder := flag.String("cases", "bench/hard/cases", "a folder of cases, each with model.stan, data.json and exact.json")
	only := flag.String("only", "", "a regular expression that chooses cases")
	seeds := flag.Int("seeds", 2, "how many seeds to run")
	first := flag.Int("first", 1, "the first seed")
	evidence := flag.Bool("evidence", true, "check `mcmc evidence` too")
	keep := flag.String("keep", "", "a folder in which to keep the runs")
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	cases, err := readCases(*folder, chosen)
	if err != nil {
		log.Fatal(err)
	}
	r := runner{binary: ours.Binary(*binary), flags: flag.Args(), evidence: *evidence, keep: *keep}
	var all tally
	for _, c := range cases {
		for seed := *first; seed < *first+*seeds; seed++ {
			o := r.run(c, seed)
			fmt.Printf("%-20s %2d  %s\n", c.name, seed, o)
			all.add(o)
		}
	}
	if all.judge(*evidence).Missed {
		os.Exit(1)
	}
}

// A tally counts outcomes.
type tally struct {
	runs                int
	verdicts            map[verdict]int
	longest, longestCPU time.Duration
	evidences, missed   int
	worstEvidence       float64
}

func (t *tally) add(o outcome) {
	if t.verdicts == nil {
		t.verdicts = map[verdict]int{}
	}
	t.runs++
	t.verdicts[o.verdict]++
	t.longest, t.longestCPU = max(t.longest, o.Wall), max(t.longestCPU, o.CPU)
	if o.evidence == nil {
		return
	}
	t.evidences++
	t.worstEvidence = max(t.worstEvidence, math.Abs(o.evidence.off))
	if !o.evidence.met {
		t.missed++
	}
}

func (t *tally) judge(evidence bool) (sheet target.Sheet) {
	fmt.Printf("\n%d runs: %d right, %d exit 0 and wrong, %d exit 3, %d failed\n",
		t.runs, t.verdicts[right], t.verdicts[wrong], t.verdicts[unconverged], t.verdicts[failed])
	sheet.AtLeast("share that exit 0 and are right", float64(t.verdicts[right])/float64(t.runs), leastRight)
	sheet.AtMost("share that exit 0 and are wrong", float64(t.verdicts[wrong])/float64(t.runs), mostWrong)
	sheet.Judge(t.longest < mostTime, "longest run: %.1f s (most CPU: %.1f s), under %.0f", t.longest.Seconds(), t.longestCPU.Seconds(), mostTime.Seconds())
	if evidence {
		sheet.Judge(t.missed == 0 && t.evidences > 0, "log evidence: %d of %d within %g and %d standard errors, or rightly refused; the worst is off by %.3f",
			t.evidences-t.missed, t.evidences, evidenceTolerance, mostErrors, t.worstEvidence)
	}
	return sheet
}
