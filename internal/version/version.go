// Package version holds the version that the build stamps into the program.
package version

// Version is set by the linker.
var Version = "dev"
