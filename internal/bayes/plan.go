package bayes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A naiveBayesPlan is a table that has been checked and cut into shards. The
// cuts depend on the job alone, and so the model does too.
type naiveBayesPlan struct {
	spec   *Spec
	schema naive.Schema
	census naive.Census
	notes  []string // on the columns' roles
	shards []string // temporary files
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*Spec)
	file, err := store.OpenFile(ctx, spec.Data)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := table.NewReader(spec.Data, io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	p := &naiveBayesPlan{spec: spec}
	var background errgroup.Group
	background.SetLimit(2)
	background.Go(func() error { return su.NoteFile(ctx, "data", spec.Data) })
	if err := errors.Join(p.cut(ctx, reader, su.TempDir, &background), background.Wait()); err != nil {
		return nil, err
	}
	if err := p.census.Check(); err != nil {
		return nil, fmt.Errorf("%s: column %q %w", spec.Data, spec.Label, err)
	}
	su.StoreBytes = 2 * file.Size()
	return p, nil
}

// cut reads every row, while the background writes the shards.
func (p *naiveBayesPlan) cut(ctx context.Context, reader *table.Reader, dir string, background *errgroup.Group) error {
	for ctx.Err() == nil {
		batch, err := reader.Next(p.spec.ShardBytes)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && p.shards == nil {
			err = p.inferSchema(batch)
		}
		if err != nil {
			return err
		}
		examples, err := p.schema.Bind(batch)
		if err == nil {
			err = p.census.Add(batch, examples)
		}
		if err != nil {
			return err
		}
		path := filepath.Join(dir, fmt.Sprintf("shard-%d", len(p.shards)))
		p.shards = append(p.shards, path)
		background.Go(func() error {
			out, err := os.Create(path)
			if err != nil {
				return err
			}
			return errors.Join(examples.WriteShard(out), out.Close())
		})
	}
	return ctx.Err()
}

func (p *naiveBayesPlan) inferSchema(first *table.Table) (err error) {
	p.schema, p.notes, err = naive.InferSchema(first, naive.Roles{
		Label: p.spec.Label, Text: p.spec.Text, Categorical: p.spec.Categorical, Ignore: p.spec.Ignore,
		TextKind: bayes.Kind(p.spec.Distribution),
	})
	p.schema.Tokenizer, p.schema.Lowercase = ngram.TokenKind(p.spec.Tokenizer), p.spec.Lowercase
	return err
}

// count merges each shard's counts, in order, while workers are busy with later ones.
func (p *naiveBayesPlan) count(ctx context.Context, s *plan.Run) (*naive.Model, error) {
	// The tasks are named after the schema, so that a resumed run merges no counts that were made under another.
	schema := store.Fingerprint(fmt.Append(nil, p.schema))
	var counting []plan.Future[task.Blob]
	for i, path := range p.shards {
		shard, err := s.UploadFrom(ctx, filepath.Base(path), func(out io.Writer) error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(out, file)
			return err
		})
		if err != nil {
			return nil, err
		}
		counting = append(counting, plan.Submit(s, countTask, fmt.Sprintf("count-%d-%s", i, schema), examplesIn{Schema: p.schema, Shard: shard}))
	}
	model := naive.NewModel(p.schema, p.spec.Alpha)
	bar := progress.Stage{Title: "Counting examples", Total: int64(len(counting))}
	s.Show(bar)
	for _, counted := range counting {
		blob, err := counted.Wait(ctx)
		if err != nil {
			return nil, err
		}
		data, err := s.Read(ctx, blob)
		if err == nil {
			err = model.Counts.AddEncoded(data)
		}
		if err != nil {
			return nil, err
		}
		bar.Done++
		s.Show(bar)
	}
	return model, nil
}

func (p *naiveBayesPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	model, err := p.count(ctx, s)
	if err != nil {
		return plan.Outcome{}, err
	}
	classifier, err := bayes.NewClassifier(model.Counts, model.Alpha)
	if err != nil {
		return plan.Outcome{}, err
	}
	var writing errgroup.Group
	writing.Go(func() error { return s.Folder.Write(ctx, naive.ModelFile, model.Write) })
	result := model.Summarize(classifier, &p.census)
	if err := writing.Wait(); err != nil {
		return plan.Outcome{}, err
	}
	for _, warning := range append(p.notes, model.Warnings(result)...) {
		s.Warn("%s", warning)
	}
	return plan.Outcome{Details: result}, nil
}

func (*naiveBayesPlan) Outputs() []string { return []string{naive.ModelFile} }

// Partial writes nothing, since a model of some shards would only mislead.
func (p *naiveBayesPlan) Partial(context.Context, *plan.Run) (any, error) { return nil, nil }
