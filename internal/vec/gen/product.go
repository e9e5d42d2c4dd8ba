package main

import "slices"

// product returns a kernel that adds A B to C, where A is n×depth and B has so many columns. Each
// element of C takes its terms in order, one multiply-add each. Strides are in bytes: aStep
// between columns of A, bStep between rows of B, and bNext and cNext between columns of B and C.
// With one column, B is first multiplied by alpha.
func product(name string, columns int) kernel {
	list := slices.Concat(params(intType, "n depth"), params(pointerType, "c a b"), params(intType, "aStep bStep"))
	if columns == 1 {
		list = append(list, params(floatType, "alpha")...)
	} else {
		list = append(list, params(intType, "bNext cNext")...)
	}
	// Three vectors by four columns fill 16 registers; NEON's narrow vectors need more of them.
	most := func(m machine) int {
		switch {
		case columns == 1:
			return 4
		case m.lanes() == 2:
			return 6
		}
		return 3
	}
	return kernel{name: name, params: list, emit: func(f *function) {
		f.stages(most, func(m machine, vectors int) {
			f.loop("n", vectors*m.lanes(), nil, tile{f, m, vectors, columns}.write)
		}, nil)
	}}
}

// A tile is the part of C that is held in registers.
type tile struct {
	f                *function
	m                machine
	vectors, columns int
}

func (t tile) c(vector, column int) vreg { return vreg(column*t.vectors + vector) }
func (t tile) a(vector int) vreg         { return t.c(vector, t.columns) }
func (t tile) b() vreg                   { return t.a(t.vectors) }
func (t tile) alpha() vreg               { return t.b() + 1 }

func (t tile) write() {
	f, m := t.f, t.m
	if t.columns == 1 {
		m.broadcastArg(t.alpha(), f.slot("alpha"))
	}
	t.eachOfC(m.load)
	m.copyInt(f.reg("aColumn"), f.reg("a"))
	m.loadInt(f.reg("b"), f.slot("b"))
	m.loadInt(f.reg("depth"), f.slot("depth"))
	f.loop("depth", 1, nil, t.addTerm)
	t.eachOfC(func(r vreg, at address) { m.store(at, r) })
	m.addConst(f.reg("a"), 8*t.vectors*m.lanes())
	m.addConst(f.reg("c"), 8*t.vectors*m.lanes())
}

// eachColumn calls do with a register that points to each column in turn of the matrix named first.
func (t tile) eachColumn(first, next string, do func(column int, at greg)) {
	do(0, t.f.reg(first))
	for column := 1; column < t.columns; column++ {
		at := t.f.reg("column")
		if column == 1 {
			t.m.copyInt(at, t.f.reg(first))
		}
		t.m.addInt(at, t.f.reg(next))
		do(column, at)
	}
}

func (t tile) eachOfC(do func(r vreg, at address)) {
	t.eachColumn("c", "cNext", func(column int, at greg) {
		for vector := range t.vectors {
			do(t.c(vector, column), address{at, 8 * vector * t.m.lanes()})
		}
	})
}

// addTerm adds a column of A times a row of B.
func (t tile) addTerm() {
	f, m := t.f, t.m
	for vector := range t.vectors {
		m.load(t.a(vector), address{f.reg("aColumn"), 8 * vector * m.lanes()})
	}
	t.eachColumn("b", "bNext", func(column int, at greg) {
		m.broadcast(t.b(), address{at, 0})
		if t.columns == 1 {
			m.binary(opMul, t.b(), t.b(), t.alpha())
		}
		for vector := range t.vectors {
			m.accumulate(opFMA, t.c(vector, column), t.a(vector), t.b())
		}
	})
	m.addInt(f.reg("aColumn"), f.reg("aStep"))
	m.addInt(f.reg("b"), f.reg("bStep"))
}
