package cli

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func ngramNextCommand(a *app) *cobra.Command {
	var top int
	cmd := modelCommand(a, &cobra.Command{
		Use: "next MODEL 'CONTEXT'", Short: "List the likeliest next words", Args: cobra.RangeArgs(1, 2),
		Long: "List the likeliest words after CONTEXT, which is taken as the start of a sentence.\n</s> is the end of the sentence, and <unk> any word outside the vocabulary.",
		Example: lines(runNGramExample,
			"bayesq ngram next runs/ngram 'the cat sat on the' --top 5"),
	}, func(_ context.Context, p *printer, model *ngram.Model, args []string) error {
		if top < 0 {
			return badinput.Errorf("--top must be at least 0, got %d", top)
		}
		if !model.Normalized() {
			p.warn("the scores of stupid-backoff are not probabilities: they do not add up to 1")
		}
		start := strings.Join(args, " ")
		warnOfUnknownWords(p, model, start)
		var rows [][]any
		for _, next := range model.Next(start, top) {
			rows = append(rows, []any{next.Word, rounded{next.Probability, "%.6f"}})
		}
		return p.table([]string{"word", "probability"}, rows)
	})
	cmd.Flags().IntVar(&top, "top", 10, "List `N` words; 0 lists all that are possible.")
	return cmd
}

// warnOfUnknownWords explains why what follows the start of a sentence may have little to do with it.
func warnOfUnknownWords(p *printer, model *ngram.Model, start string) {
	var unknown []string
	model.ScoreWords([]byte(start), func(w ngram.WordScore) {
		if w.OOV {
			unknown = append(unknown, w.Word)
		}
	})
	if len(unknown) > 0 {
		p.warn("the model does not know %q, and reads each as <unk>", unknown)
	}
}

func ngramGenerateCommand(a *app) *cobra.Command {
	var sampling ngram.Sampling
	var prompt string
	var count int
	var seed uint64
	cmd := &cobra.Command{
		Use: "generate MODEL", Short: "Write random sentences", Args: cobra.ExactArgs(1),
		Example: lines(runNGramExample,
			"bayesq ngram generate runs/ngram --prompt 'the cat' --count 5 --seed 1 --temperature 0.8 --top-k 40"),
	}
	modelCommand(a, cmd, func(ctx context.Context, p *printer, model *ngram.Model, _ []string) error {
		if !(sampling.Temperature >= 0 && sampling.Temperature <= 1000) || sampling.TopK < 0 || min(count, sampling.MaxTokens) < 1 {
			return badinput.Errorf("--temperature must be from 0 to 1000, --top-k at least 0, and --count and --max-tokens at least 1")
		}
		if !cmd.Flags().Changed("seed") {
			seed = rand.Uint64()
		}
		warnOfUnknownWords(p, model, prompt)
		random, out := rand.New(rand.NewPCG(seed, 0)), p.stream("text")
		for range count {
			if err := ctx.Err(); err != nil {
				return err
			}
			var err error
			text := model.Generate(random, prompt, sampling)
			if p.isTable() {
				_, err = fmt.Fprintln(p.out, text)
			} else {
				err = out.row(text)
			}
			if err != nil {
				return err
			}
		}
		if p.isTable() {
			return nil
		}
		return out.close()
	})
	flags := cmd.Flags()
	flags.StringVar(&prompt, "prompt", "", "The `TEXT` that each sentence starts with.")
	flags.IntVarP(&count, "count", "n", 5, "Write `N` sentences.")
	flags.Uint64Var(&seed, "seed", 0, "The same seed `N` gives the same sentences. (default random)")
	flags.Float64Var(&sampling.Temperature, "temperature", 1, "An `X` below 1 favours likely words; 0 always takes the likeliest.")
	flags.IntVar(&sampling.TopK, "top-k", 0, "Draw only from `N` of the likeliest words. (default all)")
	flags.IntVar(&sampling.MaxTokens, "max-tokens", 100, "End a sentence after `N` tokens.")
	return cmd
}

func ngramCorrectCommand(a *app) *cobra.Command {
	var in textInput
	var typos ngram.Typos
	cmd := modelCommand(a, &cobra.Command{
		Use: "correct MODEL [FILE...]", Short: "Correct spelling, by edit distance and context", Args: cobra.MinimumNArgs(1),
		Example: lines(runNGramExample,
			"echo 'teh cat sat on teh mat .' | bayesq ngram correct runs/ngram"),
	}, func(ctx context.Context, p *printer, model *ngram.Model, files []string) error {
		if typos.MaxEdits < 1 || typos.MaxEdits > 3 || !(typos.Penalty >= 0 && typos.Penalty <= 100) {
			return badinput.Errorf("--max-edits must be from 1 to 3, and --penalty from 0 to 100")
		}
		if t := model.Tokenizer(); t.Kind == ngram.Chars || t.Kind == ngram.SentencePiece || t.CCNet {
			return badinput.Errorf("correct needs a model of whole words as they are written, and this one has tokenizer: %s and ccnet: %t", t.Kind, t.CCNet)
		}
		out := p.recordRows("corrected", "text")
		err := scoring.Map(ctx, in.text(p, files), corpus.Each(func(text []byte) string {
			var corrected strings.Builder
			for line := range strings.Lines(string(text)) {
				corrected.WriteString(model.Correct(line, typos))
			}
			return corrected.String()
		}), func(from scoring.File, batch []corpus.Mapped[string]) (err error) {
			for _, r := range batch {
				corrected := strings.TrimRight(r.Result, "\r\n")
				if p.isTable() {
					_, err = fmt.Fprintln(p.out, corrected)
				} else {
					err = out.row(from, corrected, strings.TrimRight(string(r.Text), "\r\n"))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || p.isTable() {
			return err
		}
		return out.close()
	})
	cmd.Flags().IntVar(&typos.MaxEdits, "max-edits", 2, "Add, drop, change or swap at most `N` letters of a word.")
	cmd.Flags().Float64Var(&typos.Penalty, "penalty", 2.5, "An edit costs `X` in log10 probability; raise it to change less.")
	return in.addFlags(cmd)
}
