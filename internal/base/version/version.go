// Package version names the release of this binary.
package version

import (
	"runtime/debug"
	"sync"
)

// release is set by the linker in released archives and images.
var release string

// Release returns the version of the module, such as v0.1.0, or "devel".
var Release = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
