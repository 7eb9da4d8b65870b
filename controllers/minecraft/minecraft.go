// Package minecraft holds the reconcilers that run Minecraft servers in one cluster.
//
// Each works in any manager when built as a struct literal. Fields left unset come from the manager,
// and SetupWithManager adds the kinds that the reconciler needs to the manager's scheme.
package minecraft

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const workers = 4

// controlledBy returns the items that owner controls.
func controlledBy[T any, P interface {
	*T
	client.Object
}](owner client.Object, items []T) (owned []P) {
	for i := range items {
		if metav1.IsControlledBy(P(&items[i]), owner) {
			owned = append(owned, &items[i])
		}
	}
	return owned
}
