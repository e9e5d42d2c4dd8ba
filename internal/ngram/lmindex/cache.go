package lmindex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// places returns where the index may be: beside the model, or else in the user's cache.
func (m *Model) places() []string {
	if m.piped {
		return nil
	}
	var paths []string
	identity := m.Location
	if m.beside != "" {
		paths = append(paths, m.beside)
		identity, _ = filepath.Abs(m.Location) // on failure all models share one place, and the stamp tells them apart
	}
	if cache, err := os.UserCacheDir(); err == nil {
		paths = append(paths, filepath.Join(cache, "bayesq", fmt.Sprintf("%016x.index", xxhash.Sum64String(identity))))
	}
	return paths
}

// smallModel is the most n-grams that are indexed in a few hundredths of a second, and so not worth a file.
const smallModel = 100_000

// Load returns the index of the run folder or ARPA file at path, or the index that is there itself.
func Load(ctx context.Context, path string) (*Index, error) {
	m, err := LocalModel(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }()
	if m.piped {
		return m.Index(ctx)
	}
	if x, err := open(path); err == nil {
		return x, nil
	}
	return m.Index(ctx)
}

// Index maps the model's index, after making it if there is none that is current.
func (m *Model) Index(ctx context.Context) (*Index, error) {
	for _, path := range m.places() {
		if x, err := open(path); err == nil && x.stamp == m.stamp {
			return x, nil
		} else if err == nil {
			_ = x.Close()
		}
	}
	if m.run == nil {
		content, err := m.content()
		if err != nil {
			return nil, err
		}
		if head, _ := content.Peek(len(lmfile.KenLMMagic)); isBinary(head) {
			return m.openBinary(content)
		}
	}
	source, err := m.Source()
	if err != nil {
		return nil, err
	}
	if source.Header().Smoothing == lmfile.CountsOnly {
		return nil, fmt.Errorf("%s: %w", m.Location, lmfile.ErrCountsOnly)
	}
	var total int64
	for _, n := range source.Header().Ngrams {
		total += n
	}
	if total > smallModel || m.beside == "" {
		for _, path := range m.places() {
			if temp, err := createBeside(path); err == nil {
				return m.buildFile(ctx, source, temp, path)
			}
		}
	}
	var data memoryTarget
	if err := build(ctx, &data, m.Location, source, m.stamp, pileBytes); err != nil {
		return nil, err
	}
	return parse(data.Bytes())
}

func createBeside(path string) (*os.File, error) {
	if isSomeoneElses(path) {
		return nil, fs.ErrExist
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
}

// isSomeoneElses reports whether there is a file at path that is not an index of any release.
func isSomeoneElses(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer func() { _ = f.Close() }()
	tail := make([]byte, 2*len(mark))
	if _, err := f.Seek(-int64(len(tail)), io.SeekEnd); err != nil {
		return true
	}
	_, err = io.ReadFull(f, tail)
	return err != nil || !bytes.Contains(tail, []byte(markOfAnyVersion))
}

// buildFile renames the index into place when it is whole, so that others may build and read it meanwhile.
func (m *Model) buildFile(ctx context.Context, source lmfile.Source, temp *os.File, path string) (*Index, error) {
	defer func() { _ = os.Remove(temp.Name()) }()
	if err := errors.Join(build(ctx, fileTarget{temp}, m.Location, source, m.stamp, pileBytes), temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return nil, err
	}
	return open(path)
}

// open maps an index file.
func open(path string) (*Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data, release, err := mapFile(f, int(info.Size()))
	if err != nil {
		return nil, err
	}
	preferHugePages(data)
	x, err := parse(data)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), release())
	}
	x.Path, x.release = path, release
	return x, nil
}
