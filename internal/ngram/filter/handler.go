package filter

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/pkg/ngram"
)

var (
	// linesTask counts the lines of a piece, so that those of the next can be numbered.
	linesTask = task.Type[linesIn, int64]{Kind: kindName, Name: "lines"}
	// shardTask makes a pass over one shard.
	shardTask = task.Type[shardIn, shardOut]{Kind: kindName, Name: "shard"}
)

type linesIn struct {
	Piece  corpus.Piece
	Inputs shards.Sources
}

type shardIn struct {
	Pieces []corpus.Piece
	Format corpus.Format
	Inputs shards.Sources
	Stored string // the input that holds the ratings, if they are known
	Rater  raterBlobs
	Choice choice
	Copy   bool // write the records that are kept
	Tasks  int  // in the stage
}

// raterBlobs is a rater as workers fetch it. It is zero if only the coordinator's own workers will need it.
type raterBlobs struct {
	Model, Against, Tests, Subwords task.Blob
	Given                           ngram.Tokenizer
}

type shardOut struct {
	Scores task.Blob
	Kept   []task.Blob // by piece
	Tally  Tally
}

// raterKey names the rater that the slots of a worker share.
const raterKey = "rater"

func countLines(_ context.Context, a plan.Attempt, in linesIn) (int64, error) {
	file := in.Inputs.Open(a, in.Piece.File)
	defer file.Close()
	return corpus.Lines(in.Piece.File, file, in.Piece.Range)
}

func filterShard(ctx context.Context, a plan.Attempt, in shardIn) (out shardOut, err error) {
	w := shardPass{shardIn: in, attempt: a, pass: pass{choice: in.Choice}}
	if in.Stored == "" {
		w.rater, err = plan.Cached(a, raterKey, func() (*rater, error) { return in.Rater.fetch(ctx, a) })
	} else {
		file := in.Inputs.Open(a, in.Stored)
		defer file.Close()
		w.stored, err = newScoresReader(in.Stored, file, in.Choice.Features)
	}
	if err != nil {
		return out, err
	}
	out.Scores, err = shards.WriteBlob(a, "scores", func(blob io.Writer) error {
		w.scores = newScoresWriter(blob, in.Choice.Features)
		for _, piece := range in.Pieces {
			kept, err := w.readPiece(ctx, piece)
			if err != nil {
				return err
			}
			out.Kept = append(out.Kept, kept)
		}
		return w.scores.close()
	})
	out.Tally = w.tally
	return out, err
}

// A shardPass is the state of one shardTask.
type shardPass struct {
	shardIn
	pass
	attempt plan.Attempt
	scores  *scoresWriter
	done    int64 // bytes of text
}

func (w *shardPass) readPiece(ctx context.Context, piece corpus.Piece) (task.Blob, error) {
	file := w.Inputs.Open(w.attempt, piece.File)
	defer file.Close()
	read := func(kept io.Writer) error {
		passedOver, err := corpus.Copy(kept, piece.File, file, piece.Range, w.Format, func(in corpus.Input) error { return w.readInput(ctx, in) })
		w.tally.PassedOver.Add(passedOver)
		return err
	}
	if !w.Copy {
		return task.Blob{}, read(nil)
	}
	return shards.WriteBlob(w.attempt, "kept", read)
}

func (w *shardPass) readInput(ctx context.Context, in corpus.Input) error {
	// Slots that a stage of few tasks leaves idle serve as threads.
	slot, axis := w.attempt.Slot(), w.choice.axis()
	threads := max(int(slot.WorkerMemory/max(slot.Memory, 1))/w.Tasks, 1)
	return w.read(ctx, in, threads, func(batch []Rated) error {
		for i := range batch {
			r := &batch[i]
			w.tally.illustrate(axis, in.Name, r)
			w.done += int64(len(r.Text))
			if !w.Copy || !r.Result.Kept {
				continue
			}
			if err := in.Keep(r.Record); err != nil {
				return err
			}
		}
		w.attempt.Advance(w.done)
		return w.scores.add(in.Name, batch)
	})
}

// fetch copies the models to this machine and maps them. The mappings outlive the attempt's files.
func (b raterBlobs) fetch(ctx context.Context, a plan.Attempt) (*rater, error) {
	model, err := download(a, b.Model)
	if err != nil {
		return nil, err
	}
	var against string
	var tests testSet
	if !b.Against.IsZero() {
		if against, err = download(a, b.Against); err != nil {
			return nil, err
		}
	}
	if !b.Tests.IsZero() {
		data, err := a.Read(b.Tests)
		if err != nil {
			return nil, err
		}
		tests = decodeTestSet(data)
	}
	if !b.Subwords.IsZero() {
		if b.Given.Subwords, err = shards.FetchSubwords(a, b.Subwords); err != nil {
			return nil, err
		}
	}
	r, err := openRater(ctx, model, against, b.Given)
	if err != nil {
		return nil, err
	}
	r.tests = tests
	runtime.AddCleanup(r, closeAll, r.scorers())
	return r, nil
}

func download(a plan.Attempt, blob task.Blob) (path string, _ error) {
	dir, err := a.TempDir()
	if err != nil {
		return "", err
	}
	content, err := a.Open(blob)
	if err != nil {
		return "", err
	}
	defer content.Close()
	f, err := os.CreateTemp(dir, "model-")
	if err != nil {
		return "", err
	}
	const hugePage = 2 << 20 // written in such pieces, the file may be cached in them
	_, err = bufio.NewReaderSize(struct{ io.Reader }{content}, hugePage).WriteTo(struct{ io.Writer }{f})
	return f.Name(), errors.Join(err, f.Close())
}
