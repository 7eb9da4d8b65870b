package contract

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
)

// The parts of a node that an obstacle can be in.
const (
	InFirewall = "firewall"
	InMarks    = "marks"
	InServices = "services"
)

// Obstacle is something on a node that is in the tunnel's way, and that only its owner can move.
type Obstacle struct {
	Kind  string `json:"kind"`
	Cause string `json:"cause"`
	Cure  string `json:"cure"`
	// Unreadable is set if that part of the node could not be read, so that it may be either way.
	Unreadable bool `json:"unreadable,omitempty"`
}

func (o Obstacle) Error() string { return o.Cause + ": " + o.Cure }

// SetObstacles puts them in a node's report. An empty list says that the node was inspected.
func SetObstacles(report *subv1.Gateway, obstacles []Obstacle) {
	encoded, _ := json.Marshal(append([]Obstacle{}, obstacles...)) // It is plain data.
	metav1.SetMetaDataAnnotation(&report.ObjectMeta, fleetv1.ObstaclesAnnotation, string(encoded))
}

// ObstaclesOn returns what a gateway has found on its node. Upstream's gateway, and that of an earlier release, do not look.
func ObstaclesOn(report *subv1.Gateway) (obstacles []Obstacle, inspected bool) {
	err := json.Unmarshal([]byte(report.Annotations[fleetv1.ObstaclesAnnotation]), &obstacles)
	return obstacles, err == nil
}
