package filter

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	p := &filterPlan{spec: su.Job.Spec.(*Spec), inputs: shards.NewInputs(su)}
	names, err := p.inputs.Find(ctx, "corpus", p.spec.Corpus)
	if err != nil {
		return nil, err
	}
	if p.keptNames, err = keptNames(p.spec.Corpus, names); err != nil {
		return nil, err
	}
	pieces, err := p.cut(ctx, names)
	if err != nil {
		return nil, err
	}
	const mostPieces = 1000 // each has a blob of its own
	p.shards = corpus.Shards(pieces, corpus.ShardBytes(corpus.TextBytes(pieces)), mostPieces)
	if err := p.checkRecords(ctx, su, pieces); err != nil {
		return nil, err
	}
	if err := p.openRater(ctx, su); err != nil {
		return nil, err
	}
	su.Preloaded.Store(raterKey, p.rater)
	su.StoreBytes = corpus.TextBytes(pieces)
	for _, s := range p.rater.scorers() {
		size, _ := s.WriteTo(io.Discard)
		su.StoreBytes += size
	}
	return p, nil
}

// keptNames returns where the copy of each file goes: under KeptDir, at its path from the folder that holds all that the job names.
func keptNames(patterns, files []string) (map[string]string, error) {
	parts := func(name string) []string {
		return strings.Split(path.Clean(filepath.ToSlash(strings.TrimPrefix(name, "s3://"))), "/")
	}
	common := parts(files[0])
	narrow := func(other []string) {
		n := 0
		for n < min(len(common), len(other)) && common[n] == other[n] {
			n++
		}
		common = common[:n]
	}
	for _, pattern := range patterns {
		narrow(parts(pattern))
	}
	for _, file := range files {
		all := parts(file)
		narrow(all[:len(all)-1])
	}
	names, originals := map[string]string{}, map[string]string{}
	for _, file := range files {
		rest := slices.DeleteFunc(parts(file)[len(common):], func(part string) bool { return part == ".." || strings.HasSuffix(part, ":") })
		name := path.Join(KeptDir, path.Join(rest...))
		if file == corpus.StdinName {
			name = KeptDir + "stdin"
		}
		if other, taken := originals[name]; taken && other == file {
			return nil, fmt.Errorf("the corpus names %s twice", file)
		} else if taken {
			return nil, fmt.Errorf("%s and %s would both be kept as %s; give their absolute paths", other, file, name)
		}
		names[file], originals[name] = name, file
	}
	return names, nil
}

// cut returns at least one piece of each file. Parquet stays whole, because its copies could not be joined.
func (p *filterPlan) cut(ctx context.Context, names []string) (pieces []corpus.Piece, _ error) {
	whole, err := p.inputs.Cut(ctx, names, p.spec.Format(), shards.Whole)
	if err != nil {
		return nil, err
	}
	if len(whole) == 0 {
		return nil, fmt.Errorf("%s is empty", names[0])
	}
	size := corpus.ShardBytes(corpus.TextBytes(whole))
	for _, name := range names {
		next := []corpus.Piece{{File: name}}
		if len(whole) > 0 && whole[0].File == name {
			next, whole = whole[:1], whole[1:]
		}
		if next[0].Bytes > size && next[0].Bytes == next[0].End { // its range counts bytes of plain text
			if next, err = p.inputs.Cut(ctx, []string{name}, p.spec.Format(), size); err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, next...)
	}
	return pieces, nil
}

func (p *filterPlan) checkRecords(ctx context.Context, su *plan.Setup, pieces []corpus.Piece) error {
	const tried = 1000
	if err := p.inputs.TryFirstRecords(ctx, pieces, p.spec.Format()); err != nil || p.spec.IDField == "" {
		return err
	}
	first := pieces[max(slices.IndexFunc(pieces, func(p corpus.Piece) bool { return p.Bytes > 0 }), 0)].File
	found, err := p.inputs.HasRecord(ctx, first, p.spec.Format(), tried, func(r corpus.Record) bool { return r.ID != "" })
	if err == nil && !found {
		return su.Job.Errorf("id_field", "the records at the start of %s have no field %q", first, p.spec.IDField)
	}
	return err
}

func (p *filterPlan) openRater(ctx context.Context, su *plan.Setup) error {
	model, err := p.noteModel(ctx, su, "model", p.spec.Model)
	if err != nil {
		return err
	}
	against, err := p.noteModel(ctx, su, "against", p.spec.Against)
	if err != nil {
		return err
	}
	given, err := p.spec.ReadTokenizer(ctx)
	if err != nil {
		return err
	}
	if given.Subwords != nil {
		su.NoteInput("tokenizer", given.Subwords.File())
	}
	su.Show(progress.Status("Opening the model"))
	defer su.Show(progress.Status(""))
	if p.rater, err = openRater(ctx, model, against, given); err != nil {
		return err
	}
	runtime.AddCleanup(p.rater, closeAll, p.rater.scorers())
	if err := p.rater.check(p.spec); err != nil || len(p.spec.ExcludeOverlap) == 0 {
		return err
	}
	names, err := p.inputs.Find(ctx, "exclude_overlap", p.spec.ExcludeOverlap)
	if err != nil {
		return err
	}
	p.rater.tests, err = readTestSet(ctx, func(use func(corpus.Input) error) error {
		for _, name := range names {
			if err := p.inputs.Read(ctx, name, p.spec.overlapFormat(), use); err != nil {
				return err
			}
		}
		return nil
	}, su.Warn)
	return err
}

// noteModel fingerprints a model, and returns where it is to be opened.
func (p *filterPlan) noteModel(ctx context.Context, su *plan.Setup, key, location string) (string, error) {
	if location == "" {
		return "", nil
	}
	model, err := p.inputs.FindModel(ctx, key, location)
	return p.inputs.Path(model.Location), err
}
