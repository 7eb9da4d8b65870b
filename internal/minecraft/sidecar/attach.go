package sidecar

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

// Attach returns the console of a pod's container, as "kubectl attach" reaches it.
func Attach(config *rest.Config, pod *corev1.Pod, container string) Console {
	hasTerminal := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container && c.TTY })
	// A terminal has one output.
	options := &corev1.PodAttachOptions{Container: container, Stdin: true, Stdout: true, Stderr: !hasTerminal, TTY: hasTerminal}
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		core, err := corev1client.NewForConfig(config)
		if err != nil {
			return fmt.Errorf("making a client to attach with: %w", err)
		}
		request := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("attach")
		url := request.VersionedParams(options, scheme.ParameterCodec).URL()
		executor, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, url)
		if err != nil {
			return fmt.Errorf("making a transport to attach with: %w", err)
		}
		streams := remotecommand.StreamOptions{Stdin: in, Stdout: out, Tty: hasTerminal}
		if options.Stderr {
			streams.Stderr = out
		}
		if err := executor.StreamWithContext(ctx, streams); err != nil {
			return fmt.Errorf("attaching, for which the API server has to reach the pod's node: %w", err)
		}
		return nil
	}
}
