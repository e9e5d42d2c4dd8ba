package lmindex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/ngram/kenlm"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func isBinary(head []byte) bool { return bytes.HasPrefix(head, []byte(lmfile.KenLMMagic)) }

// parseBinary returns a KenLM binary file as its own index.
func parseBinary(data []byte) (*Index, error) {
	model, err := kenlm.Parse(data)
	if err != nil {
		return nil, err
	}
	x := &Index{
		Header: lmfile.Header{Settings: lmfile.ForeignSettings, Ngrams: model.Ngrams}, Traits: Traits{EndsSentences: true},
		Words: model.Words, Unigrams: make([]Unigram, model.Words.Len()), Binary: model, data: data,
	}
	for id := range x.Unigrams {
		x.Unigrams[id].Prob, x.Unigrams[id].Backoff = model.Unigram(uint32(id))
	}
	return x, nil
}

// openBinary maps a binary file where it is. One that is compressed or in S3 is first copied to the user's cache, once.
func (m *Model) openBinary(content io.Reader) (*Index, error) {
	if m.beside != "" {
		if x, err := open(m.Location); !errors.Is(err, errNotIndex) {
			return x, err
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil || m.piped {
		data, err := io.ReadAll(content)
		if err != nil {
			return nil, err
		}
		x, err := parseBinary(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Location, err)
		}
		return x, nil
	}
	path := filepath.Join(cache, "bayesq", fmt.Sprintf("%016x.kenlm", xxhash.Sum64String(m.Location+"\x00"+m.stamp)))
	if x, err := open(path); err == nil {
		return x, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".kenlm-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = io.Copy(temp, content)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return nil, err
	}
	x, err := open(temp.Name())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Location, cmp.Or(errors.Unwrap(err), err))
	}
	if err := cmp.Or(x.Close(), os.Rename(temp.Name(), path)); err != nil {
		return nil, err
	}
	return open(path)
}
