package cli

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/filter"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

func ngramFilterUI() kindUI { return kindUI{kind: filter.Kind.Name(), summarize: summarizeFilter} }

func summarizeFilter(ctx context.Context, p *printer, f *run.Folder) error {
	var r filter.Result
	if _, err := f.Result(ctx, &r); err != nil {
		return err
	}
	var perplexity any
	if r.Features.Perplexity {
		perplexity = rounded{r.Perplexity(), "%.2f"}
	}
	err := p.table([]string{"files", "records", "kept", "tokens", "oovs", "perplexity"}, [][]any{{r.Files, r.Records, r.Kept, r.Tokens, r.OOVs, perplexity}})
	p.say("\n%s", r.Verdict())
	if r.Filtered {
		p.files(f, filter.KeptDir, filter.ScoresDir)
	} else {
		p.files(f, filter.ScoresDir)
	}
	return err
}

// A query is a job of scoring or filtering that has no run folder, and prints its records.
type query struct {
	p       *printer
	spec    *filter.Spec
	text    scoring.Text
	tempDir string
}

// filterCommand completes a command that takes MODEL [FILE...] and some keys of filter.Spec.
// With --out it runs as a job, and otherwise through print.
func (a *app) filterCommand(cmd *cobra.Command, wanted func(keys.Key) bool, print func(context.Context, query) error) *cobra.Command {
	cmd.Args = cobra.MinimumNArgs(1)
	flags := addKeyFlags(cmd, new(filter.Spec), wanted)
	load := func(args []string, overrides []spec.Setting) (*spec.Job, error) {
		if len(args) == 1 {
			args = append(args, corpus.Stdin)
		}
		settings := []spec.Setting{{Key: "model", Value: args[0], From: "MODEL"}, {Key: "corpus", List: args[1:], From: "FILE"}}
		return kinds.New(filter.Kind.Name(), slices.Concat(settings, flags.settings(), overrides)...)
	}
	runJob := a.runsJob(cmd, load).RunE
	cmd.Flag("out").Usage = "Run as a job, into this run folder: a `DIR` or an s3:// URL. (default print the results)"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flag("out").Changed {
			return runJob(cmd, args)
		}
		for _, name := range []string{"nats", "store", "detach", "force", "set"} {
			if cmd.Flags().Changed(name) {
				return badinput.Errorf("--%s is for a job; name its run folder with -o RUN", name)
			}
		}
		j, err := load(args, nil)
		if err != nil {
			return err
		}
		p := &printer{format: format(cmd.Flag("format").Value.String()), in: a.stdin, out: a.stdout, stderr: a.stderr}
		q := query{p: p, spec: j.Spec.(*filter.Spec), tempDir: cmd.Flag("temp-dir").Value.String()}
		threads, _ := cmd.Flags().GetInt("workers") // every job has that flag
		in := textInput{q.spec.Format(), threads}
		in.IDField = q.spec.IDField
		q.text = in.text(p, args[1:])
		return print(cmd.Context(), q)
	}
	return cmd
}

// stream calls use with the records in order, and prints any warnings.
func (q query) stream(ctx context.Context, use func(filter.Features, scoring.File, []filter.Rated) error) (filter.Tally, error) {
	s, err := opening(q.p, q.spec.Model, func() (*filter.Stream, error) { return filter.OpenStream(ctx, q.spec, q.text) })
	if err != nil {
		return filter.Tally{}, err
	}
	defer s.Close()
	tally, warnings, err := s.Run(ctx, q.tempDir, func(from scoring.File, batch []filter.Rated) error { return use(s.Features, from, batch) })
	q.p.warnAll(warnings)
	return tally, err
}

// rows starts a table with the given columns and those that the query's keys add, which cells fills.
func (q query) rows(columns ...string) *recordRows {
	if q.spec.Against != "" {
		columns = append(columns, "difference")
	}
	if q.spec.IDField != "" {
		columns = append(columns, "id")
	}
	return q.p.recordRows(columns...)
}

func (q query) cells(r *filter.Rated, cells ...any) []any {
	if q.spec.Against != "" {
		cells = append(cells, r.Result.Difference)
	}
	if q.spec.IDField != "" {
		cells = append(cells, r.ID)
	}
	return cells
}

func ngramFilterCommand(a *app) *cobra.Command {
	cmd := a.filterCommand(&cobra.Command{
		Use: "filter MODEL [FILE...]", Short: "Keep the lines or records that a model finds likely",
		Long: `Print the lines or records that pass every test that you give, unchanged. Those without a word never pass.
Rows of CSV and TSV come under their header, and rows of Parquet as JSON Lines.
With --format json or csv, print a row for each, with its line, its perplexity and, if there are several, its file.

With -o RUN, run as a job, here or on a cluster. RUN/kept then mirrors the files, RUN/scores has every score,
and the report shows the cut. The same command with other thresholds does not score again.`,
		Example: lines(runNGramExample,
			"bayesq ngram filter runs/ngram example/ngram-test.txt --max-perplexity 6 > likely.txt",
			"bayesq ngram filter runs/ngram example/ngram-test.txt --keep 30% -o runs/filtered"),
	}, func(key keys.Key) bool { return !key.NoFlag }, printKept)
	cmd.MarkFlagsOneRequired("max-perplexity", "min-perplexity", "keep", "against", "exclude-overlap")
	return cmd
}

func printKept(ctx context.Context, q query) error {
	q.text.Format.WholeRows = true
	lines, rows := keptLines{out: q.p.out}, q.rows("line", "perplexity", "text", "record")
	tally, err := q.stream(ctx, func(_ filter.Features, from scoring.File, batch []filter.Rated) error {
		if q.p.isTable() {
			return lines.print(from, batch)
		}
		trim := func(line []byte) string { return string(bytes.TrimRight(line, "\r\n")) }
		for i := range batch {
			r := &batch[i]
			if !r.Result.Kept {
				continue
			}
			if err := rows.row(from, q.cells(r, r.Line, r.Result.Perplexity(), trim(r.Text), trim(r.Raw))...); err != nil {
				return err
			}
		}
		return rows.flush(from)
	})
	if err == nil && !q.p.isTable() {
		err = rows.close()
	}
	if err == nil {
		q.p.note("Kept %d of %d.", tally.Kept, tally.Records)
	}
	return err
}

// keptLines prints records as they were written, under the first file's header, which must be that of every file.
type keptLines struct {
	out   io.Writer
	first corpus.Input
	text  []byte
}

func (k *keptLines) print(from scoring.File, batch []filter.Rated) error {
	if len(batch) == 0 && from.Header == nil {
		return nil
	}
	k.text = k.text[:0]
	if k.first.Name == "" {
		k.first = from.Input
		if from.Header != nil {
			k.add(from.Header)
		}
	}
	if !bytes.Equal(bytes.TrimSpace(from.Header), bytes.TrimSpace(k.first.Header)) {
		return badinput.Errorf("%s and %s do not have the same header, so their rows cannot make one table; filter them with -o RUN, or with --format json", k.first.Name, from.Name)
	}
	for i := range batch {
		if batch[i].Result.Kept {
			k.add(batch[i].Raw)
		}
	}
	_, err := k.out.Write(k.text)
	return err
}

func (k *keptLines) add(line []byte) {
	k.text = append(append(k.text, bytes.TrimSuffix(line, []byte{'\n'})...), '\n')
}
