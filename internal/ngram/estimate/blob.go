package estimate

import (
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/files/store"
)

// A Blob is a checksummed range of bytes in the store. The zero value is empty.
type Blob = store.Blob

// Sections is a blob cut into a section for each range of contexts. There are as many of these
// as ranges, so they are kept small.
type Sections struct {
	Whole Blob
	Ends  []int64
	Sums  []uint32
}

func (s *Sections) add(b Blob) {
	s.Ends, s.Sums = append(s.Ends, b.Offset+b.Size), append(s.Sums, b.Sum)
}

func (s *Sections) at(i int) Blob {
	var start int64
	if i > 0 {
		start = s.Ends[i-1]
	}
	return Blob{Name: s.Whole.Name, Offset: start, Size: s.Ends[i] - start, Sum: s.Sums[i]}
}

// A BlobWriter writes a new blob.
type BlobWriter interface {
	io.Writer
	// Cut returns the bytes written since the last Cut.
	Cut() Blob
	// Commit returns the whole.
	Commit() (Blob, error)
}

// An output encodes into a blob.
type output struct {
	*encoder
	blob BlobWriter
}

func (w *work) create(label string) output {
	blob := must(w.Create(label))
	return output{&encoder{out: blob, buffer: &w.scratch.buffer}, blob}
}

func (o output) cut() Blob {
	o.flush()
	return o.blob.Cut()
}

// take makes a spool the next section.
func (o output) take(p *spool) Blob {
	p.flush()
	must(p.WriteTo(o.blob))
	return o.cut()
}

// takeAll makes a section of each spool, and commits.
func (o output) takeAll(spools []*spool) *Sections {
	sections := &Sections{}
	for _, p := range spools {
		sections.add(o.take(p))
	}
	sections.Whole = o.commit()
	return sections
}

func (o output) commit() Blob { return must(o.blob.Commit()) }

func wholes(all []*Sections) []Blob { return each(all, func(s *Sections) Blob { return s.Whole }) }

// column returns the sections for one range that are not empty.
func column(all []*Sections, partition int) []Blob {
	blobs := each(all, func(s *Sections) Blob { return s.at(partition) })
	return slices.DeleteFunc(blobs, func(b Blob) bool { return b.Size == 0 })
}
