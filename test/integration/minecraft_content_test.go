package integration

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "skerry.dev/skerry/test/labtest"
)

func TestAPluginThatCannotBeFetchedShowsInReady(t *testing.T) {
	f := shared(t)
	c := f.edge1
	makeNamespace(c, f.ns)
	var published atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !published.Load() {
			http.Error(w, "no "+r.URL.String(), http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, "jar")
	}))
	defer site.Close()
	// The lobby has no mc-health for the short form's probes.
	server := putServer(c, f.ns, "a", fmt.Sprintf(`{version: "1.21.4", type: PAPER, eula: true,
  plugins: [{name: perms, url: "%s/perms.jar?token=hush", sha256: "%x"}],
  template: {spec: {containers: [{name: game, image: skerry-lobby,
    startupProbe: {tcpSocket: {port: minecraft}, periodSeconds: 1, failureThreshold: 60},
    livenessProbe: {tcpSocket: {port: minecraft}}}]}}}`,
		site.URL, sha256.Sum256([]byte("jar"))))
	c.AwaitReady(server, false, "ConfigurationFailed", "the plugin perms cannot be fetched", "403 Forbidden")
	Must(t, Equal(strings.Contains(fmt.Sprint(server.Status), "hush"), false))

	published.Store(true)
	c.AwaitReady(server, true)
}
