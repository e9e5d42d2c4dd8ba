package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const simulatedExamples = "testdata/naivebayes/simulated.csv"

type classified []struct {
	Label         string
	Probabilities map[string]float64
	Features      []struct{ Value string }
}

func trainNaiveBayes(t *testing.T, table, flags string) (dir string, r clitest.Result) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	return dir, clitest.OK(t, append([]string{"bayes", "train", table, "--label", "label", "-o", dir}, strings.Fields(flags)...)...)
}

func TestNaiveBayesAgreesWithScikitLearn(t *testing.T) {
	var reference struct{ Probabilities map[string][][]float64 }
	data, err := os.ReadFile("testdata/naivebayes/sklearn.json")
	if err == nil {
		err = json.Unmarshal(data, &reference)
	}
	if err != nil {
		t.Fatal(err)
	}
	for model, flags := range map[string]string{
		"multinomial": "--text text --ignore code,x,z",
		"bernoulli":   "--text text --ignore code,x,z --distribution bernoulli",
		"categorical": "--categorical code --ignore text,x,z",
		"gaussian":    "--ignore text,code",
	} {
		dir, _ := trainNaiveBayes(t, simulatedExamples, flags+" --alpha 0.5 --shard-bytes 1000")
		got, want := askBayes[classified](t, "classify", dir, simulatedExamples), reference.Probabilities[model]
		if len(got) != 40 || len(want) != 40 {
			t.Fatalf("%s: %d predictions and %d references for 40 rows", model, len(got), len(want))
		}
		for row := range want {
			for class, p := range want[row] {
				wantWithin(t, fmt.Sprint(model, ", row ", row), got[row].Probabilities[fmt.Sprint("c", class)], p, 1e-9)
			}
		}
	}
}

func TestNaiveBayesModelIsTheSameOnAnyWorkers(t *testing.T) {
	var first []byte
	for _, workers := range []string{"--workers 1", "--workers 4", "--nats " + clitest.StartCluster(t, 2).URL} {
		dir, _ := trainNaiveBayes(t, simulatedExamples, "--text text --shard-bytes 500 "+workers)
		model, err := os.ReadFile(filepath.Join(dir, "model.parquet"))
		if first == nil {
			first = model
		}
		if err != nil || !bytes.Equal(model, first) {
			t.Errorf("%s gave another model (error %v)", workers, err)
		}
	}
}

func TestTheSpamFilterReadsLinesOrATable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	wantPrinted(t, clitest.OK(t, "run", "../../configs/spam.yaml", "-o", dir).Stdout, "Learned 2 classes from 20 examples", "bayes classify")
	for _, input := range []string{"CLAIM it, please\nLunch tomorrow?\n", "id;Message\n1;CLAIM it, please\n2;Lunch tomorrow?\n"} {
		r := clitest.RunInput(t, input, "bayes", "classify", dir, "--explain", "1", "--format", "json")
		var got classified
		if err := json.Unmarshal([]byte(r.Stdout), &got); err != nil || len(got) != 2 {
			t.Fatalf("%q gave %+v", input, r)
		}
		if got[0].Label != "spam" || got[0].Features[0].Value != "claim" || got[1].Label != "ham" {
			t.Errorf("%q gave %+v", input, got)
		}
	}
	for text, want := range map[string]string{"free prize\nlunch, tomorrow\n": "give it on standard input", "message\n": "has no rows"} {
		if r := clitest.Run(t, "bayes", "classify", dir, tableFile(t, text)); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%q gave %+v, want %q", text, r, want)
		}
	}
}

func TestValuesTypedInTwoWaysAreNamed(t *testing.T) {
	data := tableFile(t, "label,x,colour\nspam,1,red\nSpam,2,red\nham,3,Red\n")
	_, trained := trainNaiveBayes(t, data, "")
	for _, r := range []clitest.Result{trained, clitest.OK(t, "bayes", "table", data, "--of", "label")} {
		wantPrinted(t, r.Stderr, `has both "Spam" and "spam"`)
	}
	wantPrinted(t, trained.Stderr, `"colour" has both "Red" and "red"`)
}

func TestNaiveBayesCountsGapsAndScores(t *testing.T) {
	dir, r := trainNaiveBayes(t, tableFile(t, "label,colour\n=a,red\n=a,red\nb,blue\nb,NA\n,red\n"), "")
	wantPrinted(t, r.Stderr, "no label: 1", `"colour" is missing in 1 of 4 rows`)

	// P(red | a) = 3/4 and P(red | b) = 1/3, so P(a | red) = 9/13.
	test := tableFile(t, "label,colour\n=a,red\nb,red\n=a,green\nc,NA\n,blue\n")
	score := askBayes[struct {
		Accuracy         float64
		LogLoss          float64 `json:"log_loss"`
		UnseenCategories int     `json:"unseen_categories"`
		Missing          int
		Confusion        []struct {
			Actual, Predicted string
			Count             int
		}
	}](t, "classify --evaluate", dir, test)
	wantWithin(t, "accuracy", score.Accuracy, 0.5, 0)
	wantWithin(t, "log loss", score.LogLoss, -math.Log(9.0/13*4/13/2)/3, 1e-12)
	if got := fmt.Sprint(score.UnseenCategories, score.Missing, score.Confusion); got != "1 1 [{=a =a 2} {b =a 1} {c =a 1}]" {
		t.Errorf("got %s", got)
	}

	r = clitest.OK(t, "bayes", "classify", dir, test, "--format", "csv")
	wantPrinted(t, r.Stdout, "row,label,probability,P(=a),P(b)\n1,'=a,0.6923")
	wantPrinted(t, r.Stderr, "Accuracy 0.5000 (2 of 4)", "label that training never saw: 1")
}

func TestClassifyRefusesInputThatIsNeitherLinesNorATable(t *testing.T) {
	dir, _ := trainNaiveBayes(t, tableFile(t, "label,message\na,free prize\nb,lunch today\n"), "--text message")
	for input, want := range map[string]string{
		"{\"body\": \"free prize\"}\n": "standard input:1: this is JSON",
		"free prize\ncaf\xe9\n":        "standard input:2: this is not UTF-8",
	} {
		expectExit(t, clitest.RunInput(t, input, "bayes", "classify", dir), 2, want, `a table with the column "message"`)
	}
}
