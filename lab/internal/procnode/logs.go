package procnode

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"skerry.dev/skerry/lab/internal/controlplane"
)

// serveLogs answers "kubectl logs" and "port-forward" as a kubelet would, to the API server alone, and returns its port.
func (n *Node) serveLogs(ctx context.Context) (int32, error) {
	clients, err := certutil.NewPool(filepath.Join(n.Dir, controlplane.CACert))
	if err != nil {
		return 0, err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", netip.AddrPortFrom(n.address(), 0).String())
	if err != nil {
		return 0, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.writeLog)
	mux.HandleFunc("/portForward/{namespace}/{pod}", n.forwardPorts)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, TLSConfig: &tls.Config{ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}}
	context.AfterFunc(ctx, func() { server.Close() })
	go func() {
		err := server.ServeTLS(listener, filepath.Join(n.Dir, controlplane.ServingCert), filepath.Join(n.Dir, controlplane.ServingKey))
		klog.InfoS("No longer serving logs", "cause", err)
	}()
	return int32(netip.MustParseAddrPort(listener.Addr().String()).Port()), nil
}

func (n *Node) runner(namespace, pod string) *podRunner {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, runner := range n.pods {
		if runner.pod.Namespace == namespace && runner.pod.Name == pod {
			return runner
		}
	}
	return nil
}

func (n *Node) writeLog(w http.ResponseWriter, r *http.Request) {
	var path string
	if runner := n.runner(r.PathValue("namespace"), r.PathValue("pod")); runner != nil {
		path = runner.path(filepath.Base(r.PathValue("container")) + ".log")
	}
	log, err := os.Open(path)
	if err != nil {
		http.Error(w, "the container has not started", http.StatusBadRequest)
		return
	}
	defer log.Close()
	if lines, parseErr := strconv.Atoi(r.FormValue("tailLines")); parseErr == nil {
		err = seekTail(log, lines)
	}
	for err == nil {
		if _, err = io.Copy(w, log); r.FormValue("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-time.After(retryInterval):
		}
	}
}

func seekTail(log *os.File, lines int) error {
	content, err := io.ReadAll(log)
	if err != nil {
		return err
	}
	all := slices.Collect(bytes.Lines(content))
	_, err = log.Seek(int64(len(slices.Concat(all[:max(len(all)-max(lines, 0), 0)]...))), io.SeekStart)
	return err
}
