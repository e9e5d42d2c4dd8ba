package ngram

import (
	"context"
	"io"
	"runtime"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

// arpaTask writes the stretch of an ARPA file that some consecutive Parquet files hold.
var arpaTask = task.Type[arpaIn, task.Blob]{Kind: "ngram", Name: "arpa"}

type arpaIn struct {
	Summary  lmfile.Summary
	From, To int            // among the files of n-grams
	Inputs   shards.Sources // by their names in the run folder
}

// arpaPieceBytes of Parquet make a piece of ARPA that is large enough for S3 to join.
const arpaPieceBytes = 8 << 20

// writeARPA has workers write the file where no byte of it need then pass through the coordinator.
// fresh holds the blobs of any files that have just been published, which the store still has.
func (p *ngramPlan) writeARPA(ctx context.Context, s *plan.Run, summary lmfile.Summary, fresh map[string]task.Blob) error {
	if !s.Cluster || !s.JoinsInPlace() {
		s.Show(progress.Status("Writing " + lmfile.ARPAFile))
		model := &lmfile.Run{Summary: summary, Location: s.Folder.Location, Open: func(name string) (lmfile.File, error) { return s.Folder.OpenFile(ctx, name) }}
		return s.Folder.Write(ctx, lmfile.ARPAFile, func(w io.Writer) error { return lmfile.WriteARPA(ctx, w, model, runtime.GOMAXPROCS(0)) })
	}
	sources, err := p.modelSources(ctx, s, summary.Files(), fresh)
	if err != nil {
		return err
	}
	summary = lmfile.Summary{Settings: summary.Settings, Order: summary.Order, Ngrams: summary.Ngrams, PartitionRecords: make([]int64, len(summary.PartitionRecords))}
	const mostPieces = 5000 // of the 10,000 that S3 joins
	var total int64
	for name := range sources {
		total += sources.Size(name)
	}
	pieceBytes := max(arpaPieceBytes, total/mostPieces)
	var ins []arpaIn
	stage := plan.Stage{Name: "arpa", Title: "Writing " + lmfile.ARPAFile, Unit: "B"}
	for i, name := range summary.NgramFiles() {
		if len(ins) == 0 || stage.Sizes[len(ins)-1] >= pieceBytes {
			words := shards.Sources{lmfile.VocabFile: sources[lmfile.VocabFile], lmfile.TokenizerFile: sources[lmfile.TokenizerFile]}
			ins, stage.Sizes = append(ins, arpaIn{summary, i, i, words}), append(stage.Sizes, 0)
		}
		last := len(ins) - 1
		ins[last].To, ins[last].Inputs[name] = i+1, sources[name]
		stage.Sizes[last] += sources.Size(name)
	}
	pieces, err := plan.RunAll(ctx, s, arpaTask, stage, ins)
	if err != nil {
		return err
	}
	return s.PublishJoined(ctx, pieces, lmfile.ARPAFile)
}

func (p *ngramPlan) modelSources(ctx context.Context, s *plan.Run, files []string, fresh map[string]task.Blob) (shards.Sources, error) {
	sources := shards.Sources{}
	var paths []string
	for _, name := range files {
		if blob, isFresh := fresh[name]; isFresh {
			sources[name] = []task.Source{{Size: blob.Size, Blob: blob}}
		} else {
			paths = append(paths, s.Folder.Path(name))
		}
	}
	shared, err := p.inputs.Share(ctx, s, [][]string{paths})
	for _, name := range files {
		if err == nil && sources[name] == nil {
			sources[name] = shared[0][s.Folder.Path(name)]
		}
	}
	return sources, err
}

func writeARPAPiece(ctx context.Context, a plan.Attempt, in arpaIn) (task.Blob, error) {
	model := &lmfile.Run{Summary: in.Summary, Open: func(name string) (lmfile.File, error) { return in.Inputs.Open(a, name), nil }}
	w, err := plan.Cached(a, "arpa", func() (*lmfile.ARPAWriter, error) { return lmfile.NewARPAWriter(model) })
	if err != nil {
		return task.Blob{}, err
	}
	return shards.WriteBlob(a, "arpa", func(out io.Writer) error { return w.WriteFiles(ctx, out, model, in.From, in.To) })
}
