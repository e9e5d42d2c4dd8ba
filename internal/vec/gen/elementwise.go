package main

import "slices"

const doneLabel = "done"

// elementwise returns a kernel that applies effects to n lanes of the slices, at most unroll
// vectors at once where there are 16 registers and twice that, up to four, where there are 32. If
// an effect is a requirement, the kernel returns how many elements it left undone.
func elementwise(name, pointers, scalars string, unroll int, effects ...*value) kernel {
	p := schedule(effects...)
	k := kernel{name: name, params: slices.Concat(params(intType, "n"), params(pointerType, pointers), params(floatType, scalars))}
	partial := slices.ContainsFunc(p, func(v *value) bool { return v.op == opRequire })
	if partial {
		k.results = params(intType, "left")
	}
	k.emit = func(f *function) {
		f.machine.enter(p.usesConstants())
		most := func(m machine) int { return min(4, unroll*m.registers()/16) }
		f.stages(most, func(m machine, vectors int) {
			b := newBody(f, m, p, vectors)
			f.loop("n", vectors*m.lanes(), b.setup, b.write)
		})
		if partial {
			f.place(doneLabel)
			f.machine.storeInt(f.slot("left"), f.reg("n"))
		}
	}
	return k
}
