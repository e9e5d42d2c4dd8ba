// Package subword cuts text into the pieces of a SentencePiece model (Kudo and Richardson 2018), unigram
// or BPE, as that program's own encoder does.
package subword

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// Space is how pieces spell a space.
const Space = "▁"

// A Model is a SentencePiece model. It is safe for concurrent use.
type Model struct {
	pieces []piece
	// trie has the pieces that text may be cut into.
	trie         trie
	normalizer   normalizer
	isBPE        bool
	byteFallback bool
	unknownScore float32
	// byWord is set if no piece reaches from a word into the spaces after it, so that words can be cut one by one.
	byWord   bool
	encoders sync.Pool
}

type piece struct {
	text  string
	score float32
	kind  pieceKind
}

// pieceKind has the values of the file.
type pieceKind uint64

const (
	normalPiece pieceKind = iota + 1
	unknownPiece
	controlPiece
	userPiece
	unusedPiece
	bytePiece
)

// The numbers of the fields that matter to an encoder: of the model, a piece, the trainer's settings and the normalizer's.
const (
	fieldPiece, fieldTrainer, fieldNormalizer                       = 1, 2, 3
	fieldText, fieldScore, fieldKind                                = 1, 2, 3
	fieldModelType, fieldSpaceAfter, fieldByteFallback              = 3, 24, 35
	fieldRules, fieldAddSpace, fieldSqueezeSpaces, fieldSpellSpaces = 2, 3, 4, 5
)

var errDamaged = errors.New("this is not a SentencePiece model, or it is truncated or damaged; give the .model file, not the .vocab")

// eachField calls use with the fields of a protocol buffer: a number or, if it has a length, the bytes.
func eachField(message []byte, use func(field protowire.Number, number uint64, data []byte) error) error {
	for len(message) > 0 {
		field, wire, n := protowire.ConsumeField(message)
		if n < 0 {
			return errDamaged
		}
		_, _, tag := protowire.ConsumeTag(message)
		var number uint64
		var data []byte
		switch value := message[tag:n]; wire {
		case protowire.VarintType:
			number, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(value)
			number = uint64(bits)
		case protowire.BytesType:
			data, _ = protowire.ConsumeBytes(value)
		}
		if err := use(field, number, data); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// Parse reads a .model file.
func Parse(file []byte) (*Model, error) {
	m := &Model{normalizer: normalizer{addSpace: true, squeezeSpaces: true, space: Space}}
	var hasNormalizer bool
	err := eachField(file, func(field protowire.Number, _ uint64, data []byte) error {
		switch field {
		case fieldPiece:
			return m.readPiece(data)
		case fieldTrainer:
			return m.readTrainer(data)
		case fieldNormalizer:
			hasNormalizer = true
			return m.normalizer.read(data)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !hasNormalizer { // it comes last
		return nil, errDamaged
	}
	m.encoders.New = func() any { return &encoder{Model: m, cache: new(wordCache)} }
	return m, m.index()
}

func (m *Model) readPiece(message []byte) error {
	p := piece{kind: normalPiece}
	err := eachField(message, func(field protowire.Number, number uint64, data []byte) error {
		switch field {
		case fieldText:
			p.text = string(data)
		case fieldScore:
			p.score = math.Float32frombits(uint32(number))
		case fieldKind:
			p.kind = pieceKind(number)
		}
		return nil
	})
	if err != nil || p.text == "" || p.kind < normalPiece || p.kind > bytePiece || !(math.Abs(float64(p.score)) <= math.MaxFloat32) {
		return errDamaged
	}
	m.pieces = append(m.pieces, p)
	return nil
}

func (m *Model) readTrainer(message []byte) error {
	const unigram, bpe = 1, 2
	return eachField(message, func(field protowire.Number, number uint64, _ []byte) error {
		switch field {
		case fieldModelType:
			if number != unigram && number != bpe {
				return fmt.Errorf("this SentencePiece model is neither unigram nor BPE; for whole words or characters, set tokenizer to whitespace or chars")
			}
			m.isBPE = number == bpe
		case fieldSpaceAfter:
			m.normalizer.spaceAfter = number != 0
		case fieldByteFallback:
			m.byteFallback = number != 0
		}
		return nil
	})
}

func (m *Model) index() error {
	const unknownPenalty, userScore = 10, -0.1
	var texts, users []string
	var ids []int32
	lowest, unknowns := float32(math.MaxFloat32), 0
	m.byWord = m.normalizer.space == Space
	for id := range m.pieces {
		p := &m.pieces[id]
		switch p.kind {
		case unknownPiece:
			unknowns++
			continue
		case controlPiece, bytePiece:
			continue
		case normalPiece:
			lowest = min(lowest, p.score)
		case userPiece:
			users = append(users, p.text)
			if !m.isBPE {
				p.score = userScore
			}
		}
		texts, ids = append(texts, p.text), append(ids, int32(id))
		m.byWord = m.byWord && !strings.Contains(strings.TrimLeft(p.text, Space), Space)
	}
	m.unknownScore = lowest - unknownPenalty
	m.trie = newTrie(texts, ids)
	m.normalizer.setKept(users)
	if unknowns != 1 || len(texts) == 0 {
		return errDamaged
	}
	return nil
}
