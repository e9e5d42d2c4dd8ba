// Package machine fits a process to its machine: its cores, its memory and its temporary folder.
package machine

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Cores returns the number of cores, within the limit of the process's cgroup.
func Cores() int { return runtime.GOMAXPROCS(0) }

// Memory returns the bytes that the machine has, or that the process's cgroup allows if that is less.
func Memory() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = 2 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
}

// DefaultMemory returns the budget of a process that is given none.
func DefaultMemory() int64 { return Memory() / 2 }
