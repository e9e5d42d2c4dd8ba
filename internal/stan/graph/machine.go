package graph

import (
	"cmp"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A buffer is values and, if they vary, their adjoints.
type buffer struct{ val, adj []float64 }

// A manner says how one machine runs its code.
type manner struct {
	cancel    <-chan struct{}
	unchecked bool // it goes on whatever fails, and has no effects
	crew      *crew
}

// A binder turns a routine's steps into instructions over one machine's memory.
type binder struct {
	buffer
	local buffer // what the routine computes: a tile's own memory, or else the same
	manner
	forwards  []func() bool // false rejects the point
	reverses  []func()      // run last to first
	terms     []weightedSlots
	gathered  [][]float64           // the adjoints of gathered operands
	scratch   func(n int) []float64 // returns memory that only lasts from a forward pass to its reverse
	afterStep func()
	failure   error // why the point was rejected, if more is known than that
}

func newScratch(n int) []float64 { return make([]float64, n) }

func bind(r *routine, memory, local buffer, how manner, scratch func(n int) []float64) *binder {
	b := &binder{buffer: memory, local: local, manner: how, terms: r.terms, scratch: scratch}
	for _, step := range r.steps {
		b.bindStep(step)
	}
	return b
}

func (b *binder) bindStep(s step) {
	s(b)
	if b.afterStep != nil {
		b.afterStep()
		b.afterStep = nil
	}
}

func (b *binder) forward(f func() bool) { b.forwards = append(b.forwards, f) }
func (b *binder) reverse(f func())      { b.reverses = append(b.reverses, f) }

// failCheck notes a check that has failed, and reports whether to go on all the same.
func (b *binder) failCheck(fatal bool) bool {
	if fatal && !b.unchecked {
		b.failure = errFatalCheck
	}
	return b.unchecked
}

// read returns an operand's values side by side, gathering them if they are not.
func (b *binder) read(o operand) buffer {
	memory := b.buffer
	if o.local {
		memory = b.local
	}
	switch {
	case o.numbers != nil || o.n == 0:
		return buffer{val: o.numbers}
	case o.slots == nil && o.varies:
		return buffer{memory.val[o.first:][:o.n], memory.adj[o.first:][:o.n]}
	case o.slots == nil:
		return buffer{val: memory.val[o.first:][:o.n]}
	}
	x, val, adj := buffer{val: b.scratch(o.n)}, memory.val, memory.adj
	b.forward(func() bool {
		o.gather(x.val, val)
		return true
	})
	if o.varies {
		x.adj = b.scratch(o.n)
		b.reverse(func() { o.scatter(adj, x.adj) })
		b.gathered = append(b.gathered, x.adj)
	}
	if o.crossings != nil {
		b.cross(x, o.crossings)
	}
	return x
}

// seed adds the target's weights to the adjoints.
func (b *binder) seed() {
	for _, t := range b.terms {
		adj := b.local.adj[t.first:][:len(t.weights)]
		vec.Add(adj, adj, t.weights)
	}
}

func (b *binder) runReverse() {
	for _, adj := range b.gathered {
		clear(adj)
	}
	for _, f := range slices.Backward(b.reverses) {
		f()
	}
}

// run returns the routine's share of the target.
func (b *binder) run() (float64, error) {
	b.failure = nil
	for _, f := range b.forwards {
		if !f() {
			return 0, cmp.Or(b.failure, ErrRejected)
		}
	}
	target := 0.0
	for _, t := range b.terms {
		target += vec.DotNonzero(t.weights, b.local.val[t.first:][:len(t.weights)])
	}
	return target, nil
}

// A fastMachine runs compiled code.
type fastMachine struct {
	program  *Program
	main     *binder
	portions []*boundPortion
	tiles    jobs // one for each portion
	cones    []*binder
	outputs  []float64
}

func newFastMachine(p *Program, how manner) *fastMachine {
	how.crew = new(crew)
	memory := buffer{slices.Clone(p.code.initial), make([]float64, len(p.code.initial))}
	m := &fastMachine{program: p, main: bind(&p.code.main, memory, memory, how, newScratch), outputs: make([]float64, len(p.code.outputs))}
	for _, portion := range p.code.portions {
		m.portions = append(m.portions, portion.bind(memory.val, how))
	}
	m.tiles = jobs{count: len(m.portions), do: func(i int) error { return m.portions[i].run() }}
	for _, cone := range p.code.cones {
		if cone == nil {
			m.cones = append(m.cones, m.main)
		} else {
			m.cones = append(m.cones, bind(cone, memory, memory, how, newScratch))
		}
	}
	return m
}

func (m *fastMachine) Forward(x []float64) (float64, error) {
	copy(m.main.val[:m.program.inputs], x)
	target, err := m.main.run()
	if err == nil && m.portions != nil {
		err = m.main.crew.run(&m.tiles)
		for _, p := range m.portions {
			target += p.target
		}
	}
	return target + m.program.code.constant, err
}

func (m *fastMachine) Outputs() []float64 {
	vec.Gather(m.outputs, m.main.val, m.program.code.outputs)
	return m.outputs
}

func (m *fastMachine) Reverse(grad, outAdj []float64) {
	adj := m.main.adj
	clear(adj)
	for _, p := range m.portions {
		p.addGradient(adj)
	}
	m.main.seed()
	for i, d := range outAdj {
		adj[m.program.code.outputs[i]] += d
	}
	m.main.runReverse()
	copy(grad, adj)
}

func (m *fastMachine) SetInt(i int, value float64) (float64, error) {
	m.main.val[m.program.inputs-m.program.ints+i] = value
	return m.cones[i].run()
}

func (m *fastMachine) SetThreads(n int) { m.main.crew.threads = n }
