// Package version holds the version that the build stamps into the program.
package version

// Version is set by the linker.
var Version = "dev"

// Image is the name that "make image" gives this version's image.
func Image() string { return "localhost/skerry:" + Version }
