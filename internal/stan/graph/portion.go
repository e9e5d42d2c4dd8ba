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

func (e *emitter) emitTiles(tiles [][]batch) {
	cost := 0
	for _, tile := range tiles {
		for _, b := range tile {
			cost += b.cost()
		}
	}
	e.code.cost += cost
	count := e.portionsFor(len(tiles), cost)
	for i := range count {
		if count > 1 || e.code.portions == nil {
			e.code.portions = append(e.code.portions, new(portion))
		}
		e.portion = e.code.portions[len(e.code.portions)-1]
		for _, tile := range tiles[i*len(tiles)/count : (i+1)*len(tiles)/count] {
			e.emitTile(tile, min(tileLanes, len(tiles[0][0].lanes)))
		}
		slices.Sort(e.portion.reads)
		e.portion.reads = slices.Clone(slices.Compact(e.portion.reads))
	}
	e.portion = nil
}

// emitTile gives each batch at least stride slots.
func (e *emitter) emitTile(tile []batch, stride int) {
	e.routine, e.scalars = new(routine), nil
	next := int32(0)
	for _, b := range tile {
		f := &e.facts[b.node.id]
		f.tiled = true
		for i, lane := range b.lanes {
			f.slots[lane] = next + int32(i)
			if f.weights != nil {
				e.routine.addTerm(f.slots[lane], f.weights[lane])
			}
		}
		next += aligned(int32(max(len(b.lanes), stride)))
		first := len(e.routine.steps)
		e.emitVector(b)
		e.attribute(b, first)
	}
	e.portion.tiles, e.portion.width = append(e.portion.tiles, e.routine), max(e.portion.width, int(next))
}

// separate notes which elements of an operand are in the tile's own memory: all, or some that must cross over.
func (e *emitter) separate(o *operand, elems []Real, slots []int32) {
	for i, r := range elems {
		if !r.Known() && e.facts[r.node()].tiled {
			o.crossings = append(o.crossings, move{int32(i), slots[i]})
		} else if o.varies {
			e.portion.reads = append(e.portion.reads, slots[i])
		}
	}
	o.local = len(o.crossings) == len(elems)
	if o.local {
		o.crossings = nil
		return
	}
	for _, c := range o.crossings {
		slots[c.to] = e.slotOf(Number(0))
	}
}

// cross completes an operand that has been gathered from the shared memory.
func (b *binder) cross(x buffer, crossings []move) {
	local := b.local
	b.forward(func() bool {
		for _, c := range crossings {
			x.val[c.to] = local.val[c.from]
		}
		return true
	})
	if x.adj == nil {
		return
	}
	b.reverse(func() {
		for _, c := range crossings {
			local.adj[c.from] += x.adj[c.to]
			x.adj[c.to] = 0
		}
	})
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
			used++
			if used > len(buffers) {
				buffers = append(buffers, nil)
			}
			if len(buffers[used-1]) < n {
				buffers[used-1] = make([]float64, max(n, tileLanes))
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
