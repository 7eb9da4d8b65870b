package minecraft

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
)

// serverTemplate is a template, ready to be written on the servers of a set or a stateful set.
type serverTemplate struct {
	minecraftv1.MinecraftServerTemplate
	hash string
	// startsStopped is for a server that is made from it.
	startsStopped bool
}

// newServerTemplate adds the labels by which the group finds its servers.
func newServerTemplate(from minecraftv1.MinecraftServerTemplate, own labels.Set) serverTemplate {
	template := *from.DeepCopy()
	template.Metadata.Labels = labels.Merge(template.Metadata.Labels, own)
	// In a template, these marks would have a set make servers without end.
	delete(template.Metadata.Annotations, minecraftv1.RetireAnnotation)
	delete(template.Metadata.Annotations, minecraftv1.ClaimAnnotation)
	return serverTemplate{MinecraftServerTemplate: template, hash: names.Hash(16, template)}
}

func (t serverTemplate) isAppliedTo(server *minecraftv1.MinecraftServer) bool {
	return server.Annotations[minecraftv1.TemplateHashAnnotation] == t.hash
}

// applyTo keeps what is set on one server alone.
func (t serverTemplate) applyTo(server *minecraftv1.MinecraftServer) {
	spec := t.Spec.DeepCopy()
	spec.Stopped = server.Spec.Stopped
	spec.RestoreFrom = server.Spec.RestoreFrom
	server.Spec = *spec
	server.Labels = labels.Merge(server.Labels, t.Metadata.Labels)
	server.Annotations = labels.Merge(server.Annotations, t.Metadata.Annotations)
	server.Annotations[minecraftv1.TemplateHashAnnotation] = t.hash
}

// hasOtherLists is true if applyListsTo would change the server.
func (t serverTemplate) hasOtherLists(server *minecraftv1.MinecraftServer) bool {
	changed := &minecraftv1.MinecraftServer{Spec: server.Spec}
	t.applyListsTo(changed)
	sameAccess := equality.Semantic.DeepEqual(changed.Spec.Access, server.Spec.Access)
	return !sameAccess || !equality.Semantic.DeepEqual(changed.Spec.Backends, server.Spec.Backends)
}

// applyListsTo is for a server in game, which gets the rest of the template when its match is over.
func (t serverTemplate) applyListsTo(server *minecraftv1.MinecraftServer) {
	server.Spec.Access = *t.Spec.Access.DeepCopy()
	server.Spec.FollowBackends(&t.Spec)
}

func (t serverTemplate) createServer(ctx context.Context, c client.Client, owner client.Object, name string) error {
	server := &minecraftv1.MinecraftServer{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:  owner.GetNamespace(),
			Name:       name,
			Finalizers: []string{minecraftv1.DrainFinalizer},
		},
		Spec: minecraftv1.MinecraftServerSpec{Stopped: t.startsStopped},
	}
	t.applyTo(server)
	if err := controllerutil.SetControllerReference(owner, server, c.Scheme()); err != nil {
		return fmt.Errorf("setting the owner of %s: %w", name, err)
	}
	return c.Create(ctx, server)
}
