// Package shards takes the files of a corpus to the tasks of a job: it finds, fingerprints and cuts them on
// the coordinator, and opens them on a worker, whether or not that may read them where they are.
package shards

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
)

// Inputs are the files of one job, under the names that its tasks and messages give them.
type Inputs struct {
	su    *plan.Setup
	paths map[string]string // by name
	// checksummed counts the bytes that were read for fingerprints.
	checksummed int64
	// packed has the files that are in the pack, by name, and packBytes is its size.
	packed    map[string]member
	packBytes int64
}

// NewInputs returns a job's inputs, of which there are none yet.
func NewInputs(su *plan.Setup) *Inputs {
	return &Inputs{su: su, paths: map[string]string{}, packed: map[string]member{}}
}

// AtOnce calls do for each number below n, several at a time, because each may wait for S3.
func AtOnce(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	const requests = 16
	return atMost(ctx, requests, n, do)
}

// atMost is AtOnce with so many goroutines. One for each call would cost as much as reading a small file.
func atMost(ctx context.Context, goroutines, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, goroutines) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				if err = ctx.Err(); err == nil {
					err = do(ctx, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Find fingerprints the files that the patterns of a key name, and returns their names.
func (in *Inputs) Find(ctx context.Context, key string, patterns []string) ([]string, error) {
	found, err := corpus.Find(ctx, patterns)
	if err != nil {
		return nil, err
	}
	if others := found.PassedOver(); others.Count > 0 {
		in.su.Warn("%s", others)
	}
	names := make([]string, len(found.Files))
	for i, path := range found.Files {
		names[i] = corpus.NameOf(path)
		if _, known := in.paths[names[i]]; !known && path == corpus.Stdin {
			if err := in.savePipe(ctx, names[i], path); err != nil {
				return nil, err
			}
		}
	}
	return names, in.Note(ctx, names, func(i int) string { return fmt.Sprintf("%s file %d (%s)", key, i+1, filepath.Base(names[i])) })
}

// Path returns where an input is on the coordinator.
func (in *Inputs) Path(name string) string { return cmp.Or(in.paths[name], name) }

// checksumBytes is the most that a coordinator reads for fingerprints. Further files go by their size and time.
const checksumBytes = 1 << 30

// Note fingerprints files, so that the run is not resumed with others, and lets this process's workers read them.
func (in *Inputs) Note(ctx context.Context, names []string, label func(i int) string) error {
	if len(names) == 0 {
		return nil
	}
	folder, err := run.At(ctx, in.su.Out)
	if err != nil {
		return err
	}
	recorded := folder.Inputs[min(len(in.su.Inputs), len(folder.Inputs)):]
	infos, err := in.stat(ctx, names)
	if err != nil {
		return err
	}
	inputs := make([]run.Input, len(names))
	for i, info := range infos {
		inputs[i].Label = label(i)
		if info == nil {
			continue
		}
		in.checksummed += info.Size()
		// A run goes on with the sort of fingerprint that it began with.
		byContent := i < len(recorded) && !store.IsByTime(recorded[i].Fingerprint)
		if in.checksummed > checksumBytes && !byContent {
			inputs[i].Fingerprint = store.FingerprintByTime(info)
		}
	}
	if err := in.pack(ctx, names, infos, inputs); err != nil {
		return err
	}
	for _, name := range names {
		if _, isPacked := in.packed[name]; isPacked {
			in.su.Copied = append(in.su.Copied, name)
		} else {
			in.su.Files = append(in.su.Files, in.Path(name))
		}
	}
	err = AtOnce(ctx, len(names), func(ctx context.Context, i int) (err error) {
		if inputs[i].Fingerprint == "" {
			inputs[i].Fingerprint, err = store.FingerprintFile(ctx, in.Path(names[i]))
		}
		return err
	})
	in.su.Inputs = append(in.su.Inputs, inputs...)
	return err
}

// stat describes the names that are files on this machine, and gives nil for the others. It saves those that are pipes.
func (in *Inputs) stat(ctx context.Context, names []string) ([]fs.FileInfo, error) {
	infos, isPipe := make([]fs.FileInfo, len(names)), make([]bool, len(names))
	err := AtOnce(ctx, len(names), func(_ context.Context, i int) (err error) {
		if _, isCopy := in.paths[names[i]]; isCopy || store.IsURL(names[i]) {
			return nil
		}
		path := store.LocalPath(ctx, names[i])
		if infos[i], err = os.Stat(path); err == nil && textio.IsStreamWithInfo(path, infos[i]) {
			infos[i], isPipe[i] = nil, true
		}
		return err
	})
	for i, name := range names {
		if _, saved := in.paths[name]; err == nil && isPipe[i] && !saved {
			err = in.savePipe(ctx, name, name)
		}
	}
	return infos, err
}

// savePipe copies a pipe to a file, which tasks can read by ranges and more than once.
func (in *Inputs) savePipe(ctx context.Context, name, path string) error {
	pipe, err := store.OpenFile(ctx, path)
	if err != nil {
		return err
	}
	defer pipe.Close()
	return in.Save(name, io.NewSectionReader(pipe, 0, pipe.Size()))
}

// Save makes an input of text that is in no file.
func (in *Inputs) Save(name string, text io.Reader) error {
	f, err := os.CreateTemp(in.su.TempDir, "input-*")
	if err != nil {
		return err
	}
	in.paths[name], in.su.Files = f.Name(), append(in.su.Files, f.Name())
	_, err = io.Copy(f, text)
	return errors.Join(err, f.Close())
}

// Open opens an input on the coordinator.
func (in *Inputs) Open(ctx context.Context, name string) (store.File, error) {
	s, isPacked := in.packed[name]
	if !isPacked {
		return store.OpenFile(ctx, in.Path(name))
	}
	pack, err := in.Open(ctx, packName)
	if err != nil {
		return nil, err
	}
	return store.Section(pack, s.offset, s.size), nil
}

// Read calls use with the records of a whole input, on the coordinator.
func (in *Inputs) Read(ctx context.Context, name string, format corpus.Format, use func(corpus.Input) error) error {
	f, err := in.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = corpus.Read(name, f, corpus.Range{End: f.Size()}, format, use)
	return err
}

// Whole is the size at which Cut gives one piece for each file.
const Whole = math.MaxInt64

// Cut divides inputs into pieces of about size bytes of text. An empty file has none.
func (in *Inputs) Cut(ctx context.Context, names []string, format corpus.Format, size int64) ([]corpus.Piece, error) {
	pieces := make([][]corpus.Piece, len(names))
	open := in.Open
	if len(in.packed) > 0 {
		pack, err := in.Open(ctx, packName)
		if err != nil {
			return nil, err
		}
		defer pack.Close()
		open = func(ctx context.Context, name string) (store.File, error) {
			if s, isPacked := in.packed[name]; isPacked {
				return store.Section(store.LeftOpen(pack), s.offset, s.size), nil
			}
			return in.Open(ctx, name)
		}
	}
	err := AtOnce(ctx, len(names), func(ctx context.Context, i int) error {
		f, err := open(ctx, names[i])
		if err != nil {
			return err
		}
		defer f.Close()
		ranges, err := corpus.Cut(names[i], f, format, size)
		for _, r := range ranges {
			pieces[i] = append(pieces[i], corpus.Piece{File: names[i], Range: r})
		}
		return err
	})
	return slices.Concat(pieces...), err
}

// Divide cuts whole files, as Cut gave them, into pieces of about size bytes of text. It opens only those that are larger.
func (in *Inputs) Divide(ctx context.Context, whole []corpus.Piece, format corpus.Format, size int64) ([]corpus.Piece, error) {
	pieces := make([][]corpus.Piece, len(whole))
	err := AtOnce(ctx, len(whole), func(ctx context.Context, i int) (err error) {
		pieces[i] = whole[i : i+1]
		if whole[i].Bytes >= size {
			pieces[i], err = in.Cut(ctx, []string{whole[i].File}, format, size)
		}
		return err
	})
	return slices.Concat(pieces...), err
}

// TryFirstRecords finds a wrong text_field or encoding before there is a run folder to replace. Under
// skip_invalid it also tries each file that is cut in ranges, of which no task sees whether any record is good.
func (in *Inputs) TryFirstRecords(ctx context.Context, pieces []corpus.Piece, format corpus.Format) error {
	for i, piece := range pieces {
		isCut := piece.Start == 0 && i+1 < len(pieces) && pieces[i+1].Start > 0
		if i > 0 && (!format.SkipInvalid || !isCut) {
			continue
		}
		if _, err := in.HasRecord(ctx, piece.File, format, 1, func(corpus.Record) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("enough records have been read")

// HasRecord reports whether one of the first records of an input is as wanted.
func (in *Inputs) HasRecord(ctx context.Context, name string, format corpus.Format, first int, wanted func(corpus.Record) bool) (found bool, _ error) {
	err := in.Read(ctx, name, format, func(records corpus.Input) error {
		for ; first > 0 && !found; first-- {
			record, err := records.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			found = wanted(record)
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return found, nil
	}
	return found, err
}
