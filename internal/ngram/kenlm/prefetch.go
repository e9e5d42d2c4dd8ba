//go:build amd64 || arm64

package kenlm

// prefetch asks for the cache line of a slot and for the next, into which a search often runs on.
// Unlike a read, it does not wait for them, and cannot fault.
//
//go:noescape
func prefetch(slot *byte)
