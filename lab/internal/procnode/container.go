package procnode

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubernetes/pkg/probe"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"
	tcpprobe "k8s.io/kubernetes/pkg/probe/tcp"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"k8s.io/utils/ptr"

	"skerry.dev/skerry/lab/internal/process"
)

// restarts is quicker than a kubelet's, as a lab is for trying things.
var restarts = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Steps: 10, Cap: 30 * time.Second}

// runContainer runs a container, and runs it again as the pod's restart policy says.
func (p *podRunner) runContainer(ctx context.Context, i int) {
	for backoff := restarts; ; {
		started := metav1.Now().Rfc3339Copy()
		if child, err := p.startContainer(ctx, &p.pod.Spec.Containers[i]); err != nil {
			p.update(i, func(s *corev1.ContainerStatus) { s.State = waiting("CreateContainerConfigError", err.Error()) })
		} else if !p.follow(i, child, started) {
			return
		}
		if time.Since(started.Time) > restarts.Cap {
			backoff = restarts
		}
		select {
		case <-p.stopping:
			return
		case <-time.After(backoff.Step()):
		}
	}
}

func (p *podRunner) startContainer(ctx context.Context, container *corev1.Container) (*process.Process, error) {
	image := p.node.Images[repository(container.Image)]
	env, err := p.environment(ctx, container, image)
	if err != nil {
		return nil, err
	}
	// The image holds one program, so the first word of a command can only mean that one.
	args := slices.Concat(container.Command[min(len(container.Command), 1):], container.Args)
	for i, arg := range args {
		args[i] = expansion.Expand(arg, expansion.MappingFuncFor(env))
	}
	cmd := exec.Command(image.Entrypoint[0], slices.Concat(image.Entrypoint[1:], args)...) //nolint:noctx // Stop ends it.
	cmd.Dir = p.path("")
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return process.Start(cmd, p.path(container.Name+".log"))
}

// follow reports on a running container until it ends, and says whether to start it again.
func (p *podRunner) follow(i int, child *process.Process, started metav1.Time) (again bool) {
	container := &p.pod.Spec.Containers[i]
	p.update(i, func(s *corev1.ContainerStatus) {
		if s.ContainerID != "" {
			s.RestartCount++
		}
		s.ContainerID, s.Started, s.Ready = "process://"+strconv.Itoa(child.PID()), ptr.To(true), container.ReadinessProbe == nil
		s.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	})
	stopped := p.probeUntilEnd(i, child)
	policy, code := p.pod.Spec.RestartPolicy, child.ExitCode()
	again = !stopped && (policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && code != 0)
	p.update(i, func(s *corev1.ContainerStatus) {
		s.Ready, s.Started = false, ptr.To(false)
		s.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: int32(code), StartedAt: started, FinishedAt: metav1.Now().Rfc3339Copy()}}
		if again {
			s.LastTerminationState = s.State
			s.State = waiting("CrashLoopBackOff", fmt.Sprintf("it exited with code %d: see its log", code))
		}
	})
	return again
}

// probeUntilEnd keeps the container's readiness current. It returns whether the node ended the process.
func (p *podRunner) probeUntilEnd(i int, child *process.Process) (stopped bool) {
	container := &p.pod.Spec.Containers[i]
	for ready, failures := false, int32(0); ; {
		var next <-chan time.Time
		if check := container.ReadinessProbe; check != nil {
			was := ready
			if failures++; p.passes(container, check) {
				ready, failures = true, 0
			} else if failures >= check.FailureThreshold {
				ready = false
			}
			if ready != was {
				p.update(i, func(s *corev1.ContainerStatus) { s.Ready = ready })
			}
			if next = time.After(retryInterval); ready {
				next = time.After(time.Duration(check.PeriodSeconds) * time.Second)
			}
		}
		select {
		case <-next:
		case <-child.Exited:
			return false
		case <-p.stopping:
			child.Stop(p.killing)
			return true
		}
	}
}

// passes runs an HTTP or TCP probe against the pod's own address. There is nothing to run other kinds in, so they pass.
func (p *podRunner) passes(container *corev1.Container, check *corev1.Probe) bool {
	timeout := time.Duration(check.TimeoutSeconds) * time.Second
	switch {
	case check.HTTPGet != nil:
		get := *check.HTTPGet
		get.Host = ""
		request, err := httpprobe.NewRequestForHTTPGetAction(&get, container, p.ip.String(), "probe")
		if err != nil {
			return false
		}
		result, _, _ := httpprobe.New(false).Probe(request, timeout)
		return result == probe.Success
	case check.TCPSocket != nil:
		port, err := probe.ResolveContainerPort(check.TCPSocket.Port, container)
		if err != nil {
			return false
		}
		result, _, _ := tcpprobe.New().Probe(p.ip.String(), port, timeout)
		return result == probe.Success
	default:
		return true
	}
}
