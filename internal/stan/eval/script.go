package eval

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A script is statements, or the body of a function, for the register machine. It is translated when it
// first runs. Scalars live in registers. Containers stay in the frame, where closures can work on them.
type script struct {
	compiler *compiler
	stmts    []syntax.Stmt
	function *function // if it is the body

	mu       sync.Mutex // guards adding to variants
	variants atomic.Pointer[[]*code]
}

// code is a script as translated for one kind of call: the terms that a density drops depend on that.
type code struct {
	*register.Program
	autodiff syntax.Autodiff
	propto   bool
	escapes  []escape
	// reads are the scalars that it takes from the frame, and writes those that it leaves there.
	reads, writes []binding
	containers    []int // the slots of those that it declares
	holds         int   // the length of the frame's held
}

// An escape is a closure that stands in for instructions.
type escape struct {
	statement *syntax.Pos
	reads     []binding
	run       func(f *frame) register.Cell
}

// A binding says which register stands for a slot.
type binding struct {
	slot     int
	register register.Register
}

// scripted reports whether loops and functions run as scripts.
func (m *machine) scripted() bool { return !m.plain && !m.g.Recording() }

func (s *script) codeFor(f *frame) *code {
	if variants := s.variants.Load(); variants != nil {
		for _, c := range *variants {
			if c.autodiff == f.autodiff && c.propto == f.propto {
				return c
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	variants := []*code{translate(s, f.autodiff, f.propto)}
	if earlier := s.variants.Load(); earlier != nil {
		variants = append(variants, *earlier...)
	}
	s.variants.Store(&variants)
	return variants[0]
}

// load readies the frame for a script.
func (f *frame) load(s *script) {
	if c := s.codeFor(f); c != f.code {
		f.code, f.cells, f.held = c, c.Prepare(f.cells), slices.Grow(f.held[:0], c.holds)[:c.holds]
	}
}

func (f *frame) execute() register.Cell { return f.code.Run(f.cells, f.values, f.g, f) }

// Escape implements [register.Host].
func (f *frame) Escape(number int32) register.Cell {
	e := &f.code.escapes[number]
	f.statement = e.statement
	f.spill(e.reads)
	return e.run(f)
}

func (f *frame) spill(scalars []binding) {
	for _, b := range scalars {
		f.scalars[b.slot] = f.cells[b.register].Box()
	}
}

func (f *frame) fetch(scalars []binding) {
	for _, b := range scalars {
		f.cells[b.register] = register.Unbox(f.scalars[b.slot], f.g.Tape())
	}
}

// runStatements does what the closures of the statements would.
func (s *script) runStatements(f *frame) {
	f.load(s)
	f.fetch(f.code.reads)
	f.execute()
	f.spill(f.code.writes)
}

// runFunction runs a function whose frame has its arguments, and leaves the result there.
func (s *script) runFunction(f *frame) {
	f.load(s)
	f.fetch(f.code.reads)
	result := f.execute()
	if t := &s.function.Result; t.IsScalar() {
		f.result = library.Value{Vec: f.g.Scalar(result.Box()), Base: t.Base}
	} else if t.Base != types.Void {
		retype(&f.result, t)
	}
}

// borrowFrame returns a frame for a script, which has the junk of earlier calls.
func (m *machine) borrowFrame(slots int) *frame {
	if m.frameDepth == len(m.frames) {
		m.frames = append(m.frames, m.newFrame(slots))
	}
	if len(m.frames[m.frameDepth].values) < slots {
		m.frames[m.frameDepth] = m.newFrame(slots)
	}
	m.frameDepth++
	return m.frames[m.frameDepth-1]
}

// leave gives back the latest borrowed frame, which must not keep large values alive.
func (f *frame) leave() {
	f.frameDepth--
	for _, slot := range f.code.containers {
		f.values[slot] = library.Value{}
	}
}

// heedNowAndThen ends a recursion that has been cancelled, or has run out of room.
func (m *machine) heedNowAndThen() {
	m.entries++
	if m.entries == 0 {
		m.g.HeedLimits()
	}
}
