package ngram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/mix"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

// mixTask is the one task of a job that mixes models.
var mixTask = task.Type[mixIn, mixOut]{Kind: "ngram", Name: "mix"}

type mixIn struct {
	Models  []shards.Model
	Dev     []string
	Format  corpus.Format
	Options mix.Options
	Spell   bool
	Inputs  shards.Sources
}

type mixOut struct {
	Summary lmfile.Summary
	Files   map[string]task.Blob
}

func (in *ngramInputs) prepareMix(ctx context.Context, spec *Spec) (_ plan.Plan, err error) {
	job := mixIn{Format: in.format, Options: mix.Options{Weights: spec.Weights, MaxNgrams: int64(spec.MaxNgrams)}, Spell: spec.Words}
	for i, location := range spec.Mix {
		model, err := in.FindModel(ctx, fmt.Sprintf("model %d in mix", i+1), location)
		if err != nil {
			return nil, err
		}
		job.Models = append(job.Models, model)
	}
	if job.Dev, _, err = in.findText(ctx, "dev", spec.Dev); err != nil {
		return nil, err
	}
	err = withComponents(job.Models, func(name string) (store.File, error) { return in.Open(ctx, name) }, func(models []mix.Component) error {
		in.su.StoreBytes = mix.Bytes(models) / 2
		if _, err := mix.Settings(models); err != nil {
			return err
		}
		in.tokenizer.Subwords, err = models[0].Subwords()
		return err
	})
	if err == nil && len(job.Dev) > 0 {
		err = in.TryFirstRecords(ctx, []corpus.Piece{{File: job.Dev[0]}}, in.format)
	}
	return &ngramPlan{inputs: in.Inputs, mixing: &job, subwords: in.tokenizer.Subwords, arpa: spec.ARPA}, err
}

// withComponents calls use with the models, whose inputs open returns.
func withComponents(models []shards.Model, open func(name string) (store.File, error), use func([]mix.Component) error) error {
	components := make([]mix.Component, len(models))
	for i, m := range models {
		components[i].Name = m.Location
		if m.Run != nil {
			components[i].Source = &lmfile.Run{Summary: *m.Run, Location: m.Location, Open: func(name string) (lmfile.File, error) { return open(m.Files[name]) }}
			continue
		}
		f, err := open(m.Location)
		if err != nil {
			return err
		}
		defer f.Close()
		text, err := archive.Decompress(m.Location, io.NewSectionReader(f, 0, f.Size()))
		if err != nil {
			return err
		}
		if components[i].Source, err = lmfile.ReadARPA(m.Location, text); err != nil {
			return err
		}
	}
	return use(components)
}

func (p *ngramPlan) mix(ctx context.Context, c *ngramCluster) (*estimate.Result, error) {
	in, names := *p.mixing, slices.Clone(p.mixing.Dev)
	for _, m := range in.Models {
		names = append(names, m.Names()...)
	}
	sources, err := p.inputs.Share(ctx, c.s, [][]string{names})
	if err != nil {
		return nil, err
	}
	in.Inputs = sources[0]
	outs, err := plan.RunAll(ctx, c.s, mixTask, plan.Stage{Name: "mix", Title: "Mixing"}, []mixIn{in})
	if err != nil {
		return nil, err
	}
	for name, blob := range outs[0].Files {
		if err := c.Publish(ctx, blob, name); err != nil {
			return nil, err
		}
	}
	return &estimate.Result{Summary: outs[0].Summary}, nil
}

func mixModels(ctx context.Context, a plan.Attempt, in mixIn) (mixOut, error) {
	out := mixOut{Files: map[string]task.Blob{}}
	var dev func(func([]byte)) error
	if len(in.Dev) > 0 {
		dev = func(use func([]byte)) error { return in.readDev(ctx, a, use) }
	}
	err := withComponents(in.Models, func(name string) (store.File, error) { return in.Inputs.Open(a, name), nil }, func(models []mix.Component) error {
		memory, release, err := reserve(ctx, a, mix.Bytes(models))
		if err != nil {
			return err
		}
		defer release()
		in.Options.Memory = memory
		mixture, err := mix.Mix(ctx, models, dev, in.Options)
		if err != nil {
			return err
		}
		err = mixture.Write(in.Spell, func(name string, fill func(io.Writer) error) (err error) {
			out.Files[name], err = shards.WriteBlob(a, "part", fill)
			return cmp.Or(err, ctx.Err())
		})
		out.Summary = mixture.Summary
		return err
	})
	for _, m := range in.Models {
		out.Summary.Models = append(out.Summary.Models, m.Location)
	}
	return out, err
}

func (in mixIn) readDev(ctx context.Context, a plan.Attempt, use func(text []byte)) error {
	for _, name := range in.Dev {
		f := in.Inputs.Open(a, name)
		_, err := corpus.Read(name, f, corpus.Range{End: f.Size()}, in.Format, func(records corpus.Input) error {
			return corpus.Map(ctx, records, 1, func(texts [][]byte) [][]byte { return texts }, func(batch []corpus.Mapped[[]byte]) error {
				for _, r := range batch {
					use(r.Text)
				}
				return nil
			})
		})
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}
