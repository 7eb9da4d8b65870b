// Package version holds the version that the build stamps into the program.
package version

import "os"

// Version is set by the linker.
var Version = "dev"

// Image is the name that "make image" gives this version's image.
func Image() string { return "localhost/skerry:" + Version }

// ImageVariable tells the hub and the agent their own image.
const ImageVariable = "SKERRY_IMAGE"

// Running is the image that this process runs from, if it is one of those.
func Running() string { return os.Getenv(ImageVariable) }
