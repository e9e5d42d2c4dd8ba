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
	Text    []byte   // the words, end to end
	Lengths []int32  // of each word
	Lists   [][]byte // per class, the data of a countList
	Moments [][3]float64
}

// Encode encodes the counts for AddEncoded in another process of the same
// release. To keep them for longer, store their Statistics.
func (c *Counts) Encode() ([]byte, error) {
	wire := wireCounts{wireVersion, c.features, c.labels, c.examples, nil}
	for f := range c.tallies {
		t := &c.tallies[f]
		t.flush()
		w := wireTally{Text: []byte(t.words.text.String()), Lengths: make([]int32, t.words.len())}
		for id := range w.Lengths {
			w.Lengths[id] = int32(len(t.words.word(int32(id))))
		}
		for _, list := range t.lists {
			w.Lists = append(w.Lists, list.data)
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

// AddEncoded adds what Encode returned for other examples of the same features.
func (c *Counts) AddEncoded(data []byte) error {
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
		words := w.numberWords(&t.words)
		for i, list := range w.Lists {
			t.selectClass(classes[i])
			for word, count := range countsIn(list) {
				t.add(words[word], count)
			}
		}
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
		momentsFit := len(w.Moments) == 0 || len(w.Moments) == len(wire.Labels) && wire.Features[f].Kind == Gaussian
		if !momentsFit || len(w.Lists) > len(wire.Labels) || !w.isConsistent() {
			return false
		}
	}
	return true
}

func (w wireTally) isConsistent() bool {
	size := 0
	for _, n := range w.Lengths {
		size += int(n)
		if n < 0 {
			return false
		}
	}
	for _, list := range w.Lists {
		for word, count := range countsIn(list) {
			if word < 0 || int(word) >= len(w.Lengths) || count <= 0 {
				return false
			}
		}
	}
	return size == len(w.Text)
}

// numberWords returns the id in x of each word.
func (w wireTally) numberWords(x *index) []int32 {
	ids, text := make([]int32, 0, len(w.Lengths)), w.Text
	var words [][]byte
	for lengths := range slices.Chunk(w.Lengths, 1024) {
		words = words[:0]
		for _, n := range lengths {
			words, text = append(words, text[:n]), text[n:]
		}
		ids = x.appendIDs(ids, words)
	}
	return ids
}
