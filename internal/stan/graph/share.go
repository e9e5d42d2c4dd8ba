package graph

import (
	"hash/maphash"
	"slices"
	"unsafe"
)

// shareEqualLanes computes equal lanes of a node once. That hoists log(sigma)
// out of a loop, and merges equal rows of data into one row with a weight.
func (c *compiler) shareEqualLanes() {
	// first[node][lane] is the first lane with the same value; nil if few repeat.
	first := make([][]int32, len(c.nodes))
	distinct := make([]int, len(c.nodes))
	for _, b := range c.runs {
		if !c.facts[b.node.id].cyclic && b.node.op < opBlock {
			first[b.node.id], distinct[b.node.id] = findEqualLanes(b, first)
		}
	}
	// Readers that keep all their lanes must gather from a merged node, which
	// costs more than cheap arithmetic saves.
	readWhole := make([]bool, len(c.nodes))
	for _, b := range slices.Backward(c.runs) {
		id := b.node.id
		if readWhole[id] && b.node.op <= opSquare && distinct[id] > 1 {
			first[id] = nil
		}
		if first[id] == nil {
			for _, operand := range c.facts[id].reads {
				readWhole[operand] = true
			}
		}
	}
	for _, n := range c.nodes {
		n.eachList(func(operands []Real) { redirect(operands, first) })
	}
	redirect(c.outputs, first)
	for i, b := range c.runs {
		if first := first[b.node.id]; first != nil {
			c.runs[i].lanes = mergeLanes(b.lanes, first, c.facts[b.node.id].weights)
		}
	}
}

// redirect replaces handles by those of their first equals.
func redirect(operands []Real, first [][]int32) {
	for i, r := range operands {
		if !r.Known() && first[r.node()] != nil {
			operands[i] = handle(r.node(), int(first[r.node()][r.lane()]))
		}
	}
}

// mergeLanes drops the lanes that repeat another, which inherits their weight.
func mergeLanes(lanes, first []int32, weights []float64) []int32 {
	return slices.DeleteFunc(lanes, func(lane int32) bool {
		if first[lane] != lane && weights != nil {
			weights[first[lane]] += weights[lane]
			weights[lane] = 0
		}
		return first[lane] != lane
	})
}

// findEqualLanes returns each lane's first equal and the number of distinct
// lanes, or nil unless at least half repeat.
func findEqualLanes(b batch, first [][]int32) ([]int32, int) {
	if len(b.lanes) < 2 {
		return nil, 1
	}
	probe := max(4096, len(b.lanes)/8) // give up early where nothing repeats
	seed := maphash.MakeSeed()
	seen := map[uint64]int32{}
	equal := make([]int32, b.node.n)
	var key, other []Real
	distinct := 0
	for i, lane := range b.lanes {
		key = b.node.laneKey(key[:0], int(lane), first)
		hash := maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(key))), 8*len(key)))
		for ; ; hash++ {
			earlier, ok := seen[hash]
			if !ok {
				seen[hash], equal[lane] = lane, lane
				distinct++
				break
			}
			if other = b.node.laneKey(other[:0], int(earlier), first); slices.Equal(key, other) {
				equal[lane] = earlier
				break
			}
		}
		if 2*distinct > len(b.lanes) || i == probe && 10*distinct > 9*probe {
			return nil, len(b.lanes)
		}
	}
	return equal, distinct
}

// laneKey appends to key all that sets a lane apart from the node's others.
func (n *node) laneKey(key []Real, lane int, first [][]int32) []Real {
	if n.op == opLinear {
		for _, coef := range n.row(lane) {
			key = append(key, Number(coef))
		}
		return key
	}
	var buf [MaxArity]Real
	key = append(key, n.own(lane, &buf)...)
	redirect(key, first)
	return key
}
