package textio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// HeadSize is the most of a file that is looked at to tell its form.
const HeadSize = 64 << 10

// Head returns the start of r, and a reader of all of it. It waits for no more than the
// first line, so a person who types lines is answered at once. The head lasts until the first read.
func Head(r io.Reader) ([]byte, *bufio.Reader, error) {
	buffered := bufio.NewReaderSize(r, HeadSize)
	for searched := 0; ; {
		_, err := buffered.Peek(searched + 1)
		head, _ := buffered.Peek(min(buffered.Buffered(), HeadSize))
		if errors.Is(err, io.EOF) || len(head) == HeadSize || bytes.IndexByte(head[searched:], '\n') >= 0 {
			return head, buffered, nil
		}
		if err != nil {
			return nil, nil, err
		}
		searched = len(head)
	}
}

// EndsLinesInCR reports whether most lines of a text that starts with head end in CR alone.
// A stray CR among lines that end in LF is common in crawled text, and must not add a line.
func EndsLinesInCR(head []byte) bool {
	count := func(s string) int { return bytes.Count(head, []byte(s)) }
	return count("\r")-count("\r\n")-count("\r\r\n") > count("\n")
}

// CRToLF returns r with LF in place of each CR that no LF follows. Offsets stay as they were.
func CRToLF(r io.Reader) io.Reader { return crReader{bufio.NewReader(r)} }

type crReader struct{ in *bufio.Reader }

func (r crReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	for i, c := range p[:n] {
		if c != '\r' {
			continue
		}
		next := p[i+1 : n]
		if len(next) == 0 && err == nil {
			next, err = r.in.Peek(1)
		}
		if len(next) == 0 || next[0] != '\n' {
			p[i] = '\n'
		}
	}
	return n, err
}

// NewLineReader is [NewReader] for a caller that cuts lines at LF, and so needs one if they end in CR alone.
func NewLineReader(r io.Reader) (io.Reader, error) {
	head, text, err := Head(NewReader(r))
	if EndsLinesInCR(head) {
		return CRToLF(text), err
	}
	return text, err
}
