// Package version holds the version that the build stamps into the program.
package version

import (
	"cmp"
	"os"
)

// Version is set by the linker.
var Version = "dev"

// Image returns the given image, or if that is empty the name that "make image" gives this version's.
func Image(given string) string { return cmp.Or(given, "localhost/skerry:"+Version) }

// ImageUser is the user and the group that the image runs as.
const ImageUser = 65532

// ImageVariable tells the hub and the agent their own image.
const ImageVariable = "SKERRY_IMAGE"

// Running is the image that this process runs from, if it is one of those.
func Running() string { return os.Getenv(ImageVariable) }
