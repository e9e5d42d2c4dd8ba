package lmfile

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

type countedFile struct {
	*bytes.Reader
	reads int
}

func (f *countedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.reads++
	return f.Reader.ReadAt(p, offset)
}

func (*countedFile) Close() error { return nil }

func TestBlocksReadAsTheFileDoes(t *testing.T) {
	content := []byte("the quick brown fox jumps over the lazy dog")
	for _, size := range []int64{1, 5, 43, 100} {
		r := &blockReader{File: &countedFile{Reader: bytes.NewReader(content)}, blockBytes: size}
		if err := iotest.TestReader(io.NewSectionReader(r, 0, r.Size()), content); err != nil {
			t.Errorf("in blocks of %d: %v", size, err)
		}
	}
}

func TestASmallPartIsReadInOneRequest(t *testing.T) {
	const groups = 5
	var file bytes.Buffer
	w, ids := NewPartWriter(&file, nil), []uint32{3, 4, 5}
	for range groups {
		if err := w.Write(&Rows{Words: [][]uint32{ids, ids}, Count: []int64{1, 2, 3}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	f := &countedFile{Reader: bytes.NewReader(file.Bytes())}
	var got []uint32
	err := ReadPart("part", f, 2, 6, func(rows *Rows) error {
		got = append(got, rows.Words[1]...)
		return nil
	})
	if err != nil || f.reads != 1 || !slices.Equal(got, slices.Repeat(ids, groups)) {
		t.Errorf("got %v, %v in %d reads", got, err, f.reads)
	}
}
