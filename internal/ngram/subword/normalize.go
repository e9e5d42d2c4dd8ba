package subword

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A normalizer rewrites text by a model's own rules, longest match first, and marks its spaces.
type normalizer struct {
	// units is a double-array trie (Aoe 1989) of what is replaced. Its values are offsets in replacements, which end in NUL.
	units        []uint32
	replacements []byte
	kept         trie // the user's own pieces, which no rule touches
	// plain is set for each ASCII byte that stays as it is if ASCII follows it.
	plain [256]bool

	addSpace, spaceAfter, squeezeSpaces bool
	space                               string
	makesBlanks                         bool // of other characters
}

func (n *normalizer) read(message []byte) error {
	return eachField(message, func(field protowire.Number, number uint64, data []byte) error {
		switch {
		case field == fieldRules && len(data) > 0:
			return n.readRules(data)
		case field == fieldAddSpace:
			n.addSpace = number != 0
		case field == fieldSqueezeSpaces:
			n.squeezeSpaces = number != 0
		case field == fieldSpellSpaces && number == 0:
			n.space = " "
		}
		return nil
	})
}

func (n *normalizer) readRules(data []byte) error {
	if len(data) < 4 {
		return errDamaged
	}
	size, rest := int64(binary.LittleEndian.Uint32(data)), data[4:]
	if size == 0 || size%4 != 0 || size >= int64(len(rest)) || rest[len(rest)-1] != 0 {
		return errDamaged
	}
	n.units, n.replacements = make([]uint32, size/4), rest[size:]
	for i := range n.units {
		n.units[i] = binary.LittleEndian.Uint32(rest[4*i:])
	}
	return nil
}

// A unit has its label in the low byte; then a bit for whether a string ends there; then a bit for whether
// the offset to its children, which takes the rest, counts in 256s. One that holds a value has the top bit set.
const endsString, holdsValue = 1 << 8, 1 << 31

func childrenOf(place, unit uint32) uint32 { return place ^ unit>>10<<(unit>>9&1*8) }

// child follows an edge from the node whose children are at base.
func (n *normalizer) child(base uint32, label byte) (nextBase uint32, isEnd, found bool) {
	place := base ^ uint32(label)
	if int64(place) >= int64(len(n.units)) || n.units[place]&(holdsValue|0xff) != uint32(label) {
		return 0, false, false
	}
	return childrenOf(place, n.units[place]), n.units[place]&endsString != 0, true
}

func (n *normalizer) rootBase() uint32 {
	if len(n.units) == 0 {
		return 0
	}
	return childrenOf(0, n.units[0])
}

func (n *normalizer) setKept(texts []string) {
	n.makesBlanks = n.space != Space || bytes.ContainsAny(n.replacements, "\t\r\n")
	n.kept = newTrie(texts, make([]int32, len(texts)))
	for c := byte(' '); c < utf8.RuneSelf; c++ {
		base, isEnd, hasRules := n.child(n.rootBase(), c)
		_, _, startsKept := n.kept.step(root, c)
		n.plain[c] = !isEnd && !startsKept
		for next := byte(0); hasRules && next < utf8.RuneSelf; next++ {
			if _, _, found := n.child(base, next); found {
				n.plain[c] = false
			}
		}
	}
}

// first returns what the start of text becomes, and how many bytes that takes from it.
func (n *normalizer) first(text []byte) (replacement []byte, length int) {
	if length, _ = n.kept.longest(text); length > 0 {
		return text[:length], length
	}
	var offset uint32
	for i, base := 0, n.rootBase(); i < len(text); i++ {
		next, isEnd, found := n.child(base, text[i])
		if !found {
			break
		}
		base = next
		if isEnd && int64(base) < int64(len(n.units)) {
			length, offset = i+1, n.units[base]&^holdsValue
		}
	}
	if length > 0 && int64(offset) < int64(len(n.replacements)) {
		rest := n.replacements[offset:]
		return rest[:bytes.IndexByte(rest, 0)], length
	}
	if r, size := utf8.DecodeRune(text); r != utf8.RuneError || size > 1 {
		return text[:size], size
	}
	return []byte(string(utf8.RuneError)), 1
}

func (n *normalizer) normalize(text []byte) []byte {
	for n.squeezeSpaces && len(text) > 0 {
		replacement, length := n.first(text)
		if string(replacement) != " " {
			break
		}
		text = text[length:]
	}
	if len(text) == 0 {
		return nil
	}
	out := make([]byte, 0, len(text)+len(text)/2+32)
	if n.addSpace && !n.spaceAfter {
		out = append(out, n.space...)
	}
	out = n.appendReplaced(out, text)
	for n.squeezeSpaces && bytes.HasSuffix(out, []byte(n.space)) {
		out = out[:len(out)-len(n.space)]
	}
	if n.addSpace && n.spaceAfter {
		out = append(out, n.space...)
	}
	return out
}

func (n *normalizer) appendReplaced(out, text []byte) []byte {
	for afterSpace := n.squeezeSpaces; len(text) > 0; {
		out, text, afterSpace = n.appendPlain(out, text, afterSpace)
		if len(text) == 0 {
			break
		}
		replacement, length := n.first(text)
		text = text[length:]
		for afterSpace && len(replacement) > 0 && replacement[0] == ' ' {
			replacement = replacement[1:]
		}
		for _, c := range replacement {
			afterSpace = c == ' ' && n.squeezeSpaces
			if c == ' ' {
				out = append(out, n.space...)
			} else {
				out = append(out, c)
			}
		}
	}
	return out
}

// appendPlain is a shorter way for the start of text that no rule can touch.
func (n *normalizer) appendPlain(out, text []byte, afterSpace bool) (_, rest []byte, _ bool) {
	i := 0
	for ; i < len(text) && n.plain[text[i]] && (i+1 == len(text) || text[i+1] < utf8.RuneSelf); i++ {
		switch c := text[i]; {
		case c != ' ':
			out, afterSpace = append(out, c), false
		case afterSpace:
		case n.space == Space:
			out, afterSpace = append(out, Space...), n.squeezeSpaces
		default:
			out, afterSpace = append(out, c), n.squeezeSpaces
		}
	}
	return out, text[i:], afterSpace
}
