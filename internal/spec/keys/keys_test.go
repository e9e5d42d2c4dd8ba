package keys

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type param struct {
	Low float64 `key:"low,required" help:"The bound."`
	Log bool    `key:"log"`
}

type ordered []struct {
	Name  string
	Value param
}

func (ordered) IsOrderedMap() {}

type spec struct {
	Model   string              `key:"model,path,required" help:"A program."`
	Draws   int                 `key:"draws,grows" default:"1000" min:"1" help:"How many."`
	Accept  float64             `key:"accept" default:"0.8" above:"0" below:"1"`
	Sampler string              `key:"sampler" default:"nuts" enum:"nuts,hmc"`
	Every   time.Duration       `key:"every,changes" default:"30s"`
	Pattern string              `key:"pattern"`
	Prune   []int               `key:"prune"`
	Names   []string            `key:"names,commas"`
	Target  *float64            `key:"target"`
	Columns map[string][]string `key:"columns"`
	Params  ordered             `key:"params"`
}

func (*spec) Kind() string { return "test" }

// decode reads a job file in the folder jobs, under settings of the form KEY=VALUE.
func decode(text string, settings ...string) (*spec, *Document, error) {
	d, err := Parse("job.yaml", []byte(text))
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err == nil {
			err = d.Set(key, value, "--"+key)
		}
	}
	var s spec
	if err == nil {
		d.Take("kind")
		err = d.Decode(&s, "jobs")
	}
	return &s, d, err
}

func TestDecodeAndEncodeAgain(t *testing.T) {
	got, d, err := decode("model: stan\\m.stan\r\ndraws: 2e3\r\nsampler: HMC\r\nevery: 90\r\ntarget: 0\r\ncolumns: {y: a, X: [b, '1']}\r\n"+
		"params:\r\n  z: &base {low: 0, log: yes}\r\n  a: {<<: *base, low: 1e-5}\r\n",
		"prune=0,1", "names=Sigma[1,2],mu", "pattern=loss: {(\\S+)} # x", "params.z.log=false", `params.n\.b={low: 2}`)
	if err != nil {
		t.Fatal(err)
	}
	want := &spec{
		Model: filepath.Join("jobs", "stan", "m.stan"), Draws: 2000, Accept: 0.8, Sampler: "hmc", Every: 90 * time.Second,
		Pattern: `loss: {(\S+)} # x`, Prune: []int{0, 1}, Names: []string{"Sigma[1,2]", "mu"}, Target: new(0.0),
		Columns: map[string][]string{"y": {"a"}, "X": {"b", "1"}},
		Params:  ordered{{"z", param{0, false}}, {"a", param{1e-5, true}}, {"n.b", param{2, false}}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	if !d.Given("draws") || d.Given("accept") {
		t.Error("Given does not tell a value from a default")
	}
	text, err := d.Encode("test", got, "jobs")
	if err != nil {
		t.Fatal(err)
	}
	if again, _, err := decode(string(text)); err != nil || !cmp.Equal(want, again) {
		t.Errorf("%s\nreads back with %v as\n%s", text, err, cmp.Diff(want, again))
	}
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x, x, x]\n"
	for i, name := range "bcdefgh" {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string("abcdefg"[i])+", ", 12) + "]\n"
	}
	for _, c := range []struct{ text, setting, want string }{
		{"model: m\ndrasw: 1", "", `job.yaml:2:1: unknown key "drasw" (did you mean "draws"?)`},
		{"model: m\ndraws: 1.5", "", `job.yaml:2:8: draws must be a whole number, got "1.5"`},
		{"model: m\ndraws: 1e30", "", `draws must be a whole number`},
		{"model: m\naccept: 1", "", "job.yaml:2:9: accept must be above 0 and below 1, got 1"},
		{"model: m\naccept: .nan", "", "accept must be a number"},
		{"model: m\nsampler: nut", "", `one of nuts, hmc, got "nut" (did you mean "nuts"?)`},
		{"model: m\nmodel: n", "", "job.yaml:2:1: model is given twice, first on line 1"},
		{"model: m\nnames: [{lr}]", "", "put text that has braces or a colon in quotes"},
		{"model: m\nparams:\n  x: {log: true}", "", "job.yaml:3:6: the key params.x.low is missing. The bound."},
		{"draws: 5", "", "job.yaml: the key model is missing"},
		{"model: m", "draws=0", "--draws: draws must be at least 1, got 0"},
		{"model: m", "model.x=0", "is not a map"},
		{"model: m\n  draws: [", "", "job.yaml:2:8: not valid YAML"},
		{"model: m\n---\nmodel: n", "", "a second document"},
		{"# nothing", "", "is empty"},
		{"- model", "", "a map of keys"},
		{bomb, "", "passes that"},
		{"a: &a [*a]", "", "passes that"},
	} {
		if _, _, err := decode(c.text, strings.Fields(c.setting)...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, want %s", c.text, err, c.want)
		}
	}
}

func TestWhatMayChangeOnResuming(t *testing.T) {
	before, _, _ := decode("model: m")
	for setting, want := range map[string]string{
		"model=moved": "", "draws=2000": "allowed", "every=1s": "allowed",
		"draws=10": "refused", "accept=0.9": "refused", "target=0": "refused", "params.x.low=0": "refused", "names=a": "refused",
	} {
		after, _, _ := decode("model: m", setting)
		got := ""
		for _, change := range Compare(before, after) {
			got += map[bool]string{true: "allowed", false: "refused"}[change.Allowed]
		}
		if got != want {
			t.Errorf("%s is %q, want %q", setting, got, want)
		}
	}
}

func TestSchema(t *testing.T) {
	kind := SchemaOf([]*spec{{}}).AllOf[0].Then
	for name, want := range map[string]string{
		"draws":   `{"description":"How many.","type":["integer"],"default":1000,"minimum":1}`,
		"accept":  `{"type":["number"],"default":0.8,"exclusiveMinimum":0,"exclusiveMaximum":1}`,
		"sampler": `{"enum":["nuts","hmc"],"default":"nuts"}`,
		"prune":   `{"anyOf":[{"type":["array"],"items":{"type":["integer"]}},{"type":["integer"]}]}`,
	} {
		if got, _ := json.Marshal(kind.Properties[name]); string(got) != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if kind.Additional != false || !cmp.Equal(kind.Required, []string{"model"}) {
		t.Errorf("unknown keys are %v, and %v is required", kind.Additional, kind.Required)
	}
}
