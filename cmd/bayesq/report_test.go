package main

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// markup is a user's text that would do harm if a page took it for HTML.
const markup = `<script>alert("x'")</script>`

// A reportDesk is a folder in which a test writes inputs and runs jobs.
type reportDesk struct {
	t   *testing.T
	dir string
}

// report runs a job file, which must exit with code, and returns its report.
func (d reportDesk) report(name string, code int, job string) string {
	d.t.Helper()
	out := filepath.Join(d.dir, name)
	if r := clitest.Run(d.t, "run", writeFile(d.t, d.dir, name+".yaml", job), "-o", out); r.Code != code || strings.Contains(r.Stderr, "could not write") {
		d.t.Fatalf("%s: exit %d, want %d\n%s", name, r.Code, code, r.Stderr)
	}
	return readFile(d.t, out, "report.html")
}

// findings are what testdata/report/inspect.js saw in one page.
type findings struct {
	Text              string
	Figures, Problems []string
}

func (d reportDesk) inspect(browser string, pages map[string]string) (seen map[string]findings) {
	d.t.Helper()
	reports, _ := json.Marshal(pages) // which escapes every <
	harness := writeFile(d.t, d.dir, "harness.html", fmt.Sprintf(`<!DOCTYPE html><meta charset="utf-8"><body><script>const reports = %s;</script><script>%s</script>`, reports, readFile(d.t, "testdata/report/inspect.js")))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(d.dir, "profile"),
		"--enable-logging=stderr", "--virtual-time-budget=60000", "--dump-dom", harness,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Minute)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, browser, args...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	for _, message := range regexp.MustCompile(`.*:CONSOLE.*`).FindAllString(log.String(), -1) {
		d.t.Errorf("on the console: %s", message)
	}
	output := regexp.MustCompile(`(?s)<body><output>(.*)</output></body>`).FindSubmatch(dom)
	if err != nil || output == nil {
		d.t.Fatalf("the browser gave no findings (error %v):\n%s", err, log.String())
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(output[1]))), &seen); err != nil {
		d.t.Fatal(err)
	}
	return seen
}

// everyReport makes a page of each kind, with markup wherever a user's text can appear.
func (d reportDesk) everyReport() map[string]string {
	cell := `"` + strings.ReplaceAll(markup, `"`, `""`) + `"`
	writeFile(d.t, d.dir, "t.csv", "g,y\n"+strings.Repeat(cell+",1\nb,0\nb,1\n", 5))
	writeFile(d.t, d.dir, "m.stan", `data { int N, J; array[N] int<lower=1, upper=J> g; vector[N] y; } // `+markup+`
		parameters { vector[J] a; real<lower=0> s; int<lower=1, upper=3> k; }
		model { a ~ normal(0, s); s ~ exponential(1); y ~ normal(a[g], 1); k ~ poisson(1); }
		generated quantities { array[N] real y_rep = normal_rng(a[g], 1); }`)
	writeFile(d.t, d.dir, "bad.stan", `parameters { real x; } model { x ~ normal(0, 1); if (x < 1e9) reject("<script>alert(1)</script>"); }`)
	writeFile(d.t, d.dir, "words.txt", strings.Repeat("我 喜欢 "+markup+"\nwe like tea\n", 3)+"we like "+markup+" too\n")
	writeFile(d.t, d.dir, "f.awk", `BEGIN { print ARGV[2]; if (ARGV[1] > 0.7) exit 1; print (ARGV[1] - 0.3) ^ 2 }`)
	choices, _ := json.Marshal([]string{markup, "plain"})
	conjugate := filepath.Join(d.dir, "conjugate.html")
	clitest.OK(d.t, "bayes", "conjugate", "beta-binomial", "--data", filepath.Join(d.dir, "t.csv"), "--column", "y", "--by", "g", "--report", conjugate)
	return map[string]string{
		"mcmc":        d.report("mcmc", 3, "{kind: mcmc, model: m.stan, data: t.csv, draws: 60, step_size: 0.9, seed: 1}"),
		"failed":      d.report("failed", 1, "{kind: mcmc, model: bad.stan, seed: 1}"),
		"ngram":       d.report("ngram", 0, "{kind: ngram, corpus: words.txt, dev: words.txt}"),
		"naive-bayes": d.report("naive-bayes", 0, "{kind: naive-bayes, data: t.csv, label: g}"),
		"conjugate":   readFile(d.t, conjugate),
		"bo": d.report("bo", 0, `{kind: bo, command: [awk, -f, f.awk, --, "{x}", "{c}"], trials: 12, seed: 1, initial: [{x: 0.9, c: `+string(choices[1:strings.LastIndex(string(choices), ",")])+`}],
  params: {x: {type: float, low: 1e-3, high: 1, log: true}, c: {type: choice, values: `+string(choices)+`}}}`),
	}
}

func TestReportsInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	d := reportDesk{t, t.TempDir()}
	seen := d.inspect(browser, d.everyReport())
	for name, want := range map[string]struct{ text, figures []string }{
		"mcmc": {
			[]string{"Not converged", "a[" + markup + "]", "divergent"},
			[]string{"Elements of a", "Trace of s", "Histogram of s", "Ranks of s", "Autocorrelation of s", "Probabilities of k", "Energy", "Observed and simulated y", "Timeline"},
		},
		"failed":      {[]string{"The run failed.", "<script>alert(1)</script>"}, []string{"Timeline"}},
		"ngram":       {[]string{"喜欢 " + markup, "Sample sentences", "OOV rate"}, []string{"N-grams by order", "Rank and frequency", "Discounts", "Perplexity by order", "Timeline"}},
		"naive-bayes": {[]string{"Learned 2 classes"}, []string{markup, "b", "Timeline"}},
		"conjugate":   {[]string{"p in " + markup}, []string{"Belief about p in b", "Interval of p in b", "p by group"}},
		"bo":          {[]string{"Best settings", "Trial 1: x=0.9", "\n" + markup}, []string{"Best so far", "Importance", "Parallel coordinates", "Value by x", "Value by c", "Timeline"}},
	} {
		t.Run(name, func(t *testing.T) {
			page := seen[name]
			wantPrinted(t, page.Text, want.text...)
			for _, figure := range want.figures {
				if !slices.Contains(page.Figures, figure) {
					t.Errorf("no figure %q among %q", figure, page.Figures)
				}
			}
			for _, problem := range page.Problems {
				t.Error(problem)
			}
		})
	}
}

func TestReportsOfLargeRunsAreSmall(t *testing.T) {
	d := reportDesk{t, t.TempDir()}
	writeFile(t, d.dir, "wide.stan", "parameters { real x; } model { x ~ normal(0, 1); } generated quantities { array[10000] real a_long_name = normal_rng(rep_vector(x, 10000), 1e-3); }")
	history, rng := "a,b,c,value\n", rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		a, b, c := rng.Float64(), rng.Float64(), rng.Float64()
		history += fmt.Sprintf("%v,%v,%v,%v\n", a, b, c, a*a+b)
	}
	writeFile(t, d.dir, "history.csv", history)
	for last, page := range map[string]string{
		"<td>a_long_name[10000]<": d.report("wide", 3, "{kind: mcmc, model: wide.stan, chains: 2, draws: 20, seed: 1}"),
		"<td>2001<": d.report("long", 0, `{kind: bo, command: [awk, "BEGIN {{ print 1 }}"], trials: 1, history: history.csv, seed: 1,
  params: {a: {type: float, low: 0, high: 1}, b: {type: float, low: 0, high: 1}, c: {type: float, low: 0, high: 1}}}`),
	} {
		if len(page) > 5e6 || !strings.Contains(page, last) {
			t.Errorf("the report has %d bytes; it should have under 5 MB, and the row %s", len(page), last)
		}
	}
}

func TestReportOfARunInProgress(t *testing.T) {
	out := filepath.Join(t.TempDir(), "run")
	job := clitest.Start(t, "run", "../../configs/eight-schools.yaml", "-o", out, "--workers", "1",
		"--set", "chains=1", "--set", "draws=1000000000", "--set", "thin=200", "--set", "checkpoint_every=100ms")
	defer job.Kill()
	clitest.Eventually(t, "a report with draws", func() bool {
		if clitest.Run(t, "report", out).Code != 0 {
			return false
		}
		page := readFile(t, out, "report.html")
		wantPrinted(t, page, "The run is not finished")
		return strings.Contains(page, "Trace of tau")
	})
}
