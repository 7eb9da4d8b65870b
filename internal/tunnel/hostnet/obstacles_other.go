//go:build !linux

package hostnet

import "skerry.dev/skerry/internal/tunnel/contract"

// Obstacles reads nothing, as the tunnel's nodes run Linux.
func Obstacles(Mark) []contract.Obstacle {
	var obstacles []contract.Obstacle
	for _, kind := range []string{contract.InFirewall, contract.InMarks} {
		obstacles = append(obstacles, contract.Obstacle{
			Kind:       kind,
			Cause:      "this machine does not run Linux",
			Cure:       "run the check on a node",
			Unreadable: true,
		})
	}
	return obstacles
}
