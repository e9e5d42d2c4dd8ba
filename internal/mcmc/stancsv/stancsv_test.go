package stancsv

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, line string) *Config {
	t.Helper()
	c, err := Parse(strings.Fields(line)...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestArgumentsBelongToTheInnermostOpenGroup(t *testing.T) {
	c := mustParse(t, "id=3 data file=d.json output file=o.csv method=sample algorithm=hmc engine=nuts max_depth=12 stepsize=.5 adapt engaged=0 num_chains=2")
	if c.Text("data.file") != "d.json" || c.Text("output.file") != "o.csv" || c.Int("max_depth") != 12 || c.Float("stepsize") != 0.5 ||
		c.Bool("engaged") || c.Int("num_chains") != 2 || c.Given("thin") || c.Int("thin") != 1 || c.Text("jacobian") != "" {
		t.Error("an argument is misread")
	}
	described, err := c.JSON("m")
	var tree struct {
		Method struct {
			Sample struct {
				Chains int `json:"num_chains"`
			}
		}
	}
	if err != nil || json.Unmarshal(described, &tree) != nil || tree.Method.Sample.Chains != 2 {
		t.Errorf("%v: %s", err, described)
	}
}

func TestMistakesAndWhatIsUnsupportedAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"data file=x":                          "A method must be specified!",
		"sample delta=0.9":                     "delta=0.9 is either mistyped or misplaced.",
		"sample optimize":                      "optimize is either mistyped or misplaced.",
		"sample thin=0":                        `0 is not a valid value for "thin"`,
		"sample algorithm=hmc engine=static":   "cannot honour engine=static",
		"sample adapt window=25 t0=3":          "cannot honour t0=3",
		"variational adapt engaged=1 iter=100": "Use pathfinder",
	} {
		c, err := Parse(strings.Fields(line)...)
		if err == nil {
			err = c.Unsupported()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "window") {
			t.Errorf("%s gives %v, want %s", line, err, want)
		}
	}
}

func TestAFileIsLaidOutAsCmdStansAre(t *testing.T) {
	c, err := Parse("sample", "data", "file=two\nlines", "output", "sig_figs=3")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	w := NewWriter(&out, "m", c)
	w.Header([]string{"lp__", "S[2,1]", "u[1].2"})
	w.Adaptation(Adapted{StepSize: 0.12345, Metric: "dense_e", Inverse: [][]float64{{1, 0.5}, {0.5, 2}}})
	w.Row([]float64{-1.23456, 123456, math.Inf(1)})
	Elapsed(w, "# ", time.Second, 2*time.Second)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		Signature, "# method = sample\n#   sample\n#     num_samples = 1000 (Default)\n", "#         metric = diag_e (Default)\n#         metric_file =  (Default)\n",
		"#   file = two lines\n",
		"lp__,S.2.1,u.1:2\n# Adaptation terminated\n# Step size = 0.123\n# Elements of inverse mass matrix:\n# 1, 0.5\n# 0.5, 2\n-1.23,123456,inf\n" +
			"# \n#  Elapsed Time: 1.000 seconds (Warm-up)\n#                2.000 seconds (Sampling)\n#                3.000 seconds (Total)\n# \n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
