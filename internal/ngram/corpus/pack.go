package corpus

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/files/store"
)

// PackName is the name of a pack, which no file can have. A pack is small files one after another, each
// after its [PackHeader]. A range of whole members is read as those files are. It lasts no longer than its job.
const PackName = "\x00pack"

// PackHeader returns what comes before a member: its name and its size.
func PackHeader(name string, size int) []byte {
	header := append(binary.AppendUvarint(nil, uint64(len(name))), name...)
	return binary.AppendUvarint(header, uint64(size))
}

func (u *unpacker) readPack(pack store.File, part Range) error {
	in := bufio.NewReaderSize(io.NewSectionReader(pack, part.Start, part.End-part.Start), 64<<10)
	var name, content bytes.Buffer
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		for _, field := range []*bytes.Buffer{&name, &content} {
			if err := readSized(field, in); err != nil {
				return fmt.Errorf("read the copy of the small files: %w", err)
			}
		}
		member := memberFile{bytes.NewReader(content.Bytes())}
		if err := u.readFile(nil, name.String(), member, Range{End: member.Size()}); err != nil {
			return err
		}
	}
}

func readSized(dst *bytes.Buffer, in *bufio.Reader) error {
	dst.Reset()
	size, err := binary.ReadUvarint(in)
	if err == nil {
		_, err = io.CopyN(dst, in, int64(size))
	}
	return err
}

type memberFile struct{ *bytes.Reader }

func (memberFile) Close() error { return nil }
