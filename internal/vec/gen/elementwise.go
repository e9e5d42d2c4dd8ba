package main

import "slices"

const (
	doneLabel   = "done"
	longFormula = 20 // operations
)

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
		finish := func() {
			if partial {
				f.machine.storeInt(f.slot("left"), f.reg("n"))
			}
		}
		// Masks slow the loads that follow, which is worth it only to spare passes over a long formula.
		var rest func(wide machine, otherwise string)
		if len(p) > longFormula {
			rest = func(wide machine, otherwise string) {
				wide.jumpIfBelow(f.reg("n"), 5, otherwise)
				b := newBody(f, wide.masked(f.reg("n")), p, 1)
				b.setup()
				b.write()
				wide.clearInt(f.reg("n"))
				finish()
				wide.leave()
			}
		}
		f.stages(func(m machine) int { return min(4, unroll*m.registers()/16) }, func(m machine, vectors int) {
			b := newBody(f, m, p, vectors)
			f.loop("n", vectors*m.lanes(), b.setup, b.write)
		}, rest)
		if partial {
			f.place(doneLabel)
		}
		finish()
	}
	return k
}
