package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// askBayes runs a bayes command, given as words, and decodes its JSON.
func askBayes[T any](t *testing.T, words string, more ...string) (answer T) {
	t.Helper()
	args := append(strings.Fields("bayes "+words+" --format json"), more...)
	if err := json.Unmarshal([]byte(clitest.OK(t, args...).Stdout), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestBayesRuleOnTheTextbookExamples(t *testing.T) {
	type steps []struct {
		Evidence         float64
		Joint, Posterior map[string]float64
	}
	twice := askBayes[steps](t, "update --prior sick=0.01,well=0.99 --likelihood sick=0.99,well=0.05 --likelihood well=0.05,sick=0.99")
	wantWithin(t, "evidence", twice[0].Evidence, 0.0594, 1e-12)
	wantWithin(t, "after one test", twice[0].Posterior["sick"], 0.1667, 5e-5)
	wantWithin(t, "after two", twice[1].Posterior["sick"], 0.7984, 5e-5)

	sharper := askBayes[steps](t, "update --prior sick=1%,well=99/100 --likelihood sick=99%,well=1%")
	wantWithin(t, "evidence", sharper[0].Evidence, 0.0198, 1e-12)
	wantWithin(t, "posterior", sharper[0].Posterior["sick"], 0.5, 1e-12)

	spam := askBayes[steps](t, "update --prior spam=0.4,ham=0.6 --likelihood spam=0.7,ham=0.1 --likelihood spam=0.6,ham=0.2")[1]
	wantWithin(t, "joint of spam", spam.Joint["spam"], 0.168, 1e-12)
	wantWithin(t, "joint of ham", spam.Joint["ham"], 0.012, 1e-12)
	wantWithin(t, "spam", spam.Posterior["spam"], 0.9333, 5e-5)
}

type conjugateSummary struct {
	Mean, SD float64
	Lower    float64 `json:"q2_5"`
	Upper    float64 `json:"q97_5"`
}

type conjugateOutput struct {
	conjugateSummary
	Posterior     string
	Parameters    []conjugateSummary
	After, Groups []conjugateOutput
	Contrasts     []struct{ Probability float64 }
	Skipped       int
}

func TestTheCoin(t *testing.T) {
	coin := askBayes[conjugateOutput](t, "conjugate beta-binomial --prior 1,1 --data ../../configs/coin.csv --column heads --after 0,10,30,100")
	wantWithin(t, "mean", coin.Mean, 0.6667, 5e-5)
	wantWithin(t, "lower", coin.Lower, 0.57276, 5e-6)
	wantWithin(t, "upper", coin.Upper, 0.75438, 5e-6)
	for i, want := range []string{"Beta(1, 1)", "Beta(7, 5)", "Beta(21, 11)", "Beta(68, 34)"} {
		if got := coin.After[i].Posterior; got != want {
			t.Errorf("stage %d is %s, want %s", i, got, want)
		}
	}
}

func TestAColumnGivesWhatItsTotalsGive(t *testing.T) {
	data := tableFile(t, "n,size,y,colour,ok\n1,4,1.5,red,Yes\n0,2,2.5,blue,No\nNA,3,NA,NA,NA\n5,6,5,red,Yes\n")
	for column, totals := range map[string]string{
		"beta-binomial --column ok":                                "beta-binomial --successes 2 --trials 3",
		"beta-binomial --column colour --success blue":             "beta-binomial --successes 1 --trials 3",
		"beta-binomial --column n --trials-column size":            "beta-binomial --successes 6 --trials 12",
		"gamma-poisson --prior 2,1 --column n":                     "gamma-poisson --prior 2,1 --events 6 --exposure 3",
		"gamma-poisson --prior 2,1 --column n --exposure-column y": "gamma-poisson --prior 2,1 --events 6 --exposure 9",
		"normal --prior 0,2 --sigma 1 --column y":                  "normal --prior 0,2 --sigma 1 --mean 3 --n 3",
		"normal --prior 0,1,2,2 --column y":                        "normal --prior 0,1,2,2 --mean 3 --n 3 --sd 1.8027756377",
		"dirichlet-multinomial --prior 0.5,2 --column colour":      "dirichlet-multinomial --prior 0.5,2 --counts blue=1,red=2",
	} {
		got, want := askBayes[conjugateOutput](t, "conjugate "+column, "--data", data), askBayes[conjugateOutput](t, "conjugate "+totals)
		if got.Posterior != want.Posterior || got.Skipped != 1 {
			t.Errorf("%s gave %s with %d rows skipped, want %s with 1", column, got.Posterior, got.Skipped, want.Posterior)
		}
	}
}

func TestTwoGroups(t *testing.T) {
	// Beta(2, 1) exceeds Beta(1, 2) with probability 5/6.
	for _, answer := range []conjugateOutput{
		askBayes[conjugateOutput](t, "conjugate beta-binomial --successes 0,1 --trials 1,1"),
		askBayes[conjugateOutput](t, "conjugate beta-binomial --column won --by arm", "--data", tableFile(t, "arm,won\nnew,true\ncontrol,false\n")),
	} {
		wantWithin(t, "P(B > A)", answer.Contrasts[0].Probability, 5.0/6, 1e-9)
	}
}

func TestSimpsonsParadox(t *testing.T) {
	const query = "table ../../configs/kidney-stones.csv --of success --given treatment --by stone --weight patients"
	wantPrinted(t, clitest.OK(t, strings.Fields("bayes "+query)...).Stdout,
		"Simpson's reversal: success=yes is likelier with keyhole than with open overall", "Tables alone give no cause")
	answer := askBayes[struct {
		Probabilities []struct{ Conditional float64 }
		Comparisons   []struct{ Adjusted struct{ Difference float64 } }
	}](t, query)
	keyholeSuccess := answer.Probabilities[1]
	wantWithin(t, "conditional", keyholeSuccess.Conditional, 289.0/350, 1e-12)
	wantWithin(t, "adjusted", answer.Comparisons[0].Adjusted.Difference, (357*(234.0/270-81.0/87)+343*(55.0/80-192.0/263))/700, 1e-12)
}

func TestBayesCommandsNameTheCause(t *testing.T) {
	data := tableFile(t, "group,won,n,mixed,one\na,1,3,1,x\nb,2,0,many,x\n")
	for words, want := range map[string]string{
		"update --prior a=0.5,b=0.4 --likelihood a=1,b=1":          "the priors sum to 0.9, not 1",
		"update --prior a=0.5,b=0.5 --likelihood a=0,b=0":          "impossible under every hypothesis",
		"update --prior sick=0.5,b=0.5 --likelihood sik=1,b=1":     `did you mean "sick"?`,
		"update --prior a=0.5,b=0.5 --likelihood a=1":              `no number for "b"`,
		"update --prior a=0,5,b=0,5 --likelihood a=1":              `"5" is not NAME=NUMBER`,
		"update --prior a=1%,b=99% --likelihood a=99%,b=5":         "is a % missing?",
		"conjugate beta-binomial --successes 3":                    "--successes and --trials go together",
		"conjugate beta-binomial --successes 1,000 --trials 2,000": "write a thousand as 1000",
		"conjugate beta-binomial":                                  "give either --successes and --trials, or --data",
		"conjugate beta-binomial --data DATA --column won":         "t.csv:3: column \"won\": 2 successes cannot come from 1 trials",
		"conjugate beta-binomial --data DATA --column group":       "say which is a success with --success",
		"conjugate normal --mean 1 --n 3 --sigma 1":                "give --prior MEAN,SD",
		"conjugate dirichlet-multinomial --counts a=1 --after 1":   "two or more categories",
		"table DATA --of won --given grop":                         `no column "grop" (did you mean "group"?)`,
		"table DATA --of won --given group=c":                      "group=c is an empty group",
		"table DATA --of won --given group=b --weight n":           "group=b is an empty group",
		"train DATA --label lable -o OUT":                          `no column "lable"`,
		"train DATA --label group -o OUT":                          `t.csv:3: "many" in column "mixed" is not a number`,
		"train DATA --label one --ignore mixed -o OUT":             `column "one" has only the label "x"`,
		"classify OUT": "not a run folder",
	} {
		out, args := filepath.Join(t.TempDir(), "run"), strings.Fields("bayes "+words)
		for i, arg := range args {
			args[i] = strings.NewReplacer("DATA", data, "OUT", out).Replace(arg)
		}
		if r := clitest.Run(t, args...); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: exit %d, %q; want 2, %q", words, r.Code, r.Stderr, want)
		}
	}
}
