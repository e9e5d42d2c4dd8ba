// Package store keeps named blobs in a folder or in S3.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// A Store holds blobs under slash-separated names. No name reaches outside it.
// Reading a blob that is absent gives an error that matches fs.ErrNotExist.
type Store interface {
	// Create starts a blob, which appears whole when it is committed.
	Create(ctx context.Context, name string, d Durability) (Writer, error)
	// Open reads size bytes from offset, or fewer if the blob is shorter.
	Open(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error)
	Size(ctx context.Context, name string) (int64, error)
	// Delete removes a blob, if it is there.
	Delete(ctx context.Context, name string) error
	// Locate says where a name is, for messages.
	Locate(name string) string
}

// A Tree is a Store with folders, which are stores too.
type Tree interface {
	Store
	Sub(dir string) Tree
	// List returns, in order, the blobs whose names start with prefix.
	List(ctx context.Context, prefix string) ([]Info, error)
	// DeleteAll removes every blob under the folder dir; "." is the whole store.
	DeleteAll(ctx context.Context, dir string) error
	// Move renames a blob or a folder, if it is there. Only in a [Dir] does a folder move at one stroke.
	Move(ctx context.Context, from, to string) error
}

// A Writer takes the bytes of a new blob. Abort does nothing after Commit.
type Writer interface {
	io.Writer
	Commit() error
	Abort()
}

// Durability says whether a blob must outlast a power cut.
type Durability bool

const (
	// Durable blobs reach the disk before they appear.
	Durable Durability = true
	// Volatile suits blobs that carry a checksum and can be computed again.
	Volatile Durability = false
)

// Info describes a blob.
type Info struct {
	Name string
	Size int64
}

// ErrFull reports a store that has reached a limit of its own.
var ErrFull = errors.New("the store is full")

// IsFull reports whether err comes from a full disk, quota or store.
func IsFull(err error) bool {
	const windowsDiskFull = syscall.Errno(112)
	if runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull) {
		return true
	}
	return errors.Is(err, ErrFull) || errors.Is(err, syscall.ENOSPC) ||
		errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// An Error is a failure of the store itself, not of the data in it.
type Error struct {
	Op, Where string
	Err       error
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s: %v", e.Op, e.Where, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Fail describes err, if it is not nil, as a failure of op on a blob of s.
func Fail(s Store, op, name string, err error) error {
	if err == nil {
		return nil
	}
	if path := (*fs.PathError)(nil); errors.As(err, &path) {
		err = path.Err
	}
	return &Error{Op: op, Where: s.Locate(name), Err: err}
}

// CheckName refuses a name that could reach outside a store.
func CheckName(name string) error {
	if !fs.ValidPath(name) || strings.ContainsAny(name, "\\\x00") {
		return fmt.Errorf("%q is not a name inside the store", name)
	}
	return nil
}

// At returns the store at a folder or an s3://BUCKET/PREFIX. It creates nothing.
func At(location string) (Tree, error) {
	if IsURL(location) {
		return newS3(location)
	}
	if strings.Contains(location, "://") {
		return nil, fmt.Errorf("%s is neither a folder nor s3://BUCKET/PREFIX", location)
	}
	return Dir{root: location, prefix: "."}, nil
}

// Write makes a blob of what fill writes.
func Write(ctx context.Context, s Store, name string, d Durability, fill func(io.Writer) error) error {
	w, err := s.Create(ctx, name, d)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Commit()
}

// Bytes returns a fill function, for Write and its like, that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// ToEnd is the size that reads a blob to its end.
const ToEnd = -1

// ReadAll returns the whole of a blob.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	r, err := s.Open(ctx, name, 0, ToEnd)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Overlap is how many calls to a store are worth having under way at once, to hide its distance.
const Overlap = 64

// Each calls do for all the items, [Overlap] at a time, and returns the first error, after which it starts no more.
func Each[T any](items []T, do func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(Overlap)
	for _, item := range items {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
