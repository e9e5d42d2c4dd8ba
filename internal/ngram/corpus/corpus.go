// Package corpus reads the text that n-gram models are trained on and applied to:
// plain text, JSON Lines, CSV or Parquet, compressed or in a tar or neither, whole or by ranges.
package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// Format says how to find the text in a file. The zero value reads lines of UTF-8.
type Format struct {
	TextField   string `json:",omitempty"` // of JSON Lines or a table; "text" if empty
	IDField     string `json:",omitempty"` // fills in Record.ID, where there is such a field
	Encoding    string `json:",omitempty"` // a WHATWG label
	SkipInvalid bool   `json:",omitempty"` // count and skip lines that cannot be read
	WholeRows   bool   `json:",omitempty"` // fill in Record.Raw for Parquet too

	wordList bool // the lines are plain, whatever they look like
}

// encoding returns nil for UTF-8, which is checked instead of transcoded.
func (f Format) encoding() (encoding.Encoding, error) {
	if f.Encoding == "" {
		return nil, nil
	}
	enc, err := htmlindex.Get(f.Encoding)
	if err != nil {
		return nil, badinput.Errorf("unknown encoding %q; try utf-8, utf-16le, latin1, gb18030, big5 or shift_jis", f.Encoding)
	}
	if name, _ := htmlindex.Name(enc); name == "utf-8" {
		return nil, nil
	}
	return enc, nil
}

func (f Format) field() string {
	if f.TextField == "" {
		return "text"
	}
	return f.TextField
}

// A Range is the part of a file that one reader takes: the lines that start in
// bytes [Start, End), or those row groups of a Parquet file.
type Range struct {
	Start  int64 `json:",omitempty"`
	End    int64
	Bytes  int64 // a guess at the size of the text
	Before int64 `json:",omitempty"` // the lines before Start, if they have been counted
}

// compressionRatio is a typical ratio of text to its archive. It only sizes tasks.
const compressionRatio = 3

// Cut divides a file into ranges of about size bytes of text. Archives, CSV and
// encodings other than UTF-8 can only be read from the start, and stay whole.
func Cut(name string, file store.File, format Format, size int64) ([]Range, error) {
	head, err := readHead(name, file)
	if err != nil {
		return nil, err
	}
	total := file.Size()
	enc, err := format.encoding()
	switch {
	case err != nil:
		return nil, err
	case table.IsParquet(head):
		return cutParquet(name, file, format, size)
	case archive.Is(head):
		return []Range{{End: total, Bytes: total * compressionRatio}}, nil
	case unreadable(name, head) != nil:
		return nil, unreadable(name, head)
	case enc != nil || isUTF16(head) || isWide(head) || isTar(head) || format.formOf(name, head) == Delimited:
		return []Range{{End: total, Bytes: total}}, nil
	}
	n := total/size + min(total%size, 1)
	ranges := make([]Range, n)
	for i := range n {
		start, end := total*i/n, total*(i+1)/n
		ranges[i] = Range{Start: start, End: end, Bytes: end - start}
	}
	return ranges, nil
}

// Lines returns how many lines start in a range of a file of text that Cut has divided.
func Lines(name string, file store.File, part Range) (int64, error) {
	head, err := readHead(name, file)
	if err != nil {
		return 0, err
	}
	r, err := openRange(name, file, part, head, Format{})
	for err == nil {
		_, err = r.read(true)
	}
	if errors.Is(err, io.EOF) {
		return r.line - part.Before, nil
	}
	return 0, err
}

func readHead(name string, file store.File) ([]byte, error) {
	head := make([]byte, min(textio.HeadSize, file.Size()))
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, file.Size()), head); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return head, nil
}

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}
