package naive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/bayesq/bayesq/pkg/bayes"
)

// A shard is the labelled rows of some examples, class by class, which is the quickest order to count.
// A row is its label and then a field per feature. A number is the varint of its bits, and
// a text is the varint of its length and then its bytes. Shards last no longer than their job.

const shardBuffer = 256 << 10

// WriteShard writes the examples for [Schema.CountShard].
func (e *Examples) WriteShard(out io.Writer) error {
	rowsOf := map[string][]int{}
	for row, label := range e.Labels {
		if label != "" {
			rowsOf[label] = append(rowsOf[label], row)
		}
	}
	w := bufio.NewWriterSize(out, shardBuffer)
	for _, label := range slices.Sorted(maps.Keys(rowsOf)) {
		for _, row := range rowsOf[label] {
			data := appendText(w.AvailableBuffer(), label)
			for f, c := range e.columns {
				if e.schema.Features[f].Kind == bayes.Gaussian {
					data = binary.AppendUvarint(data, math.Float64bits(c.numbers[row]))
				} else {
					data = appendText(data, c.texts[row])
				}
			}
			_, _ = w.Write(data) // Flush reports the error
		}
	}
	return w.Flush()
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// CountShard counts the examples in a shard, as it reads them.
func (s Schema) CountShard(in io.Reader) (*bayes.Counts, error) {
	r := shardReader{in: bufio.NewReaderSize(in, shardBuffer)}
	counts, values, cells := bayes.NewCounts(s.Features), make([]bayes.Value, len(s.Features)), make([]bytes.Buffer, len(s.Features))
	var label bytes.Buffer
	for {
		_, r.err = r.in.Peek(1)
		if errors.Is(r.err, io.EOF) {
			return counts, nil
		}
		r.text(&label)
		for f, feature := range s.Features {
			if feature.Kind == bayes.Gaussian {
				values[f].Number = math.Float64frombits(r.varint())
			} else {
				values[f].Words = s.appendWords(values[f].Words[:0], feature.Kind, r.text(&cells[f]))
			}
		}
		if r.err != nil {
			return nil, fmt.Errorf("read a shard: %w", r.err)
		}
		counts.Add(label.String(), values)
	}
}

// A shardReader reads nothing more after its first error.
type shardReader struct {
	in  *bufio.Reader
	err error
}

func (r *shardReader) varint() (n uint64) {
	if r.err == nil {
		n, r.err = binary.ReadUvarint(r.in)
	}
	return n
}

// text grows dst only as bytes arrive, since a damaged length is found out only at the shard's end.
func (r *shardReader) text(dst *bytes.Buffer) []byte {
	dst.Reset()
	for left := r.varint(); left > 0 && r.err == nil; {
		var piece []byte
		piece, r.err = r.in.Peek(int(min(left, shardBuffer)))
		dst.Write(piece)
		_, _ = r.in.Discard(len(piece)) // which are buffered
		left -= uint64(len(piece))
	}
	return dst.Bytes()
}
