package corpus

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// ReadStream is [Read] for all of a stream.
func ReadStream(name string, stream io.Reader, format Format, use func(Input) error) (PassedOver, error) {
	u := unpacker{format: format, use: use}
	err := u.read(name, stream, 0)
	return u.passedOver, err
}

// An unpacker finds the inputs in a stream.
type unpacker struct {
	format     Format
	use        func(Input) error
	passedOver PassedOver
}

// deepestTar bounds tars within tars.
const deepestTar = 4

func (u *unpacker) read(name string, stream io.Reader, depth int) error {
	stream, err := archive.Decompress(name, stream)
	if err != nil {
		return err
	}
	head, stream, err := textio.Head(stream)
	switch {
	case err != nil:
		return err
	case isTar(head) && depth == deepestTar:
		return badinput.Errorf("%s: this tar lies within %d others; unpack them", name, depth)
	case isTar(head):
		return u.readTar(name, stream, depth)
	case table.IsParquet(head):
		return u.readParquet(name, stream)
	}
	if err := unreadable(name, head); err != nil {
		return err
	}
	return u.readText(name, stream, isUTF16(head) || bytes.HasPrefix(head, utf8Mark))
}

func (u *unpacker) readTar(name string, stream io.Reader, depth int) error {
	explain := func(err error) error {
		if errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) {
			return badinput.Errorf("%s: the tar archive is truncated or damaged (%v); copy or download it again", name, err)
		}
		return err
	}
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return checkTarEnd(name, stream)
		} else if err != nil {
			return explain(err)
		}
		member := path.Clean("/" + header.Name)[1:]
		_, hidden := hiddenPart(member)
		switch isFile := header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse; {
		case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
		case !isFile || hidden || isNotText(member, false):
			u.passedOver.addName(name + "/" + member)
		default:
			if err := u.read(name+"/"+member, members, depth+1); err != nil {
				return explain(err)
			}
		}
	}
}

// checkTarEnd reads the padding after a tar's last member, and with it the checksum of any compression.
func checkTarEnd(name string, rest io.Reader) error {
	for block := make([]byte, 1<<14); ; {
		n, err := rest.Read(block)
		switch {
		case bytes.Count(block[:n], []byte{0}) < n:
			return badinput.Errorf("%s: more data follows the end of the tar archive; if several were joined, give them apart", name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// readParquet goes through a temporary file, because Parquet is read from its end.
func (u *unpacker) readParquet(name string, stream io.Reader) error {
	temp, err := os.CreateTemp("", "bayesq-*.parquet")
	if err != nil {
		return err
	}
	if os.Remove(temp.Name()) != nil { // Windows removes only a closed file
		defer func() { _ = os.Remove(temp.Name()) }()
	}
	defer func() { _ = temp.Close() }()
	if _, err := io.Copy(temp, stream); err != nil {
		return err
	}
	file, err := store.FromOS(temp)
	if err != nil {
		return err
	}
	_, err = Read(name, file, Range{End: math.MaxInt64}, u.format, u.use)
	return err
}

func (u *unpacker) readText(name string, stream io.Reader, marked bool) error {
	enc, err := u.format.encoding()
	if err != nil {
		return err
	}
	if marked {
		stream = textio.NewReader(stream)
	} else if enc != nil {
		stream = enc.NewDecoder().Reader(stream)
	}
	head, stream, err := textio.Head(stream)
	if err != nil {
		return err
	}
	if isWide(head) {
		return badinput.Errorf("%s: the text is full of NUL or control bytes; if it is UTF-16, set encoding to utf-16le or utf-16be, and otherwise save it as UTF-8", name)
	}
	form := u.format.formOf(name, head)
	if textio.EndsLinesInCR(head) {
		stream = textio.CRToLF(stream)
	}
	if form == Delimited && len(head) > 0 {
		rows, err := table.OpenTextColumn(name, stream, u.format.field())
		if err != nil {
			return explainTable(err)
		}
		return u.use(Input{&rowReader{rows: rows, format: u.format}, name, form, rows.Header()})
	}
	lines := newLineReader(name, stream, form, u.format)
	lines.transcoded = enc != nil && !marked
	if err := u.use(Input{Reader: lines, Name: name, Form: form}); err != nil {
		return err
	}
	return lines.checkField()
}
