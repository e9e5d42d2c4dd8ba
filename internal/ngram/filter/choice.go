package filter

import (
	"context"
	"math"
	"sync"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

// Limits are those that a job gives as numbers.
type Limits struct {
	MinPerplexity jsonfloat.Float `json:"min_perplexity"`
	MaxPerplexity jsonfloat.Float `json:"max_perplexity"`
	MaxDifference jsonfloat.Float `json:"max_difference"`
}

// A choice decides on the records of one shard, in their order.
type choice struct {
	Features
	Limits
	// Cut is the measure of the last record within keep. Of the records at the cut, the first Ties pass.
	Cut  jsonfloat.Float
	Ties int64
}

// newChoice returns a choice with no cut.
func newChoice(f Features, l Limits) choice {
	return choice{f, l, jsonfloat.Float(math.Inf(1)), math.MaxInt64}
}

func (c *choice) passes(r *Rating) bool {
	if r.Words == 0 {
		return false
	}
	measure, perplexity := jsonfloat.Float(c.measure(r)), jsonfloat.Float(r.Perplexity())
	withinCut := measure < c.Cut
	if measure == c.Cut {
		withinCut = c.Ties > 0
		c.Ties--
	}
	if c.Against && (measure > c.MaxDifference || math.IsInf(float64(measure), 1)) {
		return false
	}
	return withinCut && !r.Overlaps && c.MinPerplexity <= perplexity && perplexity <= c.MaxPerplexity
}

// A measureReader calls use with the measures of a shard's records that have words, some at a time.
type measureReader func(ctx context.Context, shard int, use func(measures []float64)) error

// sortKey returns an integer that sorts as x does.
func sortKey(x float64) uint64 {
	if x < 0 {
		return ^math.Float64bits(x)
	}
	return math.Float64bits(x) | 1<<63 // also for -0
}

func fromSortKey(key uint64) float64 {
	if key>>63 == 0 {
		return math.Float64frombits(^key)
	}
	return math.Float64frombits(key &^ (1 << 63))
}

// heldMeasures is the most measures that a search for the cut holds.
const heldMeasures = 1 << 22

// A cutSearch finds an exact quantile in bounded memory, by radix selection: each pass
// counts the next 16 bits of the measures that agree with the cut so far.
type cutSearch struct {
	read   measureReader
	room   int
	prefix uint64 // the bits of the cut's key that are known
	mask   uint64
	held   [][]uint64 // by shard, once those that agree fit in room
	shards int
}

// choices returns the choice for each shard that keeps a share of the records, rounded to the nearest whole record.
func choices(ctx context.Context, base choice, share float64, shards, room int, read measureReader) ([]choice, error) {
	s := cutSearch{read: read, room: room, shards: shards}
	var wanted int64 // of those that agree
	for shift := 48; shift >= 0; shift -= 16 {
		counts, total := make([]int64, 1<<16), int64(0)
		if err := s.each(ctx, func(_ int, key uint64) { counts[uint16(key>>shift)]++; total++ }); err != nil {
			return nil, err
		}
		if s.mask == 0 {
			wanted = int64(math.Round(share * float64(total)))
		}
		digit := 0
		for ; digit < len(counts)-1 && wanted > counts[digit] || counts[digit] == 0 && total > 0; digit++ {
			wanted -= counts[digit]
		}
		s.prefix, s.mask = s.prefix|uint64(digit)<<shift, s.mask|0xffff<<shift
	}
	all := make([]choice, shards)
	err := s.each(ctx, func(shard int, _ uint64) { all[shard].Ties++ })
	for i := range all {
		ties := min(all[i].Ties, wanted)
		all[i] = choice{base.Features, base.Limits, jsonfloat.Float(fromSortKey(s.prefix)), ties}
		wanted -= ties
	}
	return all, err
}

// each calls use with the keys that agree with the cut so far, one at a time.
func (s *cutSearch) each(ctx context.Context, use func(shard int, key uint64)) error {
	if s.held != nil {
		for shard, keys := range s.held {
			for _, key := range keys {
				if key&s.mask == s.prefix {
					use(shard, key)
				}
			}
		}
		return nil
	}
	var mu sync.Mutex // guards use, held and agreed
	held, agreed := make([][]uint64, s.shards), 0
	err := shards.AtOnce(ctx, s.shards, func(ctx context.Context, shard int) error {
		return s.read(ctx, shard, func(measures []float64) {
			mu.Lock()
			defer mu.Unlock()
			for _, measure := range measures {
				key := sortKey(measure)
				if key&s.mask != s.prefix {
					continue
				}
				use(shard, key)
				agreed++
				if agreed <= s.room {
					held[shard] = append(held[shard], key)
				}
			}
		})
	})
	if agreed <= s.room {
		s.held = held
	}
	return err
}
