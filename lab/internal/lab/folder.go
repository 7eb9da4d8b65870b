// Package lab starts and stops the lab's clusters, and sets Skerry up on them as a user would.
package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/kube/scheme"
	"skerry.dev/skerry/lab/internal/realnode"
)

const hubName = "hub"

// The kinds of nodes.
const (
	processNodes = "process"
	realNodes    = "real"
)

// Layout is what a lab is given when it is made, and keeps.
type Layout struct {
	Nodes           string           `json:"nodes"`
	DualStack       bool             `json:"dualStack,omitempty"`
	SameCIDRs       bool             `json:"sameCIDRs,omitempty"`
	Profile         realnode.Profile `json:"profile,omitempty"`
	NetworkPolicies bool             `json:"networkPolicies,omitempty"`
	KeepPorts       bool             `json:"keepPorts,omitempty"`
	// Kubernetes is a folder with the programs of another release, to run in place of the lab's own.
	Kubernetes string `json:"kubernetes,omitempty"`
}

// Lab is the content of lab.json. The hub comes first.
type Lab struct {
	Clusters []*Cluster `json:"clusters"`
	Layout
	// APIServerFlags are given to every API server, after the lab's own.
	APIServerFlags []string `json:"apiServerFlags,omitempty"`

	dir string
}

// Cluster is one cluster of a lab.
type Cluster struct {
	Name       string `json:"name"`
	Kubeconfig string `json:"kubeconfig"`
	// Router is where players connect.
	Router string `json:"router"`
	// APIServer never changes, because edges remember it.
	APIServer netip.AddrPort `json:"apiServer"`
	// NodeCount is the number of real nodes, if there is more than one.
	NodeCount int `json:"nodeCount,omitempty"`

	lab *Lab
	// publicRouterIP is the address that the example has got for the router.
	publicRouterIP string
}

// open reads a lab's folder. One that holds no lab yet gives a lab with no clusters.
func open(dir string) (*Lab, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{Layout: Layout{Nodes: processNodes}, dir: dir}
	content, err := os.ReadFile(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", l.path(), err)
	}
	if err := json.Unmarshal(content, l); err != nil {
		return nil, fmt.Errorf("reading %s: %w", l.path(), err)
	}
	for _, c := range l.Clusters {
		l.adopt(c)
	}
	return l, nil
}

// adopt derives the paths anew, so that a lab's folder can be moved.
func (l *Lab) adopt(c *Cluster) {
	c.lab = l
	c.Kubeconfig = filepath.Join(l.dir, c.Name+".kubeconfig")
}

func (l *Lab) path() string { return filepath.Join(l.dir, "lab.json") }

func (l *Lab) save() error {
	content, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding %s: %w", l.path(), err)
	}
	return writeFile(l.path(), append(content, '\n'))
}

// writeFile replaces a file in one step, so that a reader never sees half of it.
func writeFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (l *Lab) hub() *Cluster { return l.Clusters[0] }

func (l *Lab) edges() []*Cluster { return l.Clusters[1:] }

func (l *Lab) cluster(name string) (*Cluster, error) {
	for _, c := range l.Clusters {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("the lab in %s has no cluster %q", l.dir, name)
}

func (c *Cluster) path(file ...string) string {
	return filepath.Join(append([]string{c.lab.dir, c.Name}, file...)...)
}

func (c *Cluster) restConfig() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig of %s: %w", c.Name, err)
	}
	config.QPS = -1
	return config, nil
}

func (c *Cluster) client() (client.Client, error) {
	config, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme.Scheme})
}
