package graph

import "slices"

// A blockCall is a block with the slots that it works on.
type blockCall struct {
	*block
	result operand
	args   []operand
	mask   int32
	read   []bool // or nil
}

func (e *emitter) blockCall(b batch) blockCall {
	call, table := blockCall{block: b.node.block, result: e.result(b), read: e.facts[b.node.id].read}, b.node.table
	for i, size := range call.sizes {
		arg := e.operand(table[:size])
		arg.varies = call.varies[i]
		call.args, table = append(call.args, arg), table[size:]
	}
	call.result.n, call.mask = call.outputs, e.slotOf(table[0])
	return call
}

// A boundBlock is a blockCall on one machine's memory.
type boundBlock struct {
	kernel    Kernel
	mask      *float64
	y         buffer
	in, inAdj [][]float64
}

func (c blockCall) bind(b *binder) *boundBlock {
	bound := &boundBlock{kernel: c.kernel(b.cancel), mask: &b.val[c.mask], y: b.read(c.result)}
	if pruner, ok := bound.kernel.(Pruner); ok && c.read != nil {
		pruner.Prune(c.read)
	}
	for _, arg := range c.args {
		x := b.read(arg)
		bound.in, bound.inAdj = append(bound.in, x.val), append(bound.inAdj, x.adj)
	}
	return bound
}

func (k *boundBlock) forward() error {
	if *k.mask == 0 {
		return nil
	}
	return k.kernel.Forward(k.y.val, k.in)
}

func (k *boundBlock) reverse() {
	if *k.mask != 0 && !allZero(k.y.adj) {
		k.kernel.Reverse(k.inAdj, k.y.adj, k.y.val, k.in)
	}
}

func (c blockCall) step(b *binder) {
	if b.unchecked && c.outputs == 0 {
		return
	}
	k := c.bind(b)
	b.forward(func() bool {
		b.failure = k.forward()
		return b.failure == nil || b.unchecked
	})
	b.reverse(k.reverse)
}

// independentBlocks returns how many of the first batches are regions or solvers, none of which reads another.
func (e *emitter) independentBlocks(runs []batch) int {
	var members map[int32]bool
	for _, b := range runs {
		if b.node.op != opBlock || !b.node.block.takesLong() || slices.ContainsFunc(e.facts[b.node.id].reads, func(id int32) bool { return members[id] }) {
			break
		}
		if members == nil {
			members = map[int32]bool{}
		}
		members[int32(b.node.id)] = true
	}
	return len(members)
}

// takesLong reports whether the block is a region or a [Solver].
func (b *block) takesLong() bool {
	_, solves := b.newKernel(b.varies).(Solver)
	return solves
}

// emitBlocks emits blocks that threads can share. Each gathers its inputs, so that none adds to another's adjoints.
func (e *emitter) emitBlocks(batches []batch) {
	calls := make([]blockCall, len(batches))
	for i, b := range batches {
		calls[i] = e.blockCall(b)
		for j, arg := range calls[i].args {
			if arg.varies && arg.slots == nil && arg.numbers == nil {
				arg.slots = make([]int32, arg.n)
				for k := range arg.slots {
					arg.slots[k] = arg.first + int32(k)
				}
				arg.spans = spansOf(arg.slots)
				calls[i].args[j] = arg
			}
		}
	}
	e.add(func(b *binder) {
		blocks := make([]*boundBlock, len(calls))
		for i, c := range calls {
			blocks[i] = c.bind(b)
		}
		forwards := &jobs{count: len(blocks), do: func(i int) error {
			err := blocks[i].forward()
			if !b.unchecked {
				return err
			}
			return nil
		}}
		reverses := &jobs{count: len(blocks), do: func(i int) error {
			blocks[i].reverse()
			return nil
		}}
		b.forward(func() bool {
			b.failure = b.crew.run(forwards)
			return b.failure == nil
		})
		b.reverse(func() { _ = b.crew.run(reverses) })
	})
}
