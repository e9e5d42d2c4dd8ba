package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/jsonl"
)

// A lineReader reads plain text or JSON Lines.
type lineReader struct {
	name        string
	format      Format
	isJSON      bool
	transcoded  bool
	in          *bufio.Reader
	offset, end int64     // of the next byte; lines that start at end or later are another reader's
	before      io.Reader // the lines before this range, read only to number a bad line
	line        int64     // as in Record
	midLine     bool
	skipped     int64
	lacksField  string      // the problem of the first record that was skipped for its text field
	hasField    atomic.Bool // some record had one
	held        []byte      // a line longer than the buffer
}

func newLineReader(name string, r io.Reader, form Form, format Format) *lineReader {
	return &lineReader{name: name, format: format, isJSON: form == JSONLines, in: bufio.NewReaderSize(r, limits.TokenBytes), end: math.MaxInt64}
}

func (r *lineReader) Skipped() int64 { return r.skipped }
func (r *lineReader) waiting() bool  { return r.in.Buffered() == 0 }

func (r *lineReader) Next() (Record, error) {
	for {
		continued := r.midLine
		record, err := r.nextRaw(r.isJSON)
		if err != nil {
			return Record{}, err
		}
		problem := r.decode(&record)
		if problem == "" {
			return record, nil
		}
		if err := r.reject(record, problem); err != nil {
			return Record{}, err
		}
		if r.midLine {
			r.midLine = false
			if err := r.skipLine(); err != nil {
				return Record{}, err
			}
		}
		if continued { // the start of the line has been handed out, and needs an end
			return Record{Raw: []byte{'\n'}}, nil
		}
	}
}

func (r *lineReader) nextWhole() (Record, error) { return r.nextRaw(true) }

func (r *lineReader) nextRaw(whole bool) (Record, error) {
	for {
		raw, err := r.read(whole)
		if err != nil || !r.isJSON || len(bytes.TrimSpace(raw)) > 0 {
			return Record{Raw: raw, Line: r.line, More: r.midLine}, err
		}
	}
}

func (r *lineReader) reject(record Record, problem string) error {
	if !r.format.SkipInvalid {
		return r.errorf(record.Line, "%s, or skip such lines with skip_invalid (--skip-invalid)", problem)
	}
	r.skipped++
	if r.lacksField == "" && strings.Contains(problem, setTextField) {
		r.lacksField = problem
	}
	return nil
}

// setTextField is in the remedy of every record that lacks its text.
const setTextField = "set text_field"

// checkField is called at the end of a whole file. A field that no record has is a wrong setting, not a few bad records.
func (r *lineReader) checkField() error {
	if r.lacksField == "" || r.hasField.Load() {
		return nil
	}
	return badinput.Errorf("%s: no record could be read: %s", r.name, r.lacksField)
}

// read returns the next line or, unless whole, the next piece of a long one.
func (r *lineReader) read(whole bool) ([]byte, error) {
	continued := r.midLine
	if !continued {
		if r.offset >= r.end {
			return nil, io.EOF
		}
		r.line++
	}
	r.midLine = false
	raw, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) || continued {
		raw, err = r.readLong(raw, err, continued, whole)
	}
	r.offset += int64(len(raw))
	if errors.Is(err, io.EOF) && (len(raw) > 0 || continued) {
		err = nil
	}
	return raw, err
}

// readLong goes on with a line that does not fit the buffer. Between pieces, held keeps the word that was cut.
func (r *lineReader) readLong(raw []byte, err error, continued, whole bool) ([]byte, error) {
	if !continued {
		r.held = nil
	}
	r.held = append(r.held, raw...)
	for whole && errors.Is(err, bufio.ErrBufferFull) {
		if len(r.held) > limits.RecordBytes {
			return nil, r.errorf(r.line, "the line is longer than %d MiB; break it into shorter ones", limits.RecordBytes>>20)
		}
		raw, err = r.in.ReadSlice('\n')
		r.held = append(r.held, raw...)
	}
	if !errors.Is(err, bufio.ErrBufferFull) {
		return r.held, err
	}
	cut := bytes.LastIndexAny(r.held, " \t\r\x00") + 1
	if cut == 0 {
		return nil, r.errorf(r.line, "more than %d MiB of text without a space or a line break; break the line", limits.TokenBytes>>20)
	}
	raw, r.held, r.midLine = r.held[:cut], bytes.Clone(r.held[cut:]), true
	return raw, nil
}

// skipLine passes over the rest of a line, but not beyond the range.
func (r *lineReader) skipLine() error {
	r.offset += int64(len(r.held))
	r.held = nil
	for r.offset < r.end {
		raw, err := r.in.ReadSlice('\n')
		r.offset += int64(len(raw))
		if err == nil || errors.Is(err, io.EOF) {
			break
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return nil
}

// decode finds the text of a line, or returns what is wrong with it and a remedy.
func (r *lineReader) decode(line *Record) (problem string) {
	if !utf8.Valid(line.Raw) {
		return "the text is not UTF-8; set encoding (such as --encoding latin1 or gb18030)"
	}
	if r.transcoded && bytes.ContainsRune(line.Raw, utf8.RuneError) {
		return fmt.Sprintf("the text is not %s; set another encoding", r.format.Encoding)
	}
	if !r.isJSON {
		line.Text = line.Raw
		return ""
	}
	problem = r.format.decodeJSON(line)
	if problem == "" && r.format.SkipInvalid {
		r.hasField.Store(true)
	}
	return problem
}

// decodeJSON finds the text and the id among the fields of a JSON object. Those of nested objects have dotted names.
func (f Format) decodeJSON(line *Record) (problem string) {
	raw, field := bytes.TrimPrefix(line.Raw, utf8Mark), f.field() // joining files leaves a mark amid the lines
	var found jsonl.Value
	var names []string
	err := jsonl.Fields(raw, func(name string, value jsonl.Value) {
		if name == field {
			found = value
		} else if found == nil {
			names = append(names, name)
		}
		if name == f.IDField && name != "" {
			line.ID = value.Text()
		}
	})
	switch {
	case err != nil:
		return "not a JSON object; write one object to a line"
	case found == nil:
		return fmt.Sprintf("the record has no field %q; %s to one of: %s", field, setTextField, strings.Join(names, ", "))
	case string(found) == "NaN": // how pandas leaves out a text
		return ""
	case !found.IsString() && !found.IsNull():
		return fmt.Sprintf("the field %q is not text; %s to one that is", field, setTextField)
	}
	line.Text = found.AppendText(make([]byte, 0, len(found)))
	return ""
}

func (r *lineReader) errorf(line int64, format string, args ...any) error {
	for buf := make([]byte, readSize); r.before != nil; {
		n, err := r.before.Read(buf)
		line += int64(bytes.Count(buf[:n], []byte{'\n'}))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return badinput.Errorf("%s:%d: %s", r.name, line, fmt.Sprintf(format, args...))
}
