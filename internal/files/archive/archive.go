// Package archive reads and writes compressed files.
package archive

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// HeadSize is how many bytes tell the kind of a file.
const HeadSize = 10

// readSize keeps the requests few when the file is remote.
const readSize = 1 << 20

// zstdWindow is the largest that the zstd program writes, under --long=31. Only a file that asks for it costs so much memory.
const zstdWindow = 1 << 31

// A format is a kind of compressed file. It is known by its first bytes, because standard input has no name.
type format struct {
	name, ext string
	magic     []string // any of these, in hexadecimal, with a dot for any digit
	open      func(io.Reader) (io.Reader, error)
}

var formats = []format{
	{"gzip", ".gz", []string{"1f8b"}, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"zstd", ".zst", []string{"28b52ffd", "5.2a4d18"}, func(r io.Reader) (io.Reader, error) {
		// With one thread it starts no goroutine, so needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
	}},
	{"bzip2", ".bz2", []string{"425a683.314159265359", "425a683.177245385090"}, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{"xz", ".xz", []string{"fd377a585a00"}, func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }},
}

// TrimExt returns the name of a file without the extension of an archive, if it has one.
func TrimExt(name string) string {
	if ext := path.Ext(name); slices.Contains([]string{".gz", ".zst", ".bz2", ".xz"}, strings.ToLower(ext)) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// ContentExt returns, in lower case, the extension that a file would have if it were not compressed.
func ContentExt(name string) string { return strings.ToLower(path.Ext(TrimExt(name))) }

// Is reports whether a file with these first bytes is an archive.
func Is(head []byte) bool { return formatOf(head) != nil }

func formatOf(head []byte) *format {
	for i := range formats {
		if formats[i].matches(head) {
			return &formats[i]
		}
	}
	return nil
}

func (f *format) matches(head []byte) bool {
	return slices.ContainsFunc(f.magic, func(magic string) bool {
		if len(magic) > 2*len(head) {
			return false
		}
		for i := range len(magic) {
			digit := head[i/2] >> (4 - i%2*4) & 15
			if magic[i] != '.' && magic[i] != "0123456789abcdef"[digit] {
				return false
			}
		}
		return true
	})
}

// Decompress returns the content of r, which may be a gzip, zstd, bzip2 or xz archive.
func Decompress(name string, r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, readSize)
	// One read is enough to see an archive's header, and a person typing lines is not kept waiting.
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	head, _ := buffered.Peek(min(HeadSize, buffered.Buffered()))
	kind := formatOf(head)
	if kind == nil {
		return buffered, nil
	}
	a := &archiveReader{name: name, kind: kind, source: &watchedReader{Reader: buffered}}
	var err error
	if a.content, err = kind.open(bufio.NewReaderSize(a.source, 32<<10)); err != nil {
		return nil, a.explain(err)
	}
	return a, nil
}

// watchedReader tells a failing disk or network apart from a damaged archive.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

type archiveReader struct {
	name    string
	kind    *format
	source  *watchedReader
	content io.Reader
}

func (a *archiveReader) Read(p []byte) (int, error) {
	n, err := a.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.explain(err)
	}
	return n, err
}

func (a *archiveReader) explain(err error) error {
	if a.source.err != nil {
		return fmt.Errorf("%s: %w", a.name, a.source.err)
	}
	return badinput.Errorf("%s: the %s archive is truncated or damaged (%v); copy or download it again", a.name, a.kind.name, err)
}

// Compress returns a writer that compresses as the name's extension says, if it says anything.
// Closing it leaves w open.
func Compress(name string, w io.Writer) (io.WriteCloser, error) {
	switch strings.ToLower(path.Ext(name)) {
	case ".gz":
		return gzip.NewWriter(w), nil
	case ".zst":
		return zstd.NewWriter(w)
	case ".xz":
		return xz.NewWriter(w)
	case ".bz2":
		return bzip2writer.NewWriter(w, nil)
	}
	return plainWriter{w}, nil
}

// CompressLike is Compress in the format of content, which Decompress returned.
func CompressLike(content io.Reader, w io.Writer) (io.WriteCloser, error) {
	if a, ok := content.(*archiveReader); ok {
		return Compress(a.kind.ext, w)
	}
	return plainWriter{w}, nil
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }
