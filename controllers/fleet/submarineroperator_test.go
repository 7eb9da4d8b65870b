package fleet_test

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/controllers/fleet"
	"skerry.dev/skerry/internal/fleet/work"
	. "skerry.dev/skerry/test/labtest"
)

func TestTheEngineWaitsOutAnotherSubmarinerAndLeavesNothingBehind(t *testing.T) {
	f := newFixture(t)
	foreign := Named[operatorv1.Submariner](f.TestNamespace() + "/submariner")
	Must(t, f.Create(t.Context(), foreign))
	agent := f.Run(AgentAccount)
	// It remembers its last installation, so it is called from the test alone.
	r := &fleet.SubmarinerOperatorReconciler{
		Client:     agent.GetClient(),
		RESTConfig: work.ActAs(agent.GetConfig(), fleetv1.SystemNamespace, work.ApplierAccount),
		Image:      hubImage,
	}
	operator := Named[fleetv1.SubmarinerOperator](fleetv1.SubmarinerOperatorName)
	f.ApplyYAML(`{apiVersion: fleet.skerry.dev/v1alpha1, kind: SubmarinerOperator, metadata: {name: %s}}`, operator.Name)
	namespace := Named[corev1.Namespace](fleetv1.TunnelNamespace)
	reconcileUntil := func(check func() error) {
		t.Helper()
		Eventually(t, func() error {
			_, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(operator)})
			return errors.Join(err, check())
		})
	}
	reconcileUntilNotReady := func(parts ...string) {
		t.Helper()
		reconcileUntil(func() error {
			Must(t, f.Read(operator))
			return Condition(operator.Status.Conditions, skerrymeta.ConditionReady, false, parts...)
		})
	}
	reconcileUntilNotReady("ForeignSubmariner", foreign.Namespace)
	Must(t, f.Gone(namespace))

	f.Remove(foreign)
	reconcileUntilNotReady("NoResource")
	gateways := Named[appsv1.DaemonSet](namespace.Name + "/skerry-gateway")
	Must(t, f.Read(gateways))
	Must(t, Equal(gateways.Spec.Template.Spec.Containers[0].Image, hubImage))
	quota := Named[corev1.ResourceQuota](namespace.Name + "/skerry-gateway")
	Must(t, f.Read(quota))
	Must(t, Equal(gateways.Spec.Template.Spec.PriorityClassName, "system-node-critical"))
	Must(t, Equal(quota.Spec.ScopeSelector.MatchExpressions[0].Values, []string{"system-node-critical"}))
	f.AwaitQuietPass(r, operator, agent.Account)

	t.Log("the hub keeps the CRDs that it had before")
	kept := f.Pin(Named[apiextensionsv1.CustomResourceDefinition]("endpoints.submariner.io"))
	f.Remove(operator)
	reconcileUntil(func() error { return f.Gone(operator) })
	Must(t, f.Gone(namespace))
	kept()
}
