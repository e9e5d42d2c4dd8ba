package lmindex

import "golang.org/x/sys/unix"

// preferHugePages spares most address translations, which cost more than the lookups themselves.
// Kernels and file systems that cannot do so work as before.
func preferHugePages(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }
