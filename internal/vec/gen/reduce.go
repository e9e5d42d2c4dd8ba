package main

import "slices"

// reduction returns a kernel that sums terms in the order that vec.reduce defines: over 16 lanes,
// then over 4, then singly. step adds a term to the total, which must be its last operand.
func reduction(name, pointers string, step func(total *value) *value) kernel {
	total := &value{op: opTotal}
	p := schedule(step(total))
	emit := func(f *function) {
		m := f.machine
		m.enter(p.usesConstants())
		write := func(m machine, lanes int) func() {
			vectors := lanes / m.lanes()
			b := newBody(f, m, p, vectors)
			for vector := range vectors {
				b.where[total.in(vector)] = b.allocate()
			}
			return b.write
		}
		for r := range 16 / m.lanes() {
			m.constant(vreg(r), 0)
		}
		short := f.newLabel("short")
		m.jumpIfBelow(f.reg("n"), 16, short)
		f.loop("n", 16, nil, write(m, 16))
		fold(m, 16, 4)
		f.place(short)
		f.loop("n", 4, nil, write(m, 4))
		fold(m, 4, 1)
		f.loop("n", 1, nil, write(m.withLanes(1), 1))
		m.storeResult(f.slot("total"), 0)
	}
	return kernel{name, slices.Concat(params(intType, "n"), params(pointerType, pointers)), param{"total", floatType}, emit}
}

// fold adds the upper half of the totals to the lower half until only so many lanes remain. The
// totals are in the first registers.
func fold(m machine, lanes, remain int) {
	for ; lanes > remain; lanes /= 2 {
		half := vreg(lanes / m.lanes() / 2)
		for r := range half {
			m.binary(opAdd, r, r, r+half)
		}
		if half == 0 {
			m.withLanes(lanes).upperHalf(1, 0)
			m.withLanes(lanes/2).binary(opAdd, 0, 0, 1)
		}
	}
}
