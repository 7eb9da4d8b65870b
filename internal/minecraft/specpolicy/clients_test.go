//go:build e2e

package specpolicy_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	. "skerry.dev/skerry/test/labtest"
)

// Each program sends a null in its own way, or drops it.
func TestKubectlAndHelmCannotApplyAnEmptyWhitelist(t *testing.T) {
	kubectl := func(dir string, flags ...string) []string {
		program := Root("bin", "tools", "kubectl", "bin", "kubectl")
		return append([]string{program, "apply", "-f", filepath.Join(dir, "templates"), "--cache-dir", dir}, flags...)
	}
	helm := func(dir string, flags ...string) []string {
		return append([]string{Root("bin", "tools", "packs", "bin", "helm"), "upgrade", "--install", "a", dir}, flags...)
	}
	for name, command := range map[string]func(dir string) []string{
		"kubectl":             func(dir string) []string { return kubectl(dir) },
		"kubectl-server-side": func(dir string) []string { return kubectl(dir, "--server-side") },
		"helm":                func(dir string) []string { return helm(dir, "--server-side=false") },
		"helm-server-side":    func(dir string) []string { return helm(dir, "--server-side=true") },
	} {
		for _, kind := range []string{"MinecraftServer", "FederatedMinecraftDeployment"} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				f := start(t)
				for _, step := range [][2]string{
					{"whitelist: null", "openToAll: true"},
					{"whitelist: [alex]", ""},
					{"whitelist: null", "openToAll: true"},
					{"maxPlayers: 5", "openToAll: true"},
					{"whitelist: null, openToAll: true", ""},
				} {
					chart := Files{
						"Chart.yaml":       "{apiVersion: v2, name: a, version: 1.0.0}",
						"templates/a.yaml": f.manifest(kind, step[0]+", "+lobbyPod),
					}
					line := append(command(chart.Write(t)), "--kubeconfig", f.Kubeconfig, "--namespace", f.ns)
					output, err := exec.CommandContext(t.Context(), line[0], line[1:]...).CombinedOutput()
					if err == nil {
						output = nil
					}
					f.expect(step[0], string(output), step[1])
				}
			})
		}
	}
}
