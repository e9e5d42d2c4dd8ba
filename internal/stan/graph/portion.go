package graph

import (
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A portion is tiles whose gradient is summed apart from the others', in memory of its own. The portions
// depend on the trace alone, and are added up in order, so any number of threads gives the same bits.
type portion struct {
	tiles []*routine
	width int     // the slots that a tile takes
	reads []int32 // the other slots that it reads, and that vary
}

// portionsFor returns into how many portions to divide tiles of some cost.
func (e *emitter) portionsFor(tiles, cost int) int {
	const (
		leastCost  = 1 << 18
		most       = 32
		mostMemory = 1 << 22 // each has an adjoint for every slot
	)
	return max(1, min(tiles/2, cost/leastCost, most, max(2, mostMemory/len(e.code.initial))))
}

func (e *emitter) emitTiles(group []batch) {
	cost := 0
	for place, b := range group {
		f := e.prepare(b.node)
		f.tiled = true
		for i, lane := range b.lanes {
			f.slots[lane] = int32(place*tileLanes + i%tileLanes)
		}
		cost += b.cost()
	}
	e.code.cost += cost
	tiles := (len(group[0].lanes) + tileLanes - 1) / tileLanes
	count := e.portionsFor(tiles, cost)
	for i := range count {
		if count > 1 || e.code.portions == nil {
			e.code.portions = append(e.code.portions, new(portion))
		}
		e.portion = e.code.portions[len(e.code.portions)-1]
		e.portion.width = max(e.portion.width, len(group)*tileLanes)
		for tile := i * tiles / count; tile < (i+1)*tiles/count; tile++ {
			e.emitTile(group, tile*tileLanes)
		}
		slices.Sort(e.portion.reads)
		e.portion.reads = slices.Clone(slices.Compact(e.portion.reads))
	}
	e.portion = nil
}

func (e *emitter) emitTile(group []batch, from int) {
	e.routine, e.scalars = new(routine), nil
	for _, b := range group {
		b.lanes = b.lanes[from:min(from+tileLanes, len(b.lanes))]
		e.emitVector(b)
		if f := &e.facts[b.node.id]; f.weights != nil {
			for _, lane := range b.lanes {
				e.routine.addTerm(f.slots[lane], f.weights[lane])
			}
		}
	}
	e.portion.tiles = append(e.portion.tiles, e.routine)
}

// A boundPortion has its share of the gradient ready after the forward pass, where it waits in adj.
type boundPortion struct {
	*portion
	binders []*binder
	adj     []float64
	target  float64
}

func (p *portion) bind(val []float64, how manner) *boundPortion {
	bound := &boundPortion{portion: p, adj: make([]float64, len(val))}
	local := buffer{make([]float64, p.width), make([]float64, p.width)}
	var buffers [][]float64
	for _, tile := range p.tiles {
		used := 0
		bound.binders = append(bound.binders, bind(tile, buffer{val, bound.adj}, local, how, func(n int) []float64 {
			if n > tileLanes {
				return make([]float64, n)
			}
			used++
			if used > len(buffers) {
				buffers = append(buffers, make([]float64, tileLanes))
			}
			return buffers[used-1][:n]
		}))
	}
	return bound
}

func (p *boundPortion) run() error {
	for _, slot := range p.reads {
		p.adj[slot] = 0
	}
	target := 0.0
	for _, b := range p.binders {
		share, err := b.run()
		if err != nil {
			return err
		}
		target += share
		b.seed()
		b.runReverse()
		clear(b.local.adj)
	}
	p.target = target
	return nil
}

func (p *boundPortion) addGradient(adj []float64) {
	if n := len(p.reads); n > 0 && int(p.reads[n-1]-p.reads[0]) < 4*n { // a kernel is faster, though it adds zeros too
		stretch := adj[p.reads[0] : p.reads[n-1]+1]
		vec.Add(stretch, stretch, p.adj[p.reads[0]:])
		return
	}
	for _, slot := range p.reads {
		adj[slot] += p.adj[slot]
	}
}
