package check_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/apply"
	. "skerry.dev/skerry/test/labtest"
)

// These tests take turns, as each changes what the whole cluster is like.
func TestMain(m *testing.M) { Main(m) }

// give makes objects that go again when the test ends.
func give(t *testing.T, c *Cluster, manifests string, options ...client.CreateOption) {
	t.Helper()
	objects, err := apply.Decode(strings.NewReader(manifests))
	Must(t, err)
	for _, obj := range objects {
		// A new CRD is served after a moment.
		Eventually(t, func() error { return c.Create(t.Context(), obj, options...) })
		t.Cleanup(func() { Must(t, c.Delete(context.WithoutCancel(t.Context()), obj, client.GracePeriodSeconds(0))) })
	}
}

// throughProxy returns the cluster as it is seen under a path of a proxy, which has a certificate of its own.
func throughProxy(t *testing.T, c *Cluster, path string, modify func(*http.Response) error) *Cluster {
	server, err := url.Parse(c.Config.Host)
	Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.ModifyResponse = modify
	forward.Transport, err = rest.TransportFor(c.Config)
	Must(t, err)
	proxy := httptest.NewTLSServer(http.StripPrefix(path, forward))
	t.Cleanup(proxy.Close)

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	proxied := *c
	proxied.Config = &rest.Config{Host: proxy.URL + path, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}
	proxied.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	cluster := &clientcmdapi.Cluster{Server: proxied.Config.Host, CertificateAuthorityData: ca, DisableCompression: true}
	Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": cluster},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"": {Token: "unused"}},
		CurrentContext: "proxy",
	}, proxied.Kubeconfig))
	return &proxied
}

func tokenFor(t *testing.T, hub *rest.Config) string {
	config := rest.CopyConfig(hub)
	Must(t, rest.LoadTLSFiles(config))
	token, err := registration.Token{Edge: "shop", Server: config.Host, CA: config.CAData}.Encode()
	Must(t, err)
	return token
}

func TestWhatCannotBeSeenIsUnchecked(t *testing.T) {
	c := BareCluster(t)
	results := c.Check()
	for _, name := range []string{check.Version, check.Rights, check.Neighbours, check.StorageClass} {
		Must(t, results.Has(name, check.OK))
	}
	for _, name := range []string{check.NetworkPlugin, check.Firewall, check.Marks, check.HubTCP, check.HubUDP} {
		Must(t, results.Has(name, check.Unchecked))
	}
	Must(t, results.Has(check.Ranges, check.Warning, "spec.submarinerSpec.clusterCIDR"))
	Must(t, results.Has(check.DNS, check.Warning, "no ConfigMap coredns"))

	text := c.Skerry("check", "--tunnel=false", "--public-address", "127.0.0.1")
	Must(t, Contains(text, "NotNeeded Firewall", "OK        HubTCP"))
	Must(t, c.Check("--public-address", "hub.invalid").Has(check.HubTCP, check.Warning, "does not cover", "--tls-san hub.invalid"))
	c.Refuses("not a Skerry token", "check", "abc")
	c.Refuses("not a single bit", "check", "--this-node", "--packet-mark", "3")
}

func TestMissingRightsStopAnInstallationBeforeItStarts(t *testing.T) {
	c := BareCluster(t)
	tenant := *c
	tenant.Kubeconfig = c.KubeconfigOf(c.TestNamespace() + "/default")
	results := tenant.Check()
	Must(t, results.Has(check.Rights, check.Blocker, "cluster-admin"))
	for _, name := range []string{check.Neighbours, check.Ranges, check.Firewall, check.DNS, check.StorageClass, check.Clock} {
		Must(t, results.Has(name, check.Unchecked, "forbidden"))
	}
	tenant.Refuses("so nothing was changed", "install")
	tenant.Refuses("cluster-admin", "join", tokenFor(t, c.Config))
}

