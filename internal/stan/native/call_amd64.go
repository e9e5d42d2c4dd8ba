//go:build unix

package native

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const supported = true

// mapExecutable returns a copy of the image that can be run, and no longer written, or nil.
func mapExecutable(image []byte) []byte {
	memory, err := unix.Mmap(-1, 0, len(image), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	copy(memory, image)
	if unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC) != nil {
		unmap(memory)
		return nil
	}
	return memory
}

func unmap(memory []byte) { _ = unix.Munmap(memory) } // it fails only for what was not mapped

//go:noescape
func call(code unsafe.Pointer, r *Registers) int
