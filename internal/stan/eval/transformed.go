package eval

import (
	"bytes"
	"encoding/gob"
	"time"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// transformData gives the transformed data their values: those that are encoded, or else by running the block.
func (m *Model) transformData(f *frame, encoded []byte) {
	b := &m.blocks[syntax.TransformedData]
	if encoded == nil {
		start := time.Now()
		b.run(f)
		m.transforming = time.Since(start)
		return
	}
	var values []data.Value
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&values); err != nil || len(values) != len(b.variables) {
		graph.Failf("the stored transformed data are not those of this program")
	}
	for i, v := range b.variables {
		f.statement = &v.Pos
		v.set(f, fromData(f.g, values[i]))
	}
}

// WorthSending reports whether the transformed data took longer to compute than they would take to send.
func (m *Model) WorthSending() bool {
	const least, perElement = 100 * time.Millisecond, 200 * time.Nanosecond
	elements := 0
	for _, v := range m.blocks[syntax.TransformedData].variables {
		mapLeaves(v.value(m.constants), func(leaf library.Value) graph.Vec {
			elements += leaf.Len()
			return leaf.Vec
		})
	}
	return m.transforming > least+time.Duration(elements)*perElement
}

// TransformedData encodes the values of that block.
func (m *Model) TransformedData() ([]byte, error) {
	var values []data.Value
	for _, v := range m.blocks[syntax.TransformedData].variables {
		values = append(values, toData(v.value(m.constants)))
	}
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(values)
	return encoded.Bytes(), err
}

func toData(v library.Value) data.Value {
	value := data.Value{Elems: v.Floats(), Dims: v.Dims, Base: v.Base}
	for _, field := range v.Fields {
		value.Fields = append(value.Fields, toData(field))
	}
	return value
}
