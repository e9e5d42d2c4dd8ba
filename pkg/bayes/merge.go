package bayes

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
)

// wireVersion changes with wireCounts.
const wireVersion = 1

// wireCounts is Counts as flat arrays, which are quick to send and to merge.
type wireCounts struct {
	Version  int
	Features []Feature
	Labels   []string
	Examples []int64
	Tallies  []wireTally
}

type wireTally struct {
	Names          []string
	Words, Classes []int32 // per cell, as is Counts
	Counts         []int64
	Moments        [][3]float64
}

// MarshalBinary encodes the counts for Merge in another process of the same
// release. To keep them for longer, store their Statistics.
func (c *Counts) MarshalBinary() ([]byte, error) {
	wire := wireCounts{wireVersion, c.features, c.classes.names, c.examples, nil}
	for f := range c.tallies {
		t := &c.tallies[f]
		t.flush()
		n := len(t.cells)
		w := wireTally{Names: t.words.names, Words: make([]int32, n), Classes: make([]int32, n), Counts: make([]int64, n)}
		for i, cell := range t.cells {
			w.Words[i], w.Classes[i], w.Counts[i] = cell.word, cell.class, cell.count
		}
		for _, m := range t.moments {
			w.Moments = append(w.Moments, [3]float64{m.n, m.mean, m.variance})
		}
		wire.Tallies = append(wire.Tallies, w)
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(wire)
	return data.Bytes(), err
}

// Merge adds what MarshalBinary returned for other examples of the same features.
func (c *Counts) Merge(data []byte) error {
	var wire wireCounts
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&wire); err != nil {
		return fmt.Errorf("merge counts: %w", err)
	}
	if wire.Version != wireVersion || !slices.Equal(wire.Features, c.features) || !wire.isConsistent() {
		return errors.New("merge counts: they are damaged, or of other features or another release")
	}
	classes := make([]int32, len(wire.Labels))
	for i, label := range wire.Labels {
		classes[i] = c.classID(label)
		c.examples[classes[i]] += wire.Examples[i]
	}
	for f, w := range wire.Tallies {
		t := &c.tallies[f]
		words := appendIDs(nil, &t.words, w.Names)
		for i, count := range w.Counts {
			t.add(cell{words[w.Words[i]], classes[w.Classes[i]], count})
		}
		t.changed()
		for i, m := range w.Moments {
			t.moments[classes[i]].merge(moments{m[0], m[1], m[2]})
		}
	}
	return nil
}

// isConsistent reports whether every index in the arrays is in range.
func (wire wireCounts) isConsistent() bool {
	if len(wire.Examples) != len(wire.Labels) || len(wire.Tallies) != len(wire.Features) {
		return false
	}
	for f, w := range wire.Tallies {
		indexes := func(ids []int32, of []string) bool {
			return len(ids) == len(w.Counts) && (len(ids) == 0 || slices.Min(ids) >= 0 && int(slices.Max(ids)) < len(of))
		}
		momentsFit := len(w.Moments) == 0 || len(w.Moments) == len(wire.Labels) && wire.Features[f].Kind == Gaussian
		if !indexes(w.Words, w.Names) || !indexes(w.Classes, wire.Labels) || !momentsFit {
			return false
		}
	}
	return true
}
