package realnode

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var neededPrograms = []string{
	"kubelet", "kube-proxy", "containerd", "ctr", "runc", "coredns", "busybox",
	"ip", "nft", "conntrack", "sysctl", "nsenter", "unshare",
}

// UseTools puts the programs that "make node-tools" installs under bin first on this process's PATH,
// and says what the site's nodes still lack.
func (s Site) UseTools(bin string) error {
	if os.Geteuid() != 0 {
		return errors.New("real nodes need root, for network namespaces and cgroups")
	}
	tools := filepath.Join(bin, "tools", "nodes", "bin")
	profileTools := filepath.Join(bin, "tools", "profiles")
	if err := os.Setenv("PATH", tools+":"+profileTools+":"+os.Getenv("PATH")+":/usr/sbin:/sbin"); err != nil {
		return err
	}
	missing := missingPrograms(neededPrograms)
	if _, err := os.Stat(filepath.Join(cniPlugins(), "bridge")); err != nil {
		missing = append(missing, "the CNI plugins")
	}
	if len(missing) > 0 {
		return fmt.Errorf(`real nodes need %s: run "make node-tools"`, strings.Join(missing, ", "))
	}
	return s.checkProfileTools()
}

func (s Site) checkProfileTools() error {
	var needed []string
	// The firewalls' packages are found beside nodenet.
	if s.usesNodenet() || s.Profile.hasFirewall() {
		needed = append(needed, nodenet, "ipset")
	}
	if s.Profile == IPAM {
		needed = append(needed, "dbus-daemon")
	}
	missing := missingPrograms(needed)
	if _, err := os.Stat(firewallPackages()); err != nil && s.Profile.hasFirewall() {
		missing = append(missing, "ufw and firewalld")
	}
	if len(missing) > 0 {
		return fmt.Errorf(`this lab needs %s: run "make profile-tools"`, strings.Join(missing, ", "))
	}
	return nil
}

func missingPrograms(programs []string) (missing []string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, program)
		}
	}
	return missing
}

// firewallPackages is the folder into which ufw and firewalld are unpacked.
func firewallPackages() string {
	program, _ := exec.LookPath(nodenet)
	return filepath.Join(filepath.Dir(program), "firewalls")
}

// cniPlugins is lib/cni under the kubelet's prefix, where both conda-forge and Debian put them.
func cniPlugins() string {
	kubelet, _ := exec.LookPath("kubelet")
	return filepath.Join(filepath.Dir(kubelet), "..", "lib", "cni")
}
