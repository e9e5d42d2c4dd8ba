package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/filter"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/internal/spec/keys"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// opening returns what open gives, and says so if that takes long.
func opening[T any](p *printer, location string, open func() (T, error)) (T, error) {
	noted := make(chan struct{})
	notice := time.AfterFunc(time.Second, func() {
		defer close(noted)
		if !store.IsPipe(location) { // whose index is not kept
			p.note("Indexing %s, once; later queries start at once.", location)
		}
	})
	defer func() {
		if !notice.Stop() {
			<-noted // The caller prints next.
		}
	}()
	return open()
}

// tokenizerFlags replace the tokenizer of someone else's model.
type tokenizerFlags struct{ filter.Spec }

func (t *tokenizerFlags) addFlags(cmd *cobra.Command) {
	for _, key := range keys.Of(&t.Spec) {
		switch key.Name {
		case "tokenizer":
			cmd.Flags().StringVar(&t.Tokenizer, key.Flag(), "", key.Help+" (default "+key.Shown+")")
		case "ccnet":
			cmd.Flags().BoolVar(&t.CCNet, key.Flag(), false, key.Help)
		}
	}
}

func (t *tokenizerFlags) open(ctx context.Context, p *printer, location string) (*ngram.Model, error) {
	given, err := t.ReadTokenizer(ctx)
	if err != nil {
		return nil, err
	}
	return opening(p, location, func() (*ngram.Model, error) { return scoring.OpenModel(ctx, location, given) })
}

// modelCommand completes a command whose first argument is a model.
func modelCommand(a *app, cmd *cobra.Command, do func(ctx context.Context, p *printer, model *ngram.Model, args []string) error) *cobra.Command {
	var tokenizer tokenizerFlags
	tokenizer.addFlags(cmd)
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		model, err := tokenizer.open(ctx, p, args[0])
		if err != nil {
			return err
		}
		defer model.Close()
		return do(ctx, p, model, args[1:])
	})
}

// textInput is the text that a query reads, and the flags that describe it.
type textInput struct {
	corpus.Format
	threads int
}

func (in *textInput) addFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&in.TextField, "text-field", "", "The `FIELD` or column that holds the text; meta.text names a nested one. (default text)")
	flags.StringVar(&in.Encoding, "encoding", "", "The `ENCODING` of the text, such as latin1 or gb18030. (default utf-8)")
	flags.BoolVar(&in.SkipInvalid, "skip-invalid", false, "Skip and count lines that are not valid in the encoding, or as JSON records.")
	flags.IntVar(&in.threads, "workers", 0, "Use `N` threads. (default the cores)")
	return cmd
}

func (in *textInput) text(p *printer, patterns []string) scoring.Text {
	return scoring.Text{Patterns: patterns, Format: in.Format, Threads: in.threads, Stdin: p.in, Warn: p.warn}
}

// recordRows prints rows about the records of text. Over several files, a last column says which each is from.
type recordRows struct {
	p       *printer
	columns []string
	out     *rowWriter // once the first file shows whether there are several
}

func (p *printer) recordRows(columns ...string) *recordRows {
	return &recordRows{p: p, columns: columns}
}

func (r *recordRows) writer(from scoring.File) *rowWriter {
	if r.out == nil {
		if from.AmongOthers {
			r.columns = append(r.columns, "file")
		}
		r.out = r.p.stream(r.columns...)
	}
	return r.out
}

func (r *recordRows) row(from scoring.File, cells ...any) error {
	if from.AmongOthers {
		cells = append(cells, from.Name)
	}
	return r.writer(from).row(cells...)
}

func (r *recordRows) flush(from scoring.File) error { return r.writer(from).flush() }

func (r *recordRows) close() error { return r.writer(scoring.File{}).close() }
