package shards

// Opening a file costs far more than reading a small one, and each is opened several times, perhaps over a
// network. So many small files are read once, into one temporary file, the pack. Workers get ranges of that.

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
)

const (
	// manyFiles is the fewest that are worth packing, and smallFile the largest size that is.
	manyFiles, smallFile = 32, 128 << 10
	// packBatch is how many files are in memory at once.
	packBatch = 512
	packName  = corpus.PackName
)

// A span is where a file is in the pack.
type span struct{ offset, size int64 }

// A member is a file in the pack, whose header is at start.
type member struct {
	span
	start int64
}

// InPack returns the range of the input corpus.PackName that reads as a file does, if it is there.
func (in *Inputs) InPack(name string) (start, end int64, found bool) {
	m, found := in.packed[name]
	return m.start, m.offset + m.size, found
}

// A smallInput is a file on its way to the pack.
type smallInput struct {
	name    string
	input   *run.Input
	content []byte // nil if it is not small after all
}

// pack adds the small files to the pack, up to checksumBytes, and fingerprints those that are local.
func (in *Inputs) pack(ctx context.Context, names []string, infos []fs.FileInfo, inputs []run.Input) error {
	if len(names) < manyFiles {
		return nil
	}
	var files []*smallInput
	for i, name := range names {
		isSmall := infos[i] != nil && infos[i].Size() <= smallFile && inputs[i].Fingerprint == ""
		if isSmall || store.IsURL(name) {
			files = append(files, &smallInput{name: name, input: &inputs[i]})
		}
	}
	if in.paths[packName] == "" {
		if err := in.Save(packName, io.MultiReader()); err != nil {
			return err
		}
	}
	out, err := os.OpenFile(in.paths[packName], os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<20)
	for batch := range slices.Chunk(files, packBatch) {
		if err != nil || in.packBytes > checksumBytes {
			break
		}
		err = atMost(ctx, store.Overlap, len(batch), func(_ context.Context, i int) error { return batch[i].read(ctx) })
		for _, f := range batch {
			if f.content != nil {
				header := corpus.PackHeader(f.name, len(f.content))
				content := span{in.packBytes + int64(len(header)), int64(len(f.content))}
				in.packed[f.name], in.packBytes = member{content, in.packBytes}, content.offset+content.size
				_, _ = buffered.Write(header) // Flush repeats the error
				_, _ = buffered.Write(f.content)
				f.content = nil
			}
		}
	}
	return errors.Join(err, buffered.Flush(), out.Close())
}

func (f *smallInput) read(ctx context.Context) error {
	file, err := openSmall(ctx, f.name)
	if err != nil {
		return err
	}
	defer file.Close()
	f.input.Fingerprint = store.ETagFingerprint(file)
	if file.Size() > smallFile {
		return nil
	}
	f.content = make([]byte, file.Size())
	_, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size()), f.content)
	f.input.Fingerprint = cmp.Or(f.input.Fingerprint, store.Fingerprint(f.content))
	return err
}

// openSmall opens an object in S3, or a file that has been seen not to be a pipe.
func openSmall(ctx context.Context, name string) (store.File, error) {
	if store.IsURL(name) {
		return store.OpenFile(ctx, name)
	}
	path, err := store.Use(ctx, name)
	if err != nil {
		return nil, err
	}
	// O_NONBLOCK does nothing to a file, but spares the four system calls with which Go would set and clear it.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return store.FromOS(f)
}

// within returns the parts of the pack's blocks that hold a span.
func (s span) within(blocks []task.Source) (parts []task.Source) {
	start := int64(0)
	for _, block := range blocks {
		from, to := max(s.offset, start), min(s.offset+s.size, start+block.Size)
		next := start + block.Size
		if from < to {
			block.Offset, block.Size = block.Offset+from-start, to-from
			parts = append(parts, block)
		}
		start = next
	}
	return parts
}
