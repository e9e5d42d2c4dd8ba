package exact

import (
	"math"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *table.Table { return must(table.Parse("t", []byte(text))) }

func checkNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func analyze(o *Observations, prior ...float64) []Analysis {
	return must(o.Analyze(Question{Prior: must(o.Prior(prior, nil)), Predict: 1}))
}

func TestPosteriorsOfColumnsAndTotals(t *testing.T) {
	data := parse("n,size,y,colour,ok,never,code\n1,4,1.5,red,Yes,no,1.0\n0,2,2.5,blue,No,no,2.0\nNA,3,NaN,nan,,,\n5,6,5,red,yes,no,1\n")
	for _, c := range []struct {
		family  Family
		columns Columns
		prior   []float64
		totals  *Observations
		want    string
	}{
		{Binomial, Columns{Value: "ok"}, nil, must(FromCounts(Binomial, []float64{2}, []float64{3}, "")), "Beta(3, 2)"},
		{Binomial, Columns{Value: "never"}, nil, nil, "Beta(1, 4)"},
		{Binomial, Columns{Value: "colour", Success: "blue"}, nil, nil, "Beta(2, 3)"},
		{Binomial, Columns{Value: "code", Success: "1"}, nil, nil, "Beta(3, 2)"},
		{Binomial, Columns{Value: "n", Size: "size"}, []float64{2, 3}, nil, "Beta(8, 9)"},
		{Poisson, Columns{Value: "n", Size: "y"}, []float64{2, 1}, must(FromCounts(Poisson, []float64{6}, []float64{9}, "")), "Gamma(8, 10)"},
		// The scale is 2 + 6.5/2 + (1·3/4)·3²/2.
		{Normal, Columns{Value: "y"}, []float64{0, 1, 2, 2}, must(FromMoments([]float64{3}, []float64{3}, []float64{math.Sqrt(3.25)})), "NormalInverseGamma(2.25, 4, 3.5, 8.625)"},
		{Multinomial, Columns{Value: "colour"}, []float64{0.5}, must(FromCategories([]string{"blue", "red"}, [][]float64{{1, 2}})), "Dirichlet(1.5, 2.5)"},
	} {
		o := must(Observe(data, c.family, c.columns))
		if o.Skipped != 1 {
			t.Errorf("%+v: %d rows were skipped, want 1", c.columns, o.Skipped)
		}
		for _, o := range []*Observations{o, c.totals} {
			if o == nil {
				continue
			}
			if got := analyze(o, c.prior...)[0].Posterior.Belief.String(); got != c.want {
				t.Errorf("%+v: got %s, want %s", c.columns, got, c.want)
			}
		}
	}
}

func TestAGroupIsOneHoweverItIsSpelled(t *testing.T) {
	o := must(Observe(parse("arm,won\nCafé,true\nBar,false\nCafe\u0301,\n"), Binomial, Columns{Value: "won", By: "arm"}))
	contrasts := Contrasts(analyze(o))
	if len(contrasts) != 1 {
		t.Fatalf("got %v, want two groups compared", contrasts)
	}
	checkNear(t, "P(Beta(2, 1) > Beta(1, 2))", float64(contrasts[0].Probability), 5.0/6)
}

func TestNAIsAValueWhereTheFormatHasNulls(t *testing.T) {
	c := must(Tabulate(parse(`[{"land": "NA"}, {"land": "DE"}, {"land": null}, {"land": NaN}, {"land": "NA"}]`), Query{Of: "land=NA"}))
	if answer := must(c.Answer()); answer.Skipped != 2 || answer.Probabilities[0].Marginal != 2.0/3 {
		t.Errorf("got %+v", answer)
	}
}

// The counts are those of Charig and others (1986), for kidney stones.
const stones = `treatment,stone,success,patients
open,small,yes,81
open,small,no,6
open,large,yes,192
open,large,no,71
keyhole,small,yes,234
keyhole,small,no,36
keyhole,large,yes,55
keyhole,large,no,25
`

func TestSimpsonsReversal(t *testing.T) {
	answer := must(must(Tabulate(parse(stones), Query{Of: "success", Given: "treatment", By: "stone", Weight: "patients"})).Answer())
	keyholeSuccess, comparison := answer.Probabilities[1], answer.Comparisons[0]
	checkNear(t, "joint", keyholeSuccess.Joint, 289.0/700)
	checkNear(t, "marginal", keyholeSuccess.Marginal, 562.0/700)
	checkNear(t, "conditional", float64(keyholeSuccess.Conditional), 289.0/350)
	checkNear(t, "chi-square", answer.Dependence.ChiSquare, 700.0*(289*77-61*273)*(289*77-61*273)/(350*350*562*138))
	checkNear(t, "overall", float64(comparison.Overall.Difference), 16.0/350)
	checkNear(t, "adjusted", float64(comparison.Adjusted.Difference), (357*(234.0/270-81.0/87)+343*(55.0/80-192.0/263))/700)
	if !answer.Reversal {
		t.Error("the reversal is not named")
	}
}

func TestQueriesThatCannotBeAnswered(t *testing.T) {
	for want, q := range map[string]Query{
		"--of COLUMN":         {},
		"add --given":         {Of: "success", By: "stone"},
		"--by takes a column": {Of: "success", Given: "treatment", By: "stone=small"},
		`did you mean "open"`: {Of: "success", Given: "treatment=opne"},
		"t:2: ":               {Of: "success", Weight: "stone"},
	} {
		if _, err := Tabulate(parse(stones), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", q, err, want)
		}
	}
}
