package install

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
)

func TestAForwardingThatLeadsOnlyToPlayersHasNothingLeft(t *testing.T) {
	const router, web = "10.42.0.7", "10.42.0.8"
	portTo := func(ip apinetv1.IP) apinetv1.ForwardedPort {
		return apinetv1.ForwardedPort{Port: apinetv1.Port{Protocol: corev1.ProtocolTCP}, Backends: []apinetv1.Backend{{IP: ip}}}
	}
	onlyRouter := apinetv1.ForwardingSpec{Ports: []apinetv1.ForwardedPort{portTo(router)}}
	cases := map[string]struct {
		spec    apinetv1.ForwardingSpec
		leadsOn bool
	}{
		"one port":        {spec: onlyRouter},
		"with a limit":    {spec: onlyRouter.Restrict(apinetv1.Sources{NewConnectionsPerMinute: 5})},
		"a whole address": {spec: apinetv1.ForwardingSpec{Target: router}},
		"another port":    {spec: apinetv1.ForwardingSpec{Ports: []apinetv1.ForwardedPort{portTo(router), portTo(web)}}, leadsOn: true},
		"a NAT gateway":   {spec: apinetv1.ForwardingSpec{Blocks: []apinetv1.Block{{Source: router}}}, leadsOn: true},
	}
	for name, c := range cases {
		closed, leadsOn := withoutPods(c.spec, sets.New[apinetv1.IP](router))
		if leadsOn != c.leadsOn {
			t.Errorf("%s: leadsOn is %t, with %+v", name, leadsOn, closed)
		}
	}
}
