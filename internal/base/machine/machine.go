// Package machine fits a process to its machine: its cores, its memory and its temporary folder.
package machine

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server/sysmem"
)

// Cores returns the number of cores, within the limit of the process's cgroup.
func Cores() int { return runtime.GOMAXPROCS(0) }

// DefaultMemory returns half of what the machine or the process's cgroup allows.
func DefaultMemory() int64 {
	total := sysmem.Memory()
	if total <= 0 {
		total = 2 << 30
	}
	return cgroupMemory(os.DirFS("/"), total) / 2
}

// cgroupMemory lowers limit to that of the process's cgroup or any above it, in version 1 or 2.
func cgroupMemory(root fs.FS, limit int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		file := "memory.max"
		if fields[1] == "memory" {
			file = "memory.limit_in_bytes"
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", fields[1], group, file))
			if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, n)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
