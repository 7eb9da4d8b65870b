package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/relay"
	"skerry.dev/skerry/lab/internal/controlplane"
	"skerry.dev/skerry/lab/internal/process"
	"skerry.dev/skerry/lab/internal/procnode"
)

const programGrace = 3 * time.Second

func (c *Cluster) controlPlane() controlplane.Config {
	return controlplane.Config{Address: c.APIServer, ServiceRange: "10.96.0.0/16"}
}

// programs returns the path of this program, and of the skerry beside it.
func programs() (self, skerry string, err error) {
	if self, err = os.Executable(); err != nil {
		return "", "", err
	}
	skerry = filepath.Join(filepath.Dir(self), "skerry")
	if _, err := os.Stat(skerry); err != nil {
		return "", "", fmt.Errorf(`skerry-lab needs skerry beside it, as "make build" leaves it: %w`, err)
	}
	return self, skerry, nil
}

// supervise runs the cluster until ctx ends or one of its programs does.
func (c *Cluster) supervise(ctx context.Context) (err error) {
	lock := flock.New(c.path(lockFile))
	// Others take the lock for a moment, to see whether it is free.
	lockCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(lockCtx, pollInterval/3); err != nil {
		return fmt.Errorf("the cluster %s is running already", c.Name)
	}
	// The lock is left for the kernel to release, so that it lasts exactly as long as the process.
	defer runtime.KeepAlive(lock)
	defer func() { err = errors.Join(err, os.RemoveAll(c.path(readyFile))) }()
	if err := writeFile(c.path(pidFile), []byte(strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	config, err := c.restConfig()
	if err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	s := &supervisor{Cluster: c, fail: fail}
	defer s.stopAll()
	if err = s.startControlPlane(ctx, config); err == nil {
		err = s.runNode(ctx, config)
	}
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	fail(nil)
	return err
}

type supervisor struct {
	*Cluster
	fail     context.CancelCauseFunc
	children []*process.Process
}

func (s *supervisor) run(program string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append([]string{program}, s.controlPlane().Args(program)...)...) //nolint:noctx // stopAll ends it.
	cmd.Dir = s.path()
	log := s.path(program + ".log")
	child, err := process.Start(cmd, log)
	if err != nil {
		return err
	}
	s.children = append(s.children, child)
	go func() {
		<-child.Exited
		s.fail(process.Failure(program, log))
	}()
	return nil
}

func (s *supervisor) stopAll() {
	kill := process.After(programGrace)
	for _, child := range slices.Backward(s.children) {
		child.Stop(kill)
	}
}

func (s *supervisor) startControlPlane(ctx context.Context, config *rest.Config) error {
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	until := func(request func(context.Context) error) error {
		return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) { return request(ctx) == nil, nil })
	}
	if err := s.run(controlplane.APIServer); err != nil {
		return err
	}
	if err := until(func(ctx context.Context) error {
		return clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return err
	}
	if err := errors.Join(s.run(controlplane.ControllerManager), s.run(controlplane.Scheduler)); err != nil {
		return err
	}
	return until(func(ctx context.Context) error {
		_, err := clientset.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (s *supervisor) runNode(ctx context.Context, config *rest.Config) error {
	self, skerry, err := programs()
	if err != nil {
		return err
	}
	node := &procnode.Node{Name: s.Name, Dir: s.path(), Config: config, Images: map[string]procnode.Image{
		"skerry":       {Entrypoint: []string{skerry}, HostVariable: "SKERRY_LISTEN_HOST"},
		"skerry-lobby": {Entrypoint: []string{self, "lobby"}, HostVariable: "SERVER_IP"},
	}}
	return node.Run(ctx, func() error {
		// The address may have been taken since it was chosen. Then any free one serves.
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.Router)
		if err != nil {
			if listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
				return err
			}
		}
		go publishRouter(ctx, listener, node)
		return writeFile(s.path(readyFile), []byte(listener.Addr().String()))
	})
}

// publishRouter does for the router what its LoadBalancer Service does on a real cluster.
func publishRouter(ctx context.Context, listener net.Listener, node *procnode.Node) {
	routers := labels.SelectorFromSet(labels.Set{"app.kubernetes.io/component": "router"})
	relay.Serve(ctx, listener, 0, func(ctx context.Context, player net.Conn) {
		pod, err := node.ReadyPod(fleetv1.SystemNamespace, routers)
		if err != nil {
			return
		}
		router, err := (&net.Dialer{}).DialContext(ctx, "tcp", netip.AddrPortFrom(pod, minecraftv1.DefaultPort).String())
		if err != nil {
			return
		}
		defer router.Close()
		relay.Join(player, router)
	})
}
