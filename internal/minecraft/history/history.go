// Package history reads the revisions of a MinecraftDeployment, and goes back to one.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/patch"
)

// Hash identifies the revision of a template. How servers drain, who may play on them, and which backends they list, is no part of it.
func Hash(template minecraftv1.MinecraftServerTemplate) string {
	template.Spec.Drain = minecraftv1.Drain{}
	template.Spec.Access = minecraftv1.Access{}
	template.Spec.BlankBackends()
	return names.Hash(8, template)
}

// Number returns the revision that a set holds, or 0 if it does not say.
func Number(set *minecraftv1.MinecraftServerSet) int64 {
	number, _ := strconv.ParseInt(set.Annotations[minecraftv1.RevisionAnnotation], 10, 64)
	return number
}

// Of returns a deployment's sets, newest revision first.
func Of(ctx context.Context, c client.Reader, deployment *minecraftv1.MinecraftDeployment) ([]*minecraftv1.MinecraftServerSet, error) {
	var list minecraftv1.MinecraftServerSetList
	ofDeployment := client.MatchingLabels{minecraftv1.DeploymentLabel: deployment.Name}
	if err := c.List(ctx, &list, client.InNamespace(deployment.Namespace), ofDeployment); err != nil {
		return nil, fmt.Errorf("listing the sets of %s: %w", deployment.Name, err)
	}
	var revisions []*minecraftv1.MinecraftServerSet
	for i := range list.Items {
		set := &list.Items[i]
		isRevision := set.Name == deployment.Name+"-"+set.Labels[minecraftv1.TemplateHashLabel]
		if isRevision && set.DeletionTimestamp == nil {
			revisions = append(revisions, set)
		}
	}
	slices.SortFunc(revisions, func(a, b *minecraftv1.MinecraftServerSet) int {
		return cmp.Or(cmp.Compare(Number(b), Number(a)), cmp.Compare(a.Name, b.Name))
	})
	return revisions, nil
}

// RollBack gives a deployment the template of a revision, and returns its number. Zero means the newest other one that has worked.
func RollBack(ctx context.Context, c client.Client, deployment *minecraftv1.MinecraftDeployment, to int64) (int64, error) {
	if deployment.Labels[skerrymeta.ManagedLabel] != "" {
		return 0, errors.New("a hub delivers this deployment, and would undo the rollback: " +
			"put the earlier template into its federated object there")
	}
	revisions, err := Of(ctx, c, deployment)
	if err != nil {
		return 0, err
	}
	set := findRevision(revisions, to, Hash(deployment.Spec.Template))
	if set == nil {
		return 0, fmt.Errorf(`%s has no such revision to go back to: see "skerry mc history"`, deployment.Name)
	}

	template := originalTemplate(set)
	template.Spec.Drain = deployment.Spec.Template.Spec.Drain
	template.Spec.Access = deployment.Spec.Template.Spec.Access
	template.Spec.FollowBackends(&deployment.Spec.Template.Spec)
	if err := patch.Merge(ctx, c, deployment, func() { deployment.Spec.Template = template }); err != nil {
		return 0, fmt.Errorf("rolling %s back: %w", deployment.Name, err)
	}
	return Number(set), nil
}

// findRevision returns the set that RollBack goes back to, or nil.
func findRevision(revisions []*minecraftv1.MinecraftServerSet, number int64, currentHash string) *minecraftv1.MinecraftServerSet {
	for _, set := range revisions {
		otherThatWorked := set.Status.Proven && set.Labels[minecraftv1.TemplateHashLabel] != currentHash
		if Number(set) == number || (number == 0 && otherThatWorked) {
			return set
		}
	}
	return nil
}

// originalTemplate returns a set's template without the labels that its deployment added.
func originalTemplate(set *minecraftv1.MinecraftServerSet) minecraftv1.MinecraftServerTemplate {
	template := *set.Spec.Template.DeepCopy()
	delete(template.Metadata.Labels, minecraftv1.DeploymentLabel)
	delete(template.Metadata.Labels, minecraftv1.TemplateHashLabel)
	if len(template.Metadata.Labels) == 0 {
		template.Metadata.Labels = nil
	}
	return template
}
