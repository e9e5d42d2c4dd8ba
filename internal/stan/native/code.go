package native

import (
	"runtime"
	"unsafe"

	"github.com/bayesq/bayesq/internal/vec"
)

// Available reports whether code can be run here.
func Available() bool { return supported && vec.AssemblyOn() }

// Code is loaded machine code. It is safe for concurrent use.
type Code struct {
	memory []byte
	labels []int
}

// Load returns the code, or nil if the system does not let it run.
func (a *Assembler) Load() *Code {
	memory := mapExecutable(a.link())
	if memory == nil {
		return nil
	}
	c := &Code{memory, a.labels}
	runtime.AddCleanup(c, unmap, memory)
	return c
}

// Registers are what code starts with. The numbers are read back when it returns.
type Registers struct {
	DI, SI, R8, R10       unsafe.Pointer
	R9, R11, R12, R13, BX int
}

// Run runs the code from a label, and returns AX. The garbage collector cannot interrupt it,
// so it must return within a millisecond or so.
func (c *Code) Run(from Label, r *Registers) int {
	result := call(unsafe.Pointer(&c.memory[c.labels[from]]), r)
	runtime.KeepAlive(c)
	return result
}
