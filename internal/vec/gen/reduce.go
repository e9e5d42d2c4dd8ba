package main

import "slices"

// reduction returns a kernel that sums terms in the order that vec.reduce defines: over 16 lanes,
// then over 4, then singly. An effect that adds to a total must have it as its last operand.
func reduction(name, pointers, scalars string, effects ...*value) kernel {
	p := schedule(effects...)
	totals := slices.DeleteFunc(slices.Clone(p), func(v *value) bool { return v.op != opTotal })
	k := kernel{name: name, params: slices.Concat(params(intType, "n"), params(pointerType, pointers), params(floatType, scalars))}
	for _, t := range totals {
		k.results = append(k.results, param{t.name, floatType})
	}
	k.emit = func(f *function) {
		f.machine.enter(p.usesConstants())
		reducer{f, p, totals}.write()
	}
	return k
}

type reducer struct {
	f       *function
	program program
	totals  []*value
}

// register returns where one vector of total t is kept.
func (r reducer) register(t, vector int) vreg { return vreg(vector*len(r.totals) + t) }

func (r reducer) write() {
	f, m := r.f, r.f.machine
	for reg := range r.register(0, 16/m.lanes()) {
		m.constant(reg, 0)
	}
	short := f.newLabel("short")
	m.jumpIfBelow(f.reg("n"), 16, short)
	r.loop(m, 16)
	r.fold(16, 4)
	f.place(short)
	r.loop(m, 4)
	r.fold(4, 1)
	r.loop(m.withLanes(1), 1)
	for t, total := range r.totals {
		m.storeResult(f.slot(total.name), r.register(t, 0))
	}
}

func (r reducer) loop(m machine, lanes int) {
	b := newBody(r.f, m, r.program, lanes/m.lanes())
	for vector := range b.vectors {
		for t, total := range r.totals {
			b.where[total.in(vector)], b.busy[r.register(t, vector)] = r.register(t, vector), true
		}
	}
	r.f.loop("n", lanes, b.setup, b.write)
}

// fold adds the upper half of each total's lanes to the lower half until only so many remain.
func (r reducer) fold(lanes, remain int) {
	m, spare := r.f.machine, r.register(0, 1)
	for ; lanes > remain; lanes /= 2 {
		half := r.register(0, lanes/m.lanes()/2)
		for reg := range half {
			m.binary(opAdd, reg, reg, reg+half)
		}
		for reg := vreg(0); half == 0 && reg < spare; reg++ {
			m.withLanes(lanes).upperHalf(spare, reg)
			m.withLanes(lanes/2).binary(opAdd, reg, reg, spare)
		}
	}
}