func TestAClusterWithNoAdmissionPoliciesIsRefused(t *testing.T) {
	c := BareCluster(t)
	old := throughProxy(t, c, "", withoutAdmissionPolicies)
	Must(t, old.Check().Has(check.Version, check.Blocker, "1.30"))
	old.Refuses("1.30 or later", "install")
	Must(t, c.Gone(Named[corev1.Namespace]("skerry-system")))
}

// withoutAdmissionPolicies renames them in what the API server says that it serves.
func withoutAdmissionPolicies(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	// The length stays, as the header has it.
	body = bytes.ReplaceAll(body, []byte("validatingadmissionpolic"), []byte("validatingadmissionxxxxx"))
	body = bytes.ReplaceAll(body, []byte("ValidatingAdmissionPolic"), []byte("ValidatingAdmissionXxxxx"))
	original := response.Body
	response.Body = io.NopCloser(bytes.NewReader(body))
	return original.Close()
}

func TestRanchersProxyIsNamed(t *testing.T) {
	c := BareCluster(t)
	rancher := throughProxy(t, c, "/k8s/clusters/c-m-abc", nil)
	results := rancher.Check("--public-address", c.Config.Host)
	Must(t, results.Has(check.HubTCP, check.Warning, "Rancher's proxy", "authorized endpoint"))
	Must(t, results.Has(check.Version, check.OK))
	Must(t, c.Check(tokenFor(t, rancher.Config)).Has(check.HubTCP, check.Warning, "Rancher's proxy"))
}

func TestAnEdgeAsksTheHubOfItsToken(t *testing.T) {
	c := BareCluster(t)
	results := c.Check(tokenFor(t, c.Config))
	Must(t, results.Has(check.HubTCP, check.OK, c.Config.Host))
	Must(t, results.Has(check.HubUDP, check.Unchecked))
	Must(t, results.Has(check.Ranges, check.Warning, "PhysicalInstance"))

	late := throughProxy(t, c, "", func(response *http.Response) error {
		response.Header.Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
		return nil
	})
	Must(t, c.Check(tokenFor(t, late.Config)).Has(check.Clock, check.Warning, "the hub's clock", "behind"))
	Must(t, late.Check().Has(check.Clock, check.Warning, "this machine's clock", "ahead of"))

	impostor := rest.CopyConfig(c.Config)
	impostor.Host = late.Config.Host
	results = c.Check(tokenFor(t, impostor))
	Must(t, results.Has(check.HubTCP, check.Warning, "not signed by the pinned CA"))
	Must(t, results.Has(check.Clock, check.Unchecked, "hub"))
}

func TestANodesClockIsReadFromItsLease(t *testing.T) {
	c := BareCluster(t)
	// A process node has no lease of its own.
	punctual := Named[coordinationv1.Lease]("kube-node-lease/" + c.Name)
	punctual.Spec.RenewTime = &metav1.MicroTime{Time: time.Now()}
	Must(t, c.Create(t.Context(), punctual))
	defer c.Remove(punctual)
	Must(t, c.Check().Has(check.Clock, check.OK))

	give(t, c, `{apiVersion: v1, kind: Node, metadata: {name: fast}}`)
	Must(t, c.Check().Has(check.Clock, check.Unchecked, "fast"))

	lease := Named[coordinationv1.Lease]("kube-node-lease/fast")
	lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(time.Hour)}
	Must(t, c.Create(t.Context(), lease))
	ready := `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
	Must(t, c.Status().Patch(t.Context(), Named[corev1.Node]("fast"), client.RawPatch(client.Merge.Type(), []byte(ready))))
	Must(t, c.Check().Has(check.Clock, check.Warning, "on fast", "ahead of", "set-ntp"))
	c.Remove(lease)
}

func TestWorldsNeedADefaultStorageClass(t *testing.T) {
	c := BareCluster(t)
	const makeDefault = `{"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "%t"}}}`
	class := Named[storagev1.StorageClass]("local")
	c.Merge(class, makeDefault, false)
	defer c.Merge(class, makeDefault, true)
	Must(t, c.Check().Has(check.StorageClass, check.Warning, "kubectl annotate", "local"))
}
