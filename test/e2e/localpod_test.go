//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

// podSecret is the value of every Secret that a localPod refers to.
const podSecret = "s3cret"

// localPod plays the kubelet for one server, with no cluster. Skerry's containers are bin/skerry in a root folder that has their mounts,
// and the game's is a stand-in. The volume "data" and those of the template last from pod to pod.
type localPod struct {
	t       *testing.T
	network Net
	root    string
	server  minecraftv1.MinecraftServer
	pod     *corev1.Pod
	game    *exec.Cmd
	output  <-chan string
	sidecar *exec.Cmd
}

// newLocalPod makes the test parallel. The pod has a network of its own, with only loopback.
func newLocalPod(t *testing.T) *localPod {
	t.Parallel()
	network, _ := newNetworkNamespace(t)
	// A hard link needs the file system that the program is on.
	root, err := os.MkdirTemp(Root("bin"), "pod-")
	Must(t, err)
	p := &localPod{t: t, network: network, root: root}
	t.Cleanup(func() {
		p.stop()
		Must(t, os.RemoveAll(root))
	})
	Must(t, os.Link(Root("bin", "skerry"), filepath.Join(root, "skerry")))
	p.server.Name = "s"
	return p
}

// inside runs something that starts a process or opens a socket in the pod's network.
func (p *localPod) inside(run func()) {
	p.t.Helper()
	Must(p.t, p.network.Do(func() error {
		run()
		return nil
	}))
}

func (p *localPod) path(volume, name string) string {
	return filepath.Join(p.root, "volumes", volume, name)
}

func (p *localPod) put(volume string, files Files) {
	for name, text := range files {
		path := p.path(volume, name)
		Must(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(p.t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// text returns a file of the game's folder.
func (p *localPod) text(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(p.path(gamepod.DataVolume, name))
	Must(p.t, err)
	return string(content)
}

// start replaces the pod with one for the fields of a spec, and waits for its game.
func (p *localPod) start(spec string) {
	p.t.Helper()
	if output, err := p.initialize(spec); err != nil {
		p.t.Fatalf("the init container: %v\n%s", err, output)
	}
	p.restartGame()
}

// initialize replaces the pod, and goes as far as its init containers.
func (p *localPod) initialize(spec string) (output string, err error) {
	p.t.Helper()
	p.stop()
	p.server.Spec = minecraftv1.MinecraftServerSpec{}
	Must(p.t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p.server.Spec))
	plan, err := gamepod.For(&p.server, skerryImage)
	Must(p.t, err)
	gamepod.RecordConfigured(&p.server, p.pod, plan)
	p.pod = plan.Pod
	for _, volume := range p.pod.Spec.Volumes {
		if volume.EmptyDir != nil {
			Must(p.t, os.RemoveAll(p.path(volume.Name, "")))
		}
		Must(p.t, os.MkdirAll(p.path(volume.Name, ""), 0o755))
	}
	for _, container := range p.pod.Spec.InitContainers {
		var printed []byte
		p.inside(func() { printed, err = p.skerryContainer(container).CombinedOutput() })
		if err != nil {
			return string(printed), err
		}
	}
	if len(p.pod.Spec.Containers) > 1 {
		p.sidecar = p.skerryContainer(p.pod.Spec.Containers[1])
		Must(p.t, p.network.Do(p.sidecar.Start))
	}
	return "", nil
}

func (p *localPod) skerryContainer(container corev1.Container) *exec.Cmd {
	p.mount(container, p.root, "/")
	cmd := exec.CommandContext(p.t.Context(), "/skerry")
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, unescaped(arg))
	}
	cmd.Env = variablesOf(container)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: p.root, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// mount links a container's volumes into its root folder. The container sees the pod's root folder as podRoot.
func (p *localPod) mount(container corev1.Container, containerRoot, podRoot string) {
	for _, mount := range container.VolumeMounts {
		link := filepath.Join(containerRoot, mount.MountPath)
		Must(p.t, os.MkdirAll(filepath.Dir(link), 0o755))
		Must(p.t, os.RemoveAll(link))
		Must(p.t, os.Symlink(filepath.Join(podRoot, "volumes", mount.Name, mount.SubPath), link))
	}
}

func unescaped(text string) string { return strings.ReplaceAll(text, "$$", "$") }

func variablesOf(container corev1.Container) []string {
	variables := []string{"PATH=/bin"}
	for _, variable := range container.Env {
		value := unescaped(variable.Value)
		if variable.ValueFrom != nil {
			value = podSecret
		}
		variables = append(variables, variable.Name+"="+value)
	}
	return variables
}

// launchGame starts the game's container again, which runs no init container.
func (p *localPod) launchGame() {
	p.stopGame()
	container := p.pod.Spec.Containers[0]
	root := p.t.TempDir()
	p.mount(container, root, p.root)
	program := "server"
	if gamepod.IsProxy(p.server.Spec) {
		program = "proxy"
	}
	p.game = exec.CommandContext(p.t.Context(), "node", "standin/"+program+"/main.js")
	p.game.Env = slices.Concat(variablesOf(container), []string{"STANDIN_ROOT=" + root})
	p.inside(func() { p.output = startScript(p.t, p.game) })
}

func (p *localPod) restartGame() {
	p.t.Helper()
	p.launchGame()
	awaitLine(p.t, p.output, "Done (")
}

func (p *localPod) stopGame() {
	if p.game == nil {
		return
	}
	_ = p.game.Process.Signal(syscall.SIGTERM) // It may have ended.
	for line := range p.output {
		p.t.Log(line)
	}
	p.game = nil
}

func (p *localPod) stop() {
	p.stopGame()
	if p.sidecar != nil {
		_ = p.sidecar.Process.Kill() // The end of the test may have done that.
		_ = p.sidecar.Wait()
		p.sidecar = nil
	}
}
