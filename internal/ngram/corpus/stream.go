package corpus

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// ReadStream is [Read] for all of a stream.
func ReadStream(name string, stream io.Reader, format Format, use func(Input) error) (PassedOver, error) {
	u := unpacker{format: format, use: use}
	err := u.read(nil, name, stream, 0)
	return u.passedOver, err
}

// An unpacker finds the inputs in a stream. Its methods pack the records that are kept into out, unless that is nil.
type unpacker struct {
	format     Format
	use        func(Input) error
	passedOver PassedOver
}

// deepestTar bounds tars within tars.
const deepestTar = 4

func (u *unpacker) read(out io.Writer, name string, stream io.Reader, depth int) error {
	stored, release := buffer(stream)
	defer release()
	content, err := archive.Decompress(name, stored)
	if err != nil {
		return err
	}
	text, releaseText := buffer(content)
	defer releaseText()
	if out == nil {
		return u.readContent(nil, name, text, depth)
	}
	compressed, err := archive.CompressLike(content, out)
	if err != nil {
		return err
	}
	return errors.Join(u.readContent(compressed, name, text, depth), compressed.Close())
}

func (u *unpacker) readContent(out io.Writer, name string, stream io.Reader, depth int) error {
	head, stream, err := textio.Head(stream)
	switch {
	case err != nil:
		return err
	case isTar(head) && depth == deepestTar:
		return badinput.Errorf("%s: this tar lies within %d others; unpack them", name, depth)
	case isTar(head):
		return u.readTar(out, name, stream, depth)
	case table.IsParquet(head):
		return u.readParquetStream(out, name, stream)
	}
	if err := unreadable(name, head); err != nil {
		return err
	}
	return u.readText(out, name, stream, isUTF16(head) || bytes.HasPrefix(head, utf8Mark))
}

func (u *unpacker) readTar(out io.Writer, name string, stream io.Reader, depth int) error {
	explain := func(err error) error {
		if errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) {
			return badinput.Errorf("%s: the tar archive is truncated or damaged (%v); copy or download it again", name, err)
		}
		return err
	}
	copied := tar.NewWriter(cmp.Or(out, io.Discard))
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return cmp.Or(checkTarEnd(name, stream), copied.Close())
		} else if err != nil {
			return explain(err)
		}
		member := path.Clean("/" + header.Name)[1:]
		_, hidden := hiddenPart(member)
		read := func(out io.Writer) error { return u.read(out, name+"/"+member, members, depth+1) }
		switch isFile := header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse; {
		case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
		case !isFile || hidden || isNotText(member, false):
			u.passedOver.addName(name + "/" + member)
		case out == nil:
			err = read(nil)
		default:
			err = copyMember(copied, header, read)
		}
		if err != nil {
			return explain(err)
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

// readParquetStream goes through a temporary file, because Parquet is read from its end.
func (u *unpacker) readParquetStream(out io.Writer, name string, stream io.Reader) error {
	return withTempFile(func(temp *os.File) error {
		if _, err := io.Copy(temp, stream); err != nil {
			return err
		}
		file, err := store.FromOS(temp)
		if err != nil {
			return err
		}
		return u.readParquet(out, name, file, Range{End: math.MaxInt64})
	})
}

func (u *unpacker) readText(out io.Writer, name string, stream io.Reader, marked bool) error {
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
	in := Input{Name: name, Form: form}
	lines := newLineReader(name, stream, form, u.format)
	in.Reader, lines.transcoded = lines, enc != nil && !marked
	if form == Delimited && len(head) > 0 {
		rows, err := table.OpenTextColumn(name, stream, u.format.field(), u.format.IDField)
		if err != nil {
			return explainTable(err)
		}
		in.Reader, in.Header = &rowReader{rows: rows, format: u.format}, rows.Header()
	}
	if out == nil {
		err = u.use(in)
	} else {
		err = u.copyText(out, in, enc, marked)
	}
	return cmp.Or(err, lines.checkField())
}

// copyText writes text that the same settings will read: in its encoding or, if it had a byte-order mark, in UTF-8 with one.
func (u *unpacker) copyText(out io.Writer, in Input, enc encoding.Encoding, marked bool) (err error) {
	start := in.Header
	if marked {
		start = slices.Concat(utf8Mark, start)
	} else if enc != nil {
		encoded := transform.NewWriter(out, enc.NewEncoder())
		defer func() { err = cmp.Or(err, encoded.Close()) }()
		out = encoded
	}
	if _, err := out.Write(start); err != nil {
		return err
	}
	in.Keep = keepLines(out)
	return u.use(in)
}

// buffers are used again, since making one takes a hundred times as long as reading a small file.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, max(readSize, limits.TokenBytes)) }}

// buffer gives r a buffer so large that no later stage makes another.
func buffer(r io.Reader) (_ *bufio.Reader, release func()) {
	if buffered, ok := r.(*bufio.Reader); ok {
		return buffered, func() {}
	}
	buffered := buffers.Get().(*bufio.Reader)
	buffered.Reset(r)
	return buffered, func() {
		buffered.Reset(nil)
		buffers.Put(buffered)
	}
}
