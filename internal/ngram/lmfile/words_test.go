package lmfile

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestPackIgnoresWhatFollowsAWord(t *testing.T) {
	text := []byte("abcdefghijklmnopqrstuvwxyz")
	for n := range MaxPacked + 1 {
		var want [MaxPacked + 1]byte
		want[MaxPacked] = byte(copy(want[:], text[:n]))
		for _, word := range [][]byte{text[:n], slices.Clip(text[:n])} {
			low, high := Pack(word)
			if got := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, low), high); !slices.Equal(got, want[:]) {
				t.Errorf("%q with room for %d bytes gave %q", word, cap(word), got)
			}
		}
	}
}
