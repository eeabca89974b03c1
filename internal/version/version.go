// Package version says which build of Roost this is.
package version

import "runtime/debug"

// stamp is set by the Makefile, through the linker.
var stamp string

// String returns the version: what git describes the checkout as, where the build could tell.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
