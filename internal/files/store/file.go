package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
)

// A File is read at any offset, from any number of goroutines.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Section returns size bytes of f from offset. Closing it closes f.
func Section(f File, offset, size int64) File {
	return section{io.NewSectionReader(f, offset, size), f}
}

type section struct {
	*io.SectionReader
	io.Closer
}

// FromOS returns an open file as a File. It closes f if it fails.
func FromOS(f *os.File) (File, error) {
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder, not a file", f.Name())
	} else if err == nil && !info.Mode().IsRegular() { // its size is 0, so it would read as empty
		err = fmt.Errorf("%s is a pipe or a device, which cannot be read twice; save it to a file first", f.Name())
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return section{io.NewSectionReader(f, 0, info.Size()), f}, nil
}

// OpenIn opens a blob of s for random access.
func OpenIn(ctx context.Context, s Store, name string) (File, error) {
	if dir, ok := s.(Dir); ok {
		f, err := dir.openFile(name)
		if err != nil {
			return nil, err
		}
		return FromOS(f)
	}
	f := remoteFile{ctx: ctx, store: s, name: name}
	var err error
	if bucket, ok := s.(s3); ok {
		f.info, err = bucket.stat(ctx, name)
	} else {
		f.info.Size, err = s.Size(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// A remoteFile makes a request of each read.
type remoteFile struct {
	ctx   context.Context
	store Store
	name  string
	info  s3Info
}

func (f remoteFile) Size() int64  { return f.info.Size }
func (f remoteFile) Close() error { return nil }

func (f remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	r, err := f.store.Open(f.ctx, f.name, offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer r.Close()
	n, err := io.ReadFull(r, p)
	if err == io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one is a broken connection, not a short blob
		err = io.EOF
	}
	return n, err
}

// splitURL returns the bucket of an s3:// URL and the key within it.
func splitURL(location string) (s3, string, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	s, err := newS3(s3Scheme + bucket)
	return s, key, err
}

// OpenFile opens a user's file, given by path or by s3:// URL. It may be a pipe: see [WithPipes].
func OpenFile(ctx context.Context, location string) (File, error) {
	return openAtMost(ctx, location, math.MaxInt64)
}

// openAtMost stops reading a pipe, which may have no end, after so many bytes.
func openAtMost(ctx context.Context, location string, most int64) (File, error) {
	location, err := Use(ctx, location)
	if err != nil {
		return nil, err
	}
	if IsPipe(location) {
		return openPipe(ctx, location, most)
	}
	if !IsURL(location) {
		f, err := os.Open(location)
		if err != nil {
			return nil, err
		}
		return FromOS(f)
	}
	bucket, key, err := splitURL(location)
	if err != nil {
		return nil, err
	}
	return OpenIn(ctx, bucket, key)
}

// ListURL returns the objects whose s3:// URLs start with prefix, by URL.
func ListURL(ctx context.Context, prefix string) ([]Info, error) {
	if _, err := Use(ctx, prefix); err != nil {
		return nil, err
	}
	bucket, key, err := splitURL(prefix)
	if err != nil {
		return nil, err
	}
	found, err := bucket.List(ctx, key)
	for i := range found {
		found[i].Name = bucket.Locate(found[i].Name)
	}
	return found, err
}

// Fingerprint returns a short text that changes when data does.
func Fingerprint(data []byte) string {
	return Blob{Size: int64(len(data)), Sum: crc32.Checksum(data, castagnoli)}.Fingerprint()
}

// FingerprintFile is Fingerprint for a user's file. To spare a pass over a
// huge corpus, it trusts the ETag in S3, and the time of a file above 1 GiB.
func FingerprintFile(ctx context.Context, location string) (string, error) {
	location, err := Use(ctx, location)
	if err != nil {
		return "", err
	}
	f, err := OpenFile(ctx, location)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if IsURL(location) {
		return ETagFingerprint(f), nil
	}
	if info, err := os.Stat(location); err == nil && info.Size() > 1<<30 {
		return FingerprintByTime(info), nil
	}
	var blob Blob
	_, err = io.Copy(blob.Measurer(), io.NewSectionReader(f, 0, f.Size()))
	return blob.Fingerprint(), err
}

// ETagFingerprint returns the fingerprint of an open object in S3, and "" for any other file.
func ETagFingerprint(f File) string {
	if remote, ok := f.(remoteFile); ok {
		return fmt.Sprintf("%d-%s", remote.info.Size, remote.info.ETag)
	}
	return ""
}

// FingerprintByTime is a fingerprint that needs no reading, and that a copy of the file does not share.
func FingerprintByTime(info fs.FileInfo) string {
	return fmt.Sprintf("%d-t%d", info.Size(), info.ModTime().Unix())
}

// IsByTime reports whether FingerprintByTime made a fingerprint.
func IsByTime(fingerprint string) bool { return strings.Contains(fingerprint, "-t") }

// ReadInput returns a user's file, as OpenFile finds it, of at most so many bytes. what names its purpose, for the error.
func ReadInput(ctx context.Context, what, path string, most int64) ([]byte, error) {
	f, err := openAtMost(ctx, path, most+1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the %s file %s does not exist", what, path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the %s file: %w", what, err)
	}
	defer f.Close()
	if f.Size() > most {
		return nil, fmt.Errorf("the %s file %s is larger than %d MiB, which is the limit", what, path, most>>20)
	}
	content := make([]byte, f.Size())
	_, err = io.ReadFull(io.NewSectionReader(f, 0, f.Size()), content)
	return content, err
}
