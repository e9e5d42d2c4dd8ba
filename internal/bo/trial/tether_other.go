//go:build !linux

package trial

// tether does nothing: only Linux can be asked to end a group when another process dies.
func tether(int) (release func()) { return func() {} }
