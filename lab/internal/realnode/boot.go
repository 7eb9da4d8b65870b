package realnode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/wait"

	"skerry.dev/skerry/lab/internal/process"
)

// machineWide are the settings that a kubelet would change for the whole machine, with the values that it wants.
var machineWide = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// Boot runs inside a started node, in its folder. It returns when one of the node's programs ends.
// release is the folder of kubelet and kube-proxy, or empty for those on the PATH.
func (n Node) Boot(ctx context.Context, imageDir, release string) error {
	// Anywhere else, the mounts below would be the machine's own.
	if !n.holdsThisProcess() {
		return errors.New("a node is booted only by the lab itself")
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := syscall.Sethostname([]byte(n.Name())); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := mountAll(); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	node := daemons{logDir: dir, fail: fail}
	if err := n.startFirewall(ctx, node); err != nil {
		return err
	}
	if err := node.start("containerd", "containerd", "--config", containerdConfig); err != nil {
		return err
	}
	if err := waitForFile(ctx, containerdSocket); err != nil {
		return err
	}
	if err := loadImages(ctx, imageDir); err != nil {
		return err
	}
	if err := n.startNodenet(ctx, node); err != nil {
		return err
	}
	if err := node.start("kubelet", filepath.Join(release, "kubelet"), n.kubeletArgs()...); err != nil {
		return err
	}
	if err := node.start("kube-proxy", filepath.Join(release, "kube-proxy"), n.proxyArgs(release)...); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// holdsThisProcess says whether this process is the child of the node's process 1, as Start makes it.
func (n Node) holdsThisProcess() bool {
	if os.Getppid() != 1 {
		return false
	}
	initDir, err := os.Readlink("/proc/1/cwd")
	if err != nil {
		return false
	}
	return strings.HasSuffix(initDir, nodeDir("", n.Name()))
}

// daemons starts a node's programs, and calls fail when one ends.
type daemons struct {
	logDir string
	fail   context.CancelCauseFunc
}

func (d daemons) start(name, program string, args ...string) error {
	log := filepath.Join(d.logDir, name+".log")
	child, err := process.Start(exec.Command(program, args...), log) //nolint:noctx // It ends with the node.
	if err != nil {
		return err
	}
	go func() {
		<-child.Exited
		d.fail(process.Failure(name, log))
	}()
	return nil
}

func waitForFile(ctx context.Context, path string) error {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		_, err := os.Stat(path)
		return err == nil, nil
	})
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (n Node) kubeletArgs() []string {
	return []string{
		"--config=" + kubeletConfig,
		"--kubeconfig=" + kubeletKubeconfig,
		"--node-ip=" + commaList(n.Addresses()),
	}
}

func (n Node) proxyArgs(release string) []string {
	mode := "nftables"
	// Every release has iptables mode, and k3s uses it.
	if release != "" || n.Site.Profile == K3s {
		mode = "iptables"
	}
	return []string{
		"--kubeconfig=" + proxyKubeconfig,
		"--proxy-mode=" + mode,
		"--cluster-cidr=" + commaList(n.Site.PodRanges()),
		"--conntrack-max-per-core=0",
		"--oom-score-adj=0",
	}
}

// mountAll gives the node its own copy of every folder and setting that its programs take for theirs.
func mountAll() error {
	// A fresh /sys no longer shows this.
	unified := unifiedCgroups()
	if err := mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return err
	}
	if err := bindMount("lib", "/var/lib"); err != nil {
		return err
	}
	if err := bindMount("log", "/var/log"); err != nil {
		return err
	}
	if err := mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
		return err
	}
	if err := mountCgroups(unified); err != nil {
		return err
	}
	for setting, value := range machineWide {
		standIn := "/run/" + filepath.Base(setting)
		if err := os.WriteFile(standIn, []byte(value+"\n"), 0o644); err != nil {
			return err
		}
		if err := bindMount(standIn, "/proc/sys/"+setting); err != nil {
			return err
		}
	}
	return mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, "")
}

func bindMount(source, target string) error {
	return mount(source, target, "", syscall.MS_BIND, "")
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := syscall.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
