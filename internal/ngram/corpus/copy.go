package corpus

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/bayesq/bayesq/internal/files/store"
)

// Copy is [Read], and also writes to out the records that use gives to [Input.Keep], in the file's own form,
// schema and compression. The copies of a file's ranges, one after another, are the copy of the file.
func Copy(out io.Writer, name string, file store.File, part Range, format Format, use func(Input) error) (PassedOver, error) {
	u := unpacker{format: format, use: use}
	err := u.readFile(out, name, file, part)
	return u.passedOver, err
}

// keepLines returns the Keep of an input whose records are copied as they are written.
func keepLines(out io.Writer) func(Record) error {
	if out == nil {
		return nil
	}
	return func(r Record) error {
		_, err := out.Write(r.Raw)
		return err
	}
}

// A rowSet has a bit for each row of a table.
type rowSet []uint64

func (s *rowSet) add(row int64) {
	for int64(len(*s)) <= row/64 {
		*s = append(*s, 0)
	}
	(*s)[row/64] |= 1 << (row % 64)
}

func (s *rowSet) has(row int64) bool { return row/64 < int64(len(*s)) && (*s)[row/64]>>(row%64)&1 != 0 }

// copyMember adds to a tar what fill writes. That goes through a file, because a member's size comes before it.
func copyMember(out *tar.Writer, original *tar.Header, fill func(io.Writer) error) error {
	return withTempFile(func(temp *os.File) error {
		if err := buffered(temp, fill); err != nil {
			return err
		}
		size, err := temp.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		err = out.WriteHeader(&tar.Header{Name: original.Name, Mode: original.Mode, ModTime: original.ModTime, Size: size})
		if err == nil {
			_, err = io.Copy(out, io.NewSectionReader(temp, 0, size))
		}
		return err
	})
}

func buffered(out io.Writer, fill func(io.Writer) error) error {
	w := bufio.NewWriterSize(out, 64<<10)
	if err := fill(w); err != nil {
		return err
	}
	return w.Flush()
}

func withTempFile(use func(*os.File) error) error {
	temp, err := os.CreateTemp("", "bayesq-*")
	if err != nil {
		return err
	}
	if os.Remove(temp.Name()) != nil { // Windows removes only a closed file
		defer func() { _ = os.Remove(temp.Name()) }()
	}
	return errors.Join(use(temp), temp.Close())
}
