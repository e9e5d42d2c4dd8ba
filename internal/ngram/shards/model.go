package shards

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Model is an input that is a run folder or one file.
type Model struct {
	Location string
	// Run is the summary of a run folder, and Files are the inputs that hold its files, by their names in it.
	Run   *lmfile.Summary   `json:",omitempty"`
	Files map[string]string `json:",omitempty"`
}

// FindModel fingerprints a model, which label names in messages.
func (in *Inputs) FindModel(ctx context.Context, label, location string) (Model, error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return in.findModelFile(ctx, label, location)
	}
	trained, err := lmfile.OpenRun(location, func(name string) (lmfile.File, error) { return folder.OpenFile(ctx, name) })
	if err != nil {
		return Model{}, err
	}
	m := Model{location, &trained.Summary, map[string]string{}}
	names, paths := trained.Files(), trained.Files()
	for i, name := range names {
		paths[i], m.Files[name] = folder.Path(name), folder.Path(name)
	}
	return m, in.Note(ctx, paths, func(i int) string { return fmt.Sprintf("%s of %s", names[i], label) })
}

func (in *Inputs) findModelFile(ctx context.Context, label, location string) (Model, error) {
	name := corpus.NameOf(location)
	if location == corpus.Stdin || store.IsPipe(store.LocalPath(ctx, location)) {
		if err := in.savePipe(ctx, name, location); err != nil {
			return Model{}, err
		}
	}
	f, err := in.Open(ctx, name)
	if err != nil {
		return Model{}, fmt.Errorf("%w; a model is the folder of a run, such as runs/NAME, an ARPA file or a KenLM binary file", err)
	}
	defer f.Close()
	return Model{Location: name}, in.Note(ctx, []string{name}, func(int) string { return label })
}

// Names returns the inputs that hold the model.
func (m Model) Names() []string {
	if m.Run == nil {
		return []string{m.Location}
	}
	return slices.Sorted(maps.Values(m.Files))
}

// FetchSubwords returns a SentencePiece model that the coordinator has uploaded.
func FetchSubwords(a plan.Attempt, blob task.Blob) (*ngram.Subwords, error) {
	file, err := a.Read(blob)
	if err != nil {
		return nil, err
	}
	return ngram.ParseSubwords(file)
}
