package graph

import (
	"math"
	"slices"
)

// code is a compiled trace. A machine's memory has a slot for each live lane,
// starting with the inputs, and for the numbers that are read like lanes.
type code struct {
	main     routine
	portions []*portion // run after main
	cones    []*routine // by integer input; nil where main has to serve
	initial  []float64  // the memory, with its numbers in place
	constant float64
	outputs  []int32
	cost     int
}

// A routine is steps, and the weighted sum that they contribute to the target.
type routine struct {
	steps []step
	terms []weightedSlots
}

// A step adds its instructions to a machine, bound to that machine's memory.
type step func(b *binder)

type weightedSlots struct {
	first   int32
	weights []float64
}

// addTerm adds weight times a slot to the routine's target. Slots come in
// rising order, and near ones share a run.
func (r *routine) addTerm(slot int32, weight float64) {
	const widestGap = 24
	if weight == 0 {
		return
	}
	if len(r.terms) > 0 {
		last := &r.terms[len(r.terms)-1]
		if gap := int(slot-last.first) - len(last.weights); gap <= widestGap {
			last.weights = append(append(last.weights, make([]float64, gap)...), weight)
			return
		}
	}
	r.terms = append(r.terms, weightedSlots{slot, []float64{weight}})
}

// An emitter chooses the instructions for batches.
type emitter struct {
	*compiler
	code       *code
	numbers    map[Real]int32
	matrices   map[*float64][]float64 // by the first of a node's coefs
	routine    *routine
	portion    *portion    // the one that the routine is a tile of, if any
	scalars    *scalarCode // the routine's last step, while it takes more
	allScalars []*scalarCode
}

func (c *compiler) emit() *code {
	e := &emitter{compiler: c, code: &code{constant: c.constant}, numbers: map[Real]int32{}, matrices: map[*float64][]float64{}}
	e.routine = &e.code.main
	for _, b := range c.runs {
		e.prepare(b.node)
	}
	tiled := c.takeTiled()
	e.assignSlots()
	for runs := c.runs; len(runs) > 0; {
		together := 1 // a profile needs the blocks apart
		if e.profiler == nil {
			together = e.independentBlocks(runs)
		}
		if together > 1 {
			e.emitBlocks(runs[:together])
		} else {
			from := len(e.routine.steps)
			e.emitBatch(runs[0])
			e.attribute(runs[0], from)
		}
		runs = runs[max(together, 1):]
	}
	for _, b := range c.runs {
		e.code.cost += b.cost()
	}
	e.code.outputs = e.slotsOf(c.outputs)
	for _, group := range tiled {
		e.emitTiles(group)
	}
	e.emitCones()
	translate(e.allScalars)
	return e.code
}

// regionCost is a guess: a few dozen rounds of a short loop.
const regionCost = 2500

// cost estimates the arithmetic operations of a batch, forward and in reverse.
func (b batch) cost() int {
	switch n := b.node; n.op {
	case opBlock:
		if n.block.region {
			return regionCost + 4*len(n.table)
		}
		// Most are matrix algorithms, which take k³ steps on k² elements.
		size := float64(len(n.table) + n.n)
		return int(size * math.Sqrt(size))
	case opDot:
		terms := 0
		for _, lane := range b.lanes {
			terms += int(n.windows.lanes[lane].n)
		}
		return 2 * terms
	case opLinear:
		return 4 * len(b.lanes) * len(n.table)
	case opExp, opLog, opApply:
		return 20 * len(b.lanes)
	case opLogSumExp:
		return 20 * len(n.table) * len(b.lanes) / n.n
	case opSum:
		return 2 * len(n.table) * len(b.lanes) / n.n
	}
	return 4 * len(b.lanes)
}

// assignSlots lays out each node's lanes together, in the order of its batches.
func (e *emitter) assignSlots() {
	next := make([]int32, len(e.nodes))
	for _, b := range e.runs {
		next[b.node.id] += int32(len(b.lanes))
	}
	total := int32(0)
	for id, count := range next {
		if count >= 4*slotsPerLine && e.nodes[id].op != opInput {
			total = aligned(total)
		}
		next[id], total = total, total+count
	}
	e.code.initial = make([]float64, total)
	weights := make([]float64, total)
	for _, b := range e.runs {
		n, f := b.node, &e.facts[b.node.id]
		for _, lane := range b.lanes {
			f.slots[lane] = next[n.id]
			if f.weights != nil {
				weights[next[n.id]] = f.weights[lane]
			}
			next[n.id]++
		}
	}
	for slot, weight := range weights {
		e.code.main.addTerm(int32(slot), weight)
	}
}

// slotsPerLine is the slots in a cache line. Wide nodes start at one, so that
// no vector load straddles two.
const slotsPerLine = 8

func aligned(slot int32) int32 { return (slot + slotsPerLine - 1) / slotsPerLine * slotsPerLine }

