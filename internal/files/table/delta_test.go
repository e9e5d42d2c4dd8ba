package table

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestTheLibraryReadsOurDeltas(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 400 {
		ids := make([]uint32, n)
		for i := range ids {
			ids[i] = r.Uint32() >> (1 + n%32)
		}
		got, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, appendDeltas(nil, ids))
		if err != nil || !slices.EqualFunc(got, ids, func(a int32, b uint32) bool { return uint32(a) == b }) {
			t.Fatalf("%v became %v (%v)", ids, got, err)
		}
	}
}

func BenchmarkDeltas(b *testing.B) {
	r, ids, signed := rand.New(rand.NewPCG(1, 1)), make([]uint32, 1<<15), make([]int32, 1<<15)
	for i := range ids {
		ids[i] = r.Uint32() >> (13 + r.IntN(12))
		signed[i] = int32(ids[i])
	}
	dst := make([]byte, 0, 1<<18)
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			appendDeltas(dst, ids)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			_, _ = parquet.DeltaBinaryPacked.EncodeInt32(dst, signed)
		}
	})
}
