//go:build bench

package bench

import (
	"flag"
	"testing"
)

var scale = flag.Int("scale", 1, "multiplies each benchmark's size; above 1, those that take minutes have one round")

// longRounds is for the benchmarks that bring up many objects.
func longRounds() int {
	if *scale > 1 {
		return 1
	}
	return 3
}

// oneSize marks a benchmark that is only run at its usual size.
func oneSize(b *testing.B, why string) {
	if *scale > 1 {
		b.Skip(why)
	}
}
