package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/jsonl"
)

// A jsonSource serves JSON Lines, or one JSON list of records. Each field is a column.
type jsonSource struct{ records *recordScanner }

// openJSONSource finds the columns, which any record may add to, in a first pass over file.
// If that cannot be read twice, they are those at the start of text, which is its content.
func (r *Reader) openJSONSource(file, text io.Reader) (err error) {
	var firstPass *recordScanner
	if at, ok := file.(io.ReaderAt); ok && canSeek(file) {
		again, err := r.unpack(io.NewSectionReader(at, 0, math.MaxInt64))
		if err != nil {
			return err
		}
		firstPass = newRecordScanner(r.name, again, math.MaxInt)
	} else {
		start := new(bytes.Buffer)
		firstPass = newRecordScanner(r.name, io.TeeReader(text, start), sampleBytes)
		text = io.MultiReader(start, text)
	}
	r.source = jsonSource{newRecordScanner(r.name, text, math.MaxInt)}
	r.names, r.lists, err = firstPass.columns()
	return err
}

// canSeek tells a file from a pipe, which is an *os.File too.
func canSeek(in io.Reader) bool {
	seeker, ok := in.(io.Seeker)
	if !ok {
		return false
	}
	_, err := seeker.Seek(0, io.SeekCurrent)
	return err == nil
}

func (s jsonSource) fill(t *Table, _ []int, maxBytes int) error {
	t.typed = true
	cells := map[string][]*Cells{} // a column may be selected twice
	for _, c := range t.columns {
		cells[c.name] = append(cells[c.name], c)
	}
	for t.size < maxBytes {
		err := s.records.next(func(name string, value jsonl.Value) {
			for _, c := range cells[name] {
				text := strings.TrimSpace(value.Text())
				if c.isList && !value.IsList() && !value.IsNull() {
					text = "[" + string(value) + "]" // R writes a list of one as its item
				}
				c.texts, t.size = append(c.texts[:t.rows], text), t.size+len(text)
			}
		})
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for _, c := range t.columns {
			if len(c.texts) == t.rows {
				c.texts = append(c.texts, "")
			}
		}
		t.rows, t.lines, t.size = t.rows+1, append(t.lines, s.records.line), t.size+len(t.columns)*cellBytes
	}
	return nil
}

// A recordScanner cuts JSON objects out of a text, wherever its lines end.
type recordScanner struct {
	name      string
	objects   *bufio.Scanner
	bytesLeft int // after which it stops
	line      int // where the latest record starts
	nextLine  int // of the first byte that is not yet cut
	inList    bool
}

func newRecordScanner(name string, in io.Reader, mostBytes int) *recordScanner {
	s := &recordScanner{name: name, objects: bufio.NewScanner(fullReader{in}), bytesLeft: mostBytes, nextLine: 1}
	s.objects.Buffer(make([]byte, 64<<10), limits.TableRowBytes)
	s.objects.Split(s.split)
	return s
}

// A fullReader fills the buffer that it is given, so that a long record is searched for its end only a few times.
type fullReader struct{ in io.Reader }

func (r fullReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.in.Read(p[n:])
		n += more
	}
	return n, err
}

// betweenRecords has the bytes of a byte-order mark too, which joining files leaves there.
const betweenRecords = " \t\r\n,[]\ufeff"

func (s *recordScanner) split(data []byte, atEOF bool) (advance int, object []byte, _ error) {
	for ; advance < len(data) && strings.IndexByte(betweenRecords, data[advance]) >= 0; advance++ {
		c := data[advance]
		if c == '\n' {
			s.nextLine++
		}
		s.inList = c == '[' || s.inList && c != ']'
	}
	s.line, object = s.nextLine, data[advance:]
	end := len(object) // of what is no object, and is then refused
	if len(object) > 0 && object[0] == '{' {
		end = jsonl.NestedEnd(object)
	}
	switch {
	case end > 0:
		object = object[:end]
	case end == 0 || !atEOF:
		return advance, nil, nil
	}
	s.nextLine += bytes.Count(object, []byte("\n"))
	return advance + len(object), object, nil
}

// next visits the fields of the next record, or returns io.EOF.
func (s *recordScanner) next(visit func(string, jsonl.Value)) error {
	if s.bytesLeft <= 0 {
		return io.EOF
	}
	more := s.objects.Scan()
	s.bytesLeft -= len(s.objects.Bytes())
	switch err := s.objects.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return lineErrorf(s.name, s.line, "this record is over %d MiB, which is the limit; is a bracket left open?", limits.TableRowBytes>>20)
	case err != nil:
		return readError(s.name, err)
	case !more && s.inList:
		return fmt.Errorf("%s: the list of records is not closed; the file may have been cut short", s.name)
	case !more:
		return io.EOF
	case !utf8.Valid(s.objects.Bytes()):
		return lineErrorf(s.name, s.line, "this is not UTF-8 text; save the file as UTF-8")
	}
	if err := jsonl.Fields(s.objects.Bytes(), visit); err != nil {
		return lineErrorf(s.name, s.line, "%w; write one whole object for each row", err)
	}
	return nil
}

// columns returns the names of the fields in the order met, and which of them hold lists.
func (s *recordScanner) columns() (names []string, lists map[string]bool, err error) {
	lists = map[string]bool{}
	hasValue := map[string]bool{}
	for err == nil {
		err = s.next(func(name string, value jsonl.Value) {
			had, seen := hasValue[name]
			if !seen {
				names = append(names, name)
			}
			if !had {
				hasValue[name] = !value.IsNull()
			}
			if value.IsList() {
				lists[name] = true
			}
		})
		if len(names) > limits.TableColumns {
			err = lineErrorf(s.name, s.line, "the records have over %d different fields, which is the limit", limits.TableColumns)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	return withoutNullObjects(names, hasValue), lists, nil
}

// withoutNullObjects leaves out a field such as meta that is only ever null or an object, whose members are the columns.
func withoutNullObjects(names []string, hasValue map[string]bool) []string {
	isObject := map[string]bool{}
	for _, name := range names {
		for i := range name {
			if name[i] == '.' {
				isObject[name[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return isObject[name] && !hasValue[name] })
}
