package register

import "github.com/bayesq/bayesq/internal/stan/native"

// A load of what was just stored waits longer than most arithmetic. So the latest results also stay
// in vector registers, up to the next instruction that a jump goes to.

const firstRecent, mostRecent = 10, 5 // X10 to X14

// recent says which cell each of those has a copy of.
type recent struct {
	cells [mostRecent]Register
	valid [mostRecent]bool
	next  int
}

func (r *recent) forget() { *r = recent{} }

// add returns the vector register that is to hold the new content of a cell.
func (r *recent) add(cell Register) native.Operand {
	for i := range r.cells {
		r.valid[i] = r.valid[i] && r.cells[i] != cell
	}
	i := r.next
	r.cells[i], r.valid[i], r.next = cell, true, (i+1)%mostRecent
	return native.X(uint8(firstRecent + i))
}

// number returns the nearest place that has a cell.
func (g *generator) number(r Register) native.Operand {
	for i, held := range g.recent.cells {
		if g.recent.valid[i] && held == r {
			return native.X(uint8(firstRecent + i))
		}
	}
	return cell(r)
}

// landings marks the instructions that machine code jumps to.
func (p *Program) landings() []bool {
	marks := make([]bool, len(p.code))
	for _, in := range p.code {
		if Jump <= in.Op && in.Op <= Repeat {
			marks[in.To] = true
		}
	}
	return marks
}

// An entry is the code of an instruction, with the copies that it counts on.
type entry struct {
	body   native.Label
	recent recent
}

// enter begins an instruction. If it counts on copies, its own label is left for [generator.reload].
func (g *generator) enter(pc int) entry {
	e := entry{native.Label(pc), g.recent}
	if e.recent != (recent{}) {
		e.body = g.NewLabel()
	}
	g.Mark(e.body)
	return e
}

// reload writes the way into an instruction for a run that starts there.
func (g *generator) reload(pc int, e entry) {
	if e.body == native.Label(pc) {
		return
	}
	g.Mark(native.Label(pc))
	for i, r := range e.recent.cells {
		if e.recent.valid[i] {
			g.Op2(native.MOVUPD, native.X(uint8(firstRecent+i)), cell(r))
		}
	}
	g.Jump(e.body)
}
