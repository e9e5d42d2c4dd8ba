package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Blob refers to a range of bytes in a store, with their CRC-32C.
type Blob struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size"`
	Sum    uint32 `json:"sum"`
}

// IsZero reports whether b refers to nothing.
func (b Blob) IsZero() bool { return b.Name == "" }

// Fingerprint is what [Fingerprint] gives for the bytes of b.
func (b Blob) Fingerprint() string { return fmt.Sprintf("%d-%08x", b.Size, b.Sum) }

func (b *Blob) add(p []byte) {
	b.Size += int64(len(p))
	b.Sum = crc32.Update(b.Sum, castagnoli, p)
}

// Measurer returns a writer that adds what it is given to the size and checksum of b.
func (b *Blob) Measurer() io.Writer { return measurer{b} }

type measurer struct{ blob *Blob }

func (m measurer) Write(p []byte) (int, error) {
	m.blob.add(p)
	return len(p), nil
}

// A DamageError reports a blob that is missing, cut short or changed.
type DamageError struct {
	Blob Blob
	How  string
}

func (e *DamageError) Error() string { return fmt.Sprintf("%s is %s", e.Blob.Name, e.How) }

// A BlobWriter writes a blob and keeps its checksums.
type BlobWriter struct {
	out        Writer
	whole, cut Blob
}

// CreateBlob starts a blob in s.
func CreateBlob(ctx context.Context, s Store, name string, d Durability) (*BlobWriter, error) {
	out, err := s.Create(ctx, name, d)
	if err != nil {
		return nil, err
	}
	return &BlobWriter{out: out, whole: Blob{Name: name}, cut: Blob{Name: name}}, nil
}

func (w *BlobWriter) Write(p []byte) (int, error) {
	w.whole.add(p)
	if w.cut.Offset == 0 {
		w.cut = w.whole
	} else {
		w.cut.add(p)
	}
	return w.out.Write(p)
}

// Cut returns the range written since the last Cut. It is readable after Commit.
func (w *BlobWriter) Cut() Blob {
	cut := w.cut
	w.cut = Blob{Name: cut.Name, Offset: w.whole.Size}
	return cut
}

// Commit makes the blob appear, and returns the whole of it.
func (w *BlobWriter) Commit() (Blob, error) { return w.whole, w.out.Commit() }

// Abort discards the blob, unless it is committed.
func (w *BlobWriter) Abort() { w.out.Abort() }

// WriteBlob makes a checksummed blob of what fill writes.
func WriteBlob(ctx context.Context, s Store, name string, d Durability, fill func(io.Writer) error) (Blob, error) {
	w, err := CreateBlob(ctx, s, name, d)
	if err != nil {
		return Blob{}, err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return Blob{}, err
	}
	return w.Commit()
}

// OpenBlob reads b from s. The read that would give the last byte gives a
// *DamageError instead if the bytes are not the ones that were written.
func OpenBlob(ctx context.Context, s Store, b Blob) (io.ReadCloser, error) {
	return openChecked(ctx, s, b, func() {})
}

func openChecked(ctx context.Context, s Store, b Blob, intact func()) (io.ReadCloser, error) {
	if b.Offset < 0 || b.Size < 0 {
		return nil, fmt.Errorf("%s has no bytes from %d to %d", b.Name, b.Offset, b.Offset+b.Size)
	}
	r, err := s.Open(ctx, b.Name, b.Offset, b.Size)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &DamageError{b, "missing"}
	}
	if err != nil {
		return nil, err
	}
	return &checkedReader{ReadCloser: r, want: b, intact: intact}, nil
}

type checkedReader struct {
	io.ReadCloser
	want, got Blob
	intact    func()
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.got.add(p[:n])
	switch {
	case r.got.Size == r.want.Size && r.got.Sum != r.want.Sum:
		return 0, &DamageError{r.want, "corrupt"}
	case r.got.Size == r.want.Size:
		r.intact()
	case err == io.EOF:
		return 0, &DamageError{r.want, "cut short"}
	}
	return n, err
}

// ReadBlob returns the bytes of b, checked.
func ReadBlob(ctx context.Context, s Store, b Blob) ([]byte, error) {
	// A message could claim any size, so a large one is checked before it is allocated.
	if b.Size > 64<<20 {
		if size, err := s.Size(ctx, b.Name); err == nil && size < b.Size {
			return nil, &DamageError{b, "cut short"}
		}
	}
	r, err := OpenBlob(ctx, s, b)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, b.Size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	return data, nil
}

// CopyBlob writes the bytes of b to w, checked.
func CopyBlob(ctx context.Context, w io.Writer, s Store, b Blob) error {
	r, err := OpenBlob(ctx, s, b)
	if err != nil {
		return err
	}
	defer r.Close()
	// Hiding ReadFrom keeps io.Discard from choosing its own small buffer.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, r, make([]byte, min(b.Size+1, 256<<10)))
	return err
}

// Verify returns a *DamageError if b is not intact in s.
func Verify(ctx context.Context, s Store, b Blob) error { return CopyBlob(ctx, io.Discard, s, b) }

// An Audit remembers the blobs that were opened but not read to their end.
// A decoder may choke on corrupt bytes before the checksum is reached; the
// audit then tells that from a real failure.
type Audit struct {
	mu        sync.Mutex // guards unchecked
	unchecked map[Blob]Store
}

// Open is OpenBlob, remembered.
func (a *Audit) Open(ctx context.Context, s Store, b Blob) (io.ReadCloser, error) {
	r, err := openChecked(ctx, s, b, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.unchecked, b)
	})
	if err == nil && b.Size > 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.unchecked == nil {
			a.unchecked = map[Blob]Store{}
		}
		a.unchecked[b] = s
	}
	return r, err
}

// Settle verifies and forgets the blobs that are still unchecked.
func (a *Audit) Settle(ctx context.Context) error {
	a.mu.Lock()
	unchecked := a.unchecked
	a.unchecked = nil
	a.mu.Unlock()
	for b, s := range unchecked {
		if err := Verify(ctx, s, b); err != nil {
			return err
		}
	}
	return nil
}
