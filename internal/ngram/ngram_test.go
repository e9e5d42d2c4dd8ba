package ngram

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/spec"
)

// prepareJob checks a job file beside text.txt, words.txt and a.arpa.
func prepareJob(t *testing.T, keys string) (*ngramPlan, *plan.Setup, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"job.yaml": "{kind: ngram, " + keys + "}", "text.txt": "a b\n", "words.txt": "a 1\nb 2\n",
		"a.arpa": "\\data\\\nngram 1=1\n\\1-grams:\n0 a\n\\end\\\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	j, err := spec.Load([]spec.Spec{new(Spec)}, filepath.Join(dir, "job.yaml"))
	if err != nil {
		return nil, nil, err
	}
	su := &plan.Setup{Messages: &plan.Messages{Show: func(progress.Event) {}}, Job: j, Out: filepath.Join(dir, "run"), TempDir: t.TempDir()}
	p, err := prepare(t.Context(), su)
	prepared, _ := p.(*ngramPlan)
	return prepared, su, err
}

func TestJobsThatCannotWorkAreRefusedBeforeTheyStart(t *testing.T) {
	for keys, want := range map[string]string{
		"corpus: text.txt, prune: [1], max_ngrams: 9":         "not both",
		"corpus: text.txt, smoothing: katz, max_ngrams: 9":    "only for smoothing: kneser-ney",
		"corpus: text.txt, ccnet: true, split: sentences":     "leave out split",
		"corpus: text.txt, tokenizer: words.txt":              "not a SentencePiece model",
		"corpus: text.txt, tokenizer: bytes":                  "chars or a file",
		"corpus: job.yaml, text_field: body":                  "job.yaml:1",
		"mix: [a.arpa], weights: [1]":                         "two models",
		"mix: [a.arpa, a.arpa], weights: [1]":                 "need 2 weights",
		"mix: [a.arpa, a.arpa], weights: [1, 0]":              "leave the model out",
		"mix: [a.arpa, a.arpa], weights: [1, 1]":              "add up to 2",
		"mix: [a.arpa, a.arpa], dev: text.txt, order: 5":      "order is for training",
		"mix: [a.arpa, text.txt], dev: text.txt, k: 1":        "not an ARPA file",
		"mix: [a.arpa, a.arpa], dev: text.txt, corpus: a.txt": "corpus is for training",
	} {
		if _, _, err := prepareJob(t, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", keys, err, want)
		}
	}
}

func TestAPlanHoldsEveryInputAndSetting(t *testing.T) {
	tokenizer, err := filepath.Abs("subword/testdata/bpe.model")
	if err != nil {
		t.Fatal(err)
	}
	p, su, err := prepareJob(t, "corpus: text.txt, dev: text.txt, vocab: words.txt, tokenizer: '"+tokenizer+"'")
	if err != nil {
		t.Fatal(err)
	}
	var labels []string
	for _, input := range su.Inputs {
		labels = append(labels, input.Label)
	}
	if got := strings.Join(labels, "; "); got != "tokenizer; corpus file 1 (text.txt); dev file 1 (text.txt); vocab file 1 (words.txt)" {
		t.Errorf("the inputs are %s", got)
	}
	if o := p.options; o.Tokenizer != "sentencepiece" || o.Subwords == "" || o.Normalize || !slices.Contains(p.Outputs(), lmfile.TokenizerFile) || len(p.layout.Vocab) != 1 {
		t.Errorf("the plan is %+v", p)
	}
}

func TestAnExportReplacesAnotherThatStatesItsSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.arpa")
	for range 2 {
		err := Export(t.Context(), path, "arpa", t.TempDir(), func(w io.Writer) error {
			_, err := io.WriteString(w, "# bayesq 1 {\"tokenizer\":\"words\"}\n\\data\\\nngram 1=3\n")
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
