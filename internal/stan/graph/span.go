package graph

import "github.com/bayesq/bayesq/internal/vec"

// A span is a stretch of a gathered operand that is moved in one way. Data sorted by group repeat
// a slot, and the columns of a matrix that was put together from parts are consecutive.
type span struct {
	from, to int32 // lanes
	pattern  pattern
}

type pattern int8

const (
	scattered pattern = iota - 1
	repeated
	consecutive
)

// spansOf divides slots into runs that are long enough to be worth a call, and what lies between them.
func spansOf(slots []int32) (spans []span) {
	const shortest = 12
	n, done := int32(len(slots)), int32(0)
	for from := int32(0); from+1 < n; {
		step, to := slots[from+1]-slots[from], from+2
		for to < n && slots[to]-slots[to-1] == step {
			to++
		}
		if to-from < shortest || step != 0 && step != 1 {
			from = to - 1
			continue
		}
		if done < from {
			spans = append(spans, span{done, from, scattered})
		}
		spans = append(spans, span{from, to, pattern(step)})
		from, done = to, to
	}
	if done < n {
		spans = append(spans, span{done, n, scattered})
	}
	return spans
}

func (o *operand) gather(dst, val []float64) {
	for _, s := range o.spans {
		switch part, slots := dst[s.from:s.to], o.slots[s.from:]; s.pattern {
		case repeated:
			vec.Fill(part, val[slots[0]])
		case consecutive:
			copy(part, val[slots[0]:])
		default:
			vec.Gather(part, val, slots)
		}
	}
}

func (o *operand) scatter(adj, src []float64) {
	for _, s := range o.spans {
		switch part, slots := src[s.from:s.to], o.slots[s.from:s.to]; s.pattern {
		case repeated:
			adj[slots[0]] += vec.Sum(part)
		case consecutive:
			run := adj[slots[0]:][:len(part)]
			vec.Add(run, run, part)
		default:
			vec.ScatterAdd(adj, slots, part)
		}
	}
}