// prepare readies a node's facts for its slots. Operands come first.
func (e *emitter) prepare(n *node) {
	f := &e.facts[n.id]
	if f.slots == nil {
		f.slots = make([]int32, n.n)
		operandVaries := slices.ContainsFunc(f.reads, func(id int32) bool { return e.facts[id].varies })
		f.varies = (n.id == 0 || f.cyclic || operandVaries) && (n.prim == nil || !n.prim.flat)
	}
}

// slotOf returns the slot that holds r.
func (e *emitter) slotOf(r Real) int32 {
	if !r.Known() {
		return e.facts[r.node()].slots[r.lane()]
	}
	slot, ok := e.numbers[r]
	if !ok {
		slot = e.newSlot(r.Float())
		e.numbers[r] = slot
	}
	return slot
}

func (e *emitter) newSlot(initial float64) int32 {
	e.code.initial = append(e.code.initial, initial)
	return int32(len(e.code.initial) - 1)
}

func (e *emitter) slotsOf(elems []Real) []int32 {
	slots := make([]int32, len(elems))
	for i, r := range elems {
		slots[i] = e.slotOf(r)
	}
	return slots
}

func (e *emitter) varies(r Real) bool { return !r.Known() && e.facts[r.node()].varies }

// An operand is where a vector instruction reads a list of values.
type operand struct {
	numbers   []float64 // if all are numbers
	first     int32     // else they are n slots from here,
	n         int
	slots     []int32 // or these, if set,
	spans     []span  // in these stretches
	varies    bool
	local     bool   // the slots are those of a tile
	crossings []move // or else these lanes come from there
}

func (e *emitter) operand(elems []Real) operand {
	if allKnown(elems) {
		return operand{numbers: slices.Clone(floats(elems)), n: len(elems)}
	}
	slots := e.slotsOf(elems)
	o := operand{n: len(elems), varies: slices.ContainsFunc(elems, e.varies)}
	if e.portion != nil {
		e.separate(&o, elems, slots)
	}
	o.first = slots[0]
	for i, slot := range slots {
		if slot != o.first+int32(i) || o.crossings != nil {
			o.slots, o.spans = slots, spansOf(slots)
			break
		}
	}
	return o
}

// argument returns operand i of a batch: of length 1, if its lanes agree.
func (e *emitter) argument(b batch, i int) operand {
	arg := b.node.args[i]
	first := at(arg, int(b.lanes[0]))
	if !slices.ContainsFunc(b.lanes, func(lane int32) bool { return at(arg, int(lane)) != first }) {
		return e.operand([]Real{first})
	}
	elems := make([]Real, len(b.lanes))
	for j, lane := range b.lanes {
		elems[j] = arg[lane]
	}
	return e.operand(elems)
}

// result returns the slots that a batch writes, which are consecutive.
func (e *emitter) result(b batch) operand {
	f := &e.facts[b.node.id]
	return operand{first: f.slots[b.lanes[0]], n: len(b.lanes), varies: f.varies, local: f.tiled}
}

func (e *emitter) add(s step) {
	e.scalars = nil
	e.routine.steps = append(e.routine.steps, s)
}

func (e *emitter) emitBatch(b batch) {
	if b.node.op != opInput && !e.emitScalars(b) {
		e.emitVector(b)
	}
}

func (e *emitter) emitVector(b batch) {
	switch n := b.node; {
	case n.op == opCheck:
		e.add(checkStep(e.argument(b, 0), n.lo, n.hi, n.fatal))
	case n.op.isElementwise():
		args := make([]operand, len(n.args))
		for i := range args {
			args[i] = e.argument(b, i)
		}
		e.add(elementwiseStep(n.prim, e.result(b), args))
	case n.op == opPick:
		e.add(pickStep(e.result(b), e.argument(b, 0), e.slotsOf(n.table)))
	case n.op == opLinear:
		e.add(linearStep(e.result(b), e.matrix(b), e.operand(n.table)))
	case n.op == opDot:
		e.emitWindows(b)
	case n.op == opBlock:
		e.add(e.blockCall(b).step)
	default:
		var elems []Real
		ends := make([]int32, len(b.lanes))
		for i, lane := range b.lanes {
			elems = append(elems, n.segment(int(lane))...)
			ends[i] = int32(len(elems))
		}
		if n.op == opSum {
			e.add(sumStep(e.result(b), e.operand(elems), ends))
		} else {
			e.add(logSumExpStep(e.result(b), e.operand(elems), ends))
		}
	}
}

// matrix returns the coefficients of a linear batch, column by column. Nodes that share them share this too.
func (e *emitter) matrix(b batch) []float64 {
	n, whole := b.node, len(b.lanes) == b.node.n
	matrix := e.matrices[&n.coefs[0]]
	if whole && len(matrix) == len(n.coefs) {
		return matrix
	}
	matrix = make([]float64, len(b.lanes)*len(n.table))
	for i, lane := range b.lanes {
		for j, coef := range n.row(int(lane)) {
			matrix[j*len(b.lanes)+i] = coef
		}
	}
	if whole {
		e.matrices[&n.coefs[0]] = matrix
	}
	return matrix
}
