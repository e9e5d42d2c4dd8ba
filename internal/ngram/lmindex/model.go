package lmindex

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A Model is a run folder or one file, not yet read.
type Model struct {
	Location string
	// beside is where its index belongs, or "" if it is not on this machine.
	beside string
	stamp  string
	run    *lmfile.Run
	arpa   io.ReadCloser
	text   *bufio.Reader // of arpa, once it is begun
	// piped is set for a model that is gone once read, so no index of it is kept.
	piped bool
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
	return &Model{Location: location, stamp: stamp, arpa: localFile{io.NewSectionReader(f, 0, f.Size()), f}}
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
		return nil, fmt.Errorf("%s: %w; a model is the folder of a run, such as runs/NAME, an ARPA file or a KenLM binary file", path, fs.ErrNotExist)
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
	if textio.IsStream(path) {
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return &Model{Location: path, arpa: pipe, piped: true}, nil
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

// Source starts to read the model. It may be called once.
func (m *Model) Source() (lmfile.Source, error) {
	if m.run != nil {
		return m.run, nil
	}
	text, err := m.content()
	if err != nil {
		return nil, err
	}
	return lmfile.ReadARPA(m.Location, text)
}

func (m *Model) content() (*bufio.Reader, error) {
	if m.text == nil {
		content, err := archive.Decompress(m.Location, m.arpa)
		if err != nil {
			return nil, err
		}
		m.text = bufio.NewReader(content)
	}
	return m.text, nil
}
