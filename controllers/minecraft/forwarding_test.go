package minecraft

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
)

func TestNoNamespaceWaitsForAnothersToken(t *testing.T) {
	secret := []byte("secret")
	deriving := make(chan struct{})
	slow := func() (backends.Token, error) {
		close(deriving)
		<-t.Context().Done()
		return "", nil
	}
	tokens := forwardingTokens{derived: map[string]derivedToken{"slow": {secret: secret, token: slow}}}
	go func() { _, _ = tokens.tokenFor("slow", secret)() }()
	<-deriving
	if token, err := tokens.tokenFor("other", secret)(); err != nil || token == "" {
		t.Errorf("got no token: %v", err)
	}
}

func TestAProxyNamesTheBackendsThatHaveAnotherSecret(t *testing.T) {
	const earlier, current backends.Token = "earlier", "current"
	s := &serverScope{token: current, list: backends.List{Entries: map[string]backends.Entry{"far": {}}}}
	var servers []minecraftv1.MinecraftServer
	for name, token := range map[string]backends.Token{"old": earlier, "new": current, "asleep": ""} {
		server := minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Name: name}}
		server.Status.ForwardingID = token.ID()
		servers = append(servers, server)
		s.list.Entries[name] = backends.Entry{Local: &backends.Local{Name: name, Workload: &server}}
	}
	for token, want := range map[backends.Token][]string{earlier: {"asleep", "far", "new"}, current: {"old"}} {
		s.pod = &corev1.Pod{}
		s.pod.Annotations = map[string]string{minecraftv1.ForwardingIDAnnotation: token.ID()}
		got := s.namesWithOtherSecret(servers)
		applied := backendsCondition(s.list, got, &backendsResult{})
		if !slices.Equal(got, want) || applied.OK || !strings.Contains(applied.Message, "drainTimeout") {
			t.Errorf("with the %s secret: %v, and %+v", string(token), got, applied)
		}
	}
}
