//go:build e2e

package e2e

import (
	"net/url"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"

	. "skerry.dev/skerry/test/labtest"
)

func loadImages(t *testing.T) []string {
	return []string{"--load", Root("dist", "skerry-image-"+runtime.GOARCH+".tar"), "--load", buildStandIns(t)}
}

func TestSlowTheMainJobOnTheOldestKubernetes(t *testing.T) {
	oldest := Root("bin", "tools", "oldest", "bin")
	lab := Start(t, append(loadImages(t), "--nodes", "real", "--bare", "--kubernetes", oldest)...)
	p := platformOf(t, lab)
	for _, c := range p.all() {
		version, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerVersion()
		Must(t, err)
		node := Named[corev1.Node](c.Name)
		Must(t, c.Read(node))
		Must(t, Equal(version.Minor, "30"))
		Must(t, Contains(node.Status.NodeInfo.KubeletVersion, "v1.30."))
	}
	server, err := url.Parse(p.hub.Config.Host)
	Must(t, err)
	p.hub.Skerry("install", "--image", skerryImage, "--public-address", "203.0.113.10:"+server.Port())
	for _, edge := range p.edges() {
		edge.Skerry("join", p.hub.Skerry("invite", edge.Name))
	}
	nothingIsLostByDefault(t, p)
}
