package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// blobs implements plan.Blobs, which describes its exported methods.
type blobs struct {
	link  *link
	store store.Store

	mu      sync.Mutex           // guards uploads
	uploads map[string]task.Blob // what this process has uploaded, by name
}

func newBlobs(l *link) *blobs {
	return &blobs{link: l, store: l.store(), uploads: map[string]task.Blob{}}
}

// forgetUpload deletes an upload that is damaged, so that the next pass over the plan makes it again.
func (b *blobs) forgetUpload(ctx context.Context, blob task.Blob) error {
	b.mu.Lock()
	clear(b.uploads)
	b.mu.Unlock()
	return b.store.Delete(ctx, blob.Name)
}

// storeOf returns where the coordinator reads a blob: kept ones come from the run folder.
func (b *blobs) storeOf(blob task.Blob) store.Store {
	if task.IsKept(blob) {
		return b.link.folder.Blobs()
	}
	return b.store
}

func (b *blobs) Read(ctx context.Context, blob task.Blob) ([]byte, error) {
	return store.ReadBlob(ctx, b.storeOf(blob), blob)
}

func (b *blobs) Publish(ctx context.Context, blob task.Blob, name string) error {
	return b.link.folder.Adopt(ctx, name, b.storeOf(blob), blob)
}

func (b *blobs) PublishJoined(ctx context.Context, blobs []task.Blob, name string) error {
	return b.link.folder.Adopt(ctx, name, b.store, blobs...)
}

func (b *blobs) JoinsInPlace() bool {
	return store.IsURL(b.link.storeLocation) && !b.link.folder.IsLocal()
}

func (b *blobs) Release(ctx context.Context, blobs ...task.Blob) {
	var names []string
	for _, blob := range blobs {
		if !blob.IsZero() && !task.IsKept(blob) {
			names = append(names, blob.Name)
		}
	}
	slices.Sort(names)
	_ = store.Each(slices.Compact(names), func(name string) error { return b.store.Delete(ctx, name) }) // what stays goes with the job
}

func (b *blobs) Upload(ctx context.Context, name string, data []byte) (task.Blob, error) {
	var blob task.Blob
	_, _ = blob.Measurer().Write(data)
	return b.uploadMeasured(ctx, name, blob, store.Bytes(data))
}

// uploadMeasured names a blob after its checksum, so that a resumed run finds it again.
func (b *blobs) uploadMeasured(ctx context.Context, name string, blob task.Blob, fill func(io.Writer) error) (task.Blob, error) {
	blob.Name = fmt.Sprintf("%s%s.%d-%08x", task.Uploads, name, blob.Size, blob.Sum)
	if size, err := b.store.Size(ctx, blob.Name); err == nil && size == blob.Size {
		return blob, nil
	}
	return blob, store.Write(ctx, b.store, blob.Name, store.Volatile, fill)
}

func (b *blobs) UploadFrom(ctx context.Context, name string, fill func(io.Writer) error) (task.Blob, error) {
	return b.uploadOnce(name, func() (task.Blob, error) {
		return store.WriteBlob(ctx, b.store, task.Uploads+name+"."+strings.ToLower(rand.Text()[:10]), store.Volatile, fill)
	})
}

func (b *blobs) uploadOnce(key string, upload func() (task.Blob, error)) (task.Blob, error) {
	b.mu.Lock()
	blob, ok := b.uploads[key]
	b.mu.Unlock()
	if ok {
		return blob, nil
	}
	blob, err := upload()
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.uploads[key] = blob
	}
	return blob, err
}

func (b *blobs) Share(ctx context.Context, path string, offset, size int64) (task.Source, error) {
	canonical, err := store.Canonical(store.LocalPath(ctx, path))
	if err != nil {
		return task.Source{}, err
	}
	f, err := store.OpenFile(ctx, canonical)
	if err != nil {
		return task.Source{}, err
	}
	defer f.Close()
	if b.link.everyWorkerReads(canonical) {
		return task.Source{Path: canonical, FileSize: f.Size(), Offset: offset, Size: size}, nil
	}
	copyRange := func(w io.Writer) error {
		_, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(f, offset, size), make([]byte, min(size+1, 8<<20)))
		return err
	}
	key := fmt.Sprintf("file-%s-%d-%d", store.Fingerprint([]byte(canonical)), offset, size)
	blob, err := b.uploadOnce(key, func() (task.Blob, error) {
		var measured task.Blob
		if err := copyRange(measured.Measurer()); err != nil {
			return measured, err
		}
		return b.uploadMeasured(ctx, key, measured, copyRange)
	})
	return task.Source{Size: size, Blob: blob}, err
}
