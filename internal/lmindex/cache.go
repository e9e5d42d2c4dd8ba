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

	"github.com/bayesq/bayesq/internal/archive"
	"github.com/bayesq/bayesq/internal/lmfile"
)

// A Model is a run folder or an ARPA file, not yet read.
type Model struct {
	Location string
	// beside is where its index belongs, or "" if it is not on this machine.
	beside string
	stamp  string
	run    *lmfile.Run
	arpa   lmfile.File
}

// RunModel returns the model in a run folder, whose files open returns.
func RunModel(location string, open func(name string) (lmfile.File, error)) (*Model, error) {
	run, err := lmfile.OpenRun(location, open)
	if err != nil {
		return nil, err
	}
	return &Model{Location: location, stamp: run.Stamp, run: run}, nil
}

// ARPAModel returns the model in a file, plain or compressed. The stamp must change when the file does.
func ARPAModel(location string, f lmfile.File, stamp string) *Model {
	return &Model{Location: location, stamp: stamp, arpa: f}
}

type localFile struct {
	*io.SectionReader
	io.Closer
}

func openLocal(path string) (lmfile.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return localFile{io.NewSectionReader(f, 0, info.Size()), f}, nil
}

// LocalModel returns the model at a path.
func LocalModel(path string) (*Model, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; a model is the folder of a run, such as runs/NAME, or an ARPA file", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() {
		m, err := RunModel(path, func(name string) (lmfile.File, error) { return openLocal(filepath.Join(path, name)) })
		if err == nil {
			m.beside = filepath.Join(path, "query.index")
		}
		return m, err
	}
	f, err := openLocal(path)
	if err != nil {
		return nil, err
	}
	m := ARPAModel(path, f, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	m.beside = path + ".index"
	return m, nil
}

// Close releases the model's file. An index stays usable.
func (m *Model) Close() error {
	if m.arpa == nil {
		return nil
	}
	return m.arpa.Close()
}

// Source starts to read the model.
func (m *Model) Source() (lmfile.Source, error) {
	if m.run != nil {
		return m.run, nil
	}
	text, err := archive.Decompress(m.Location, io.NewSectionReader(m.arpa, 0, m.arpa.Size()))
	if err != nil {
		return nil, err
	}
	return lmfile.ReadARPA(m.Location, text)
}

// places returns where the index may be: beside the model, or else in the user's cache.
func (m *Model) places() []string {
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
	if x, err := open(path); err == nil {
		return x, nil
	}
	m, err := LocalModel(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = m.Close() }()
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
	var data bytes.Buffer
	if err := build(ctx, &data, m.Location, source, m.stamp); err != nil {
		return nil, err
	}
	return parse(data.Bytes())
}

func createBeside(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
}

// buildFile renames the index into place when it is whole, so that others may build and read it meanwhile.
func (m *Model) buildFile(ctx context.Context, source lmfile.Source, temp *os.File, path string) (*Index, error) {
	defer func() { _ = os.Remove(temp.Name()) }()
	if err := errors.Join(build(ctx, temp, m.Location, source, m.stamp), temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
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
