//go:build !(unix && amd64)

package native

import "unsafe"

const supported = false

func mapExecutable([]byte) []byte { return nil }

func unmap([]byte) {}

func call(unsafe.Pointer, *Registers) int { panic("native: no code can have been loaded") }
