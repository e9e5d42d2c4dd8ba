package stan_test

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

// What is charged to what does not depend on the clock.
func TestProfileFindsLinesAndBlocks(t *testing.T) {
	const source = `functions { real robust(vector r) {
		return -sum(lgamma(2 + square(r))); } }
	transformed data { vector[3000] x = linspaced_vector(3000, -1, 1); }
	parameters { real a, b; }
	model {
		profile("all") {
			for (n in 1:3000) profile("rows")
				{ x[n] ~ student_t(4, a, 1); }
			target += robust(x - b);
			profile("squares") { x ~ normal(a + b * square(x), exp(a)); }
		}
		profile("constant") { target += sum(x); }
		real v = b;
		while (v > 0.1) v *= 0.9;
		target += v;
	}`
	program, err := stan.Compile("m.stan", []byte(source), stan.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	model, err := program.Load([]byte("{}"), stan.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	profile, err := model.NewInstance().Profile([][]float64{{0.3, 2}})
	if err != nil {
		t.Fatal(err)
	}
	lines, blocks, sum := map[int]stan.ProfileEntry{}, map[string]stan.ProfileEntry{}, 0.0
	var numbers []int
	for _, e := range profile.Lines {
		lines[e.Line], numbers, sum = e, append(numbers, e.Line), sum+e.Share
	}
	for _, e := range profile.Blocks {
		blocks[e.Text] = e
	}
	slices.Sort(numbers)
	if !slices.Equal(numbers, []int{2, 8, 9, 10, 14}) || len(blocks) != 3 || !slices.Equal(profile.Untimed, []string{"constant"}) {
		t.Fatalf("got %+v", profile)
	}
	for what, pair := range map[string][2]float64{
		"the sum of the lines":        {sum, 1},
		"a call and its function":     {lines[9].Total, lines[9].Share + lines[2].Share},
		"a block as a loop's body":    {blocks["rows"].Share, lines[8].Share},
		"a block of summed squares":   {blocks["squares"].Share, lines[10].Share},
		"a block without inner ones":  {blocks["all"].Share, lines[9].Total},
		"a block with its inner ones": {blocks["all"].Total, 1 - lines[14].Share},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("%s: got a share of %v, want %v", what, pair[0], pair[1])
		}
	}
}
