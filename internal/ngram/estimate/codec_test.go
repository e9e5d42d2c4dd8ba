package estimate

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestIntegersSurviveCodingAndDamageIsNoticed(t *testing.T) {
	s := &scratch{arena: &arena{}, allowance: 2 * maxBlockSize, dir: func() (string, error) { return t.TempDir(), nil }}
	defer s.close()
	p, r := s.newSpool(), rand.New(rand.NewPCG(1, 4))
	values := make([]uint64, 50_001)
	for i := range values {
		values[i] = r.Uint64() >> r.IntN(65)
		p.put(values[i])
	}
	p.flush()
	data := must(io.ReadAll(p))
	read := func() (err error) {
		defer func() {
			if f, ok := recover().(failure); ok {
				err = f.err
			}
		}()
		in := newDecoder(io.NopCloser(strings.NewReader(string(data))), &s.buffer)
		for i, want := range values {
			if got := in.get(); got != want {
				t.Fatalf("value %d is %d, want %d", i, got, want)
			}
		}
		return nil
	}
	if err := read(); err != nil {
		t.Fatal(err)
	}
	data[len(data)/2] ^= 1
	if err := read(); !errors.Is(err, errDamaged) {
		t.Errorf("a flipped bit gave %v", err)
	}
}
