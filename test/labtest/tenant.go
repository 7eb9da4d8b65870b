package labtest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// Tenant returns the cluster as the account "tenant" of a namespace reaches it, which has the shipped role for Minecraft tenants there.
func (c *Cluster) Tenant(namespace string) *Cluster {
	c.t.Helper()
	c.ApplyYAML(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant, namespace: %s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: minecraft-tenant, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: skerry-minecraft-tenant}
subjects: [{kind: ServiceAccount, name: tenant, namespace: %[1]s}]`, namespace)
	account := c.SignIn(namespace + "/tenant")
	tenant := *c
	tenant.Client = account.Client
	tenant.Config = account.Config
	tenant.Kubeconfig = c.KubeconfigOf(namespace + "/tenant")
	Eventually(c.t, func() error {
		return tenant.List(c.t.Context(), &minecraftv1.MinecraftCommandList{}, client.InNamespace(namespace))
	})
	return &tenant
}

// AwaitCommandEvent waits for the event of a command that has every part. It is matched as "KIND/NAME: MESSAGE".
func (c *Cluster) AwaitCommandEvent(namespace string, parts ...string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		var events corev1.EventList
		ofCommands := client.MatchingFields{"reason": minecraftv1.ReasonCommand}
		if err := c.List(c.t.Context(), &events, client.InNamespace(namespace), ofCommands); err != nil {
			return err
		}
		var lines []string
		for _, event := range events.Items {
			lines = append(lines, event.InvolvedObject.Kind+"/"+event.InvolvedObject.Name+": "+event.Message)
		}
		if !slices.ContainsFunc(lines, func(line string) bool { return Contains(line, parts...) == nil }) {
			return fmt.Errorf("want an event with %q, got %q", parts, lines)
		}
		return nil
	})
}
