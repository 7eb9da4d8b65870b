//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"testing"

	. "skerry.dev/skerry/test/labtest"
)

// theDashboardShowsTextAsText opens the page in Chromium.
func theDashboardShowsTextAsText(t *testing.T, p platform) {
	namespace(t, p.hub, "page")
	p.hub.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata: {name: quiet, namespace: page}
spec:
  replicas: 0
  sleep: {motd: '<img src=x onerror="document.title=1">'}
  template: {spec: {template: {spec: {containers: [{name: game, image: skerry-lobby}]}}}}`)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--virtual-time-budget=1000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	// Each address works once, and the next is printed when it has been used.
	addresses := p.hub.Background("dashboard", "--listen", "127.0.0.1:0")
	address := <-addresses
	Must(t, Contains(address, "http://127.0.0.1:"))
	Eventually(t, func() error {
		select {
		case address = <-addresses:
		default:
		}
		page, err := exec.CommandContext(t.Context(), "chromium", append(args, address)...).Output()
		hasInjectedImage := bytes.Contains(page, []byte(`<img src="x"`))
		showsLatency := regexp.MustCompile(`>[0-9.]+[µm]s</text>`).Match(page)
		return errors.Join(
			err,
			Equal(hasInjectedImage, false),
			Equal(showsLatency, true),
			Contains(string(page),
				"<title>Skerry</title>", ">edge-1</text>", "<strong>page/quiet</strong>", "&lt;img src=x", `class="graph"`),
		)
	})
	t.Log("a browser that has no cookie gets nothing with a used key")
	page, err := exec.CommandContext(t.Context(), "chromium", append(args, "--user-data-dir="+t.TempDir(), address)...).Output()
	Must(t, err)
	Must(t, Contains(string(page), "this needs a key"))
}
