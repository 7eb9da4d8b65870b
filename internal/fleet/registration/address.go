package registration

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

// ParseAddress turns HOST, HOST:PORT or a URL into a URL. A bare host gets the port of kubeconfigServer.
func ParseAddress(address, kubeconfigServer string) (string, error) {
	text := strings.TrimSpace(address)
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || !isPlainHTTPS(u) {
		return "", fmt.Errorf("the public address %q is not HOST, HOST:PORT or https://HOST:PORT", address)
	}
	defaultPort := portOf(kubeconfigServer)
	if bare && u.Port() == "" && defaultPort != "" {
		u.Host = net.JoinHostPort(u.Hostname(), defaultPort)
	}
	u.Host = strings.ToLower(u.Host)
	u.Path = strings.TrimRight(u.Path, "/")
	return u.String(), nil
}

func isPlainHTTPS(u *url.URL) bool {
	return u.Scheme == "https" && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// portOf is empty for a URL that has no port, or is not valid.
func portOf(server string) string {
	u, err := url.Parse(server)
	if err != nil {
		return ""
	}
	return u.Port()
}

// IsLocal says whether an edge would take a host for itself.
func IsLocal(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

// PublicEndpoint returns the URL and the CA that edges are to use for the hub that config reaches.
// It checks that the API server's certificate covers the address, without dialling that address:
// the hub often cannot reach its own public one.
func PublicEndpoint(
	ctx context.Context, c client.Reader, config *rest.Config, publicAddress string,
) (server string, ca []byte, err error) {
	server = cmp.Or(publicAddress, config.Host)
	u, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	host := u.Hostname()
	if publicAddress == "" && IsLocal(host) {
		return "", nil, fmt.Errorf("the hub has no public address, and your kubeconfig says %s, which an edge would take for itself: "+
			`run "skerry install --public-address HOST" with the name or address at which edges reach this API server`, host)
	}
	ca, err = authority(ctx, c, config)
	if err != nil {
		return "", nil, err
	}
	err = verify(ctx, config, host, ca)
	if mismatch, found := errors.AsType[x509.HostnameError](err); found {
		return "", nil, notCovered(host, mismatch.Certificate)
	}
	if err != nil {
		return "", nil, fmt.Errorf("checking the API server's certificate for %s: %w", host, err)
	}
	return server, ca, nil
}

// NotCoveredError is for a public address that edges would refuse the API server's certificate at.
type NotCoveredError struct{ Cause, Cure string }

func (e NotCoveredError) Error() string { return e.Cause + ": " + e.Cure }

func notCovered(host string, certificate *x509.Certificate) error {
	covered := certificate.DNSNames
	for _, ip := range certificate.IPAddresses {
		covered = append(covered, ip.String())
	}
	return NotCoveredError{
		Cause: fmt.Sprintf("the API server's certificate does not cover the public address %s, only %s", host, strings.Join(covered, ", ")),
		Cure: fmt.Sprintf(`add it (k3s: --tls-san %s; kubeadm and kind: apiServer.certSANs), `+
			`or run "skerry install --public-address" with a covered one`, host),
	}
}

// authority returns the CA that the user's kubeconfig trusts, or else the cluster's own.
func authority(ctx context.Context, c client.Reader, config *rest.Config) ([]byte, error) {
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig's certificates: %w", err)
	}
	if len(config.CAData) > 0 {
		return config.CAData, nil
	}
	published := &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: fleetv1.SystemNamespace, Name: "kube-root-ca.crt"}
	if err := c.Get(ctx, key, published); err != nil {
		return nil, fmt.Errorf("reading the cluster's CA: %w", err)
	}
	return []byte(published.Data[corev1.ServiceAccountRootCAKey]), nil
}

// verify makes the TLS handshake that an edge would make, but at the kubeconfig's address.
func verify(ctx context.Context, config *rest.Config, host string, ca []byte) error {
	probe := rest.AnonymousClientConfig(config)
	probe.TLSClientConfig = rest.TLSClientConfig{ServerName: host, CAData: ca}
	probe.Timeout = RequestTimeout
	_, err := Knock(ctx, probe)
	return err
}

// Knock makes a request that changes nothing, and returns the header of any answer, even of a refusal.
func Knock(ctx context.Context, config *rest.Config) (http.Header, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("version").String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	return response.Header, response.Body.Close()
}
