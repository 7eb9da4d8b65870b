package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabFileKeepsItsFormat(t *testing.T) {
	dir := t.TempDir()
	stored := `{
  "clusters": [
    {
      "name": "hub",
      "kubeconfig": "` + dir + `/hub.kubeconfig",
      "router": "127.0.0.1:25565",
      "apiServer": "127.0.0.1:12345",
      "nodeCount": 2
    }
  ],
  "nodes": "real",
  "dualStack": true,
  "sameCIDRs": true,
  "kubernetes": "/opt/kubernetes"
}
`
	path := filepath.Join(dir, "lab.json")
	if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	l, err := open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := l.save(); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if string(saved) != stored {
		t.Errorf("got %s, want %s", saved, stored)
	}
}

func TestAnExistingLabKeepsItsLayout(t *testing.T) {
	plain := Layout{Nodes: processNodes}
	dualStack := Layout{Nodes: realNodes, DualStack: true}
	k3s := Layout{Nodes: realNodes, Profile: "k3s", NetworkPolicies: true}
	tests := []struct {
		name    string
		stored  Layout
		options upOptions
		// refusal is a part of the error, or empty if there is none.
		refusal string
	}{
		{name: "no flags", stored: dualStack},
		{name: "the same flags", stored: dualStack, options: upOptions{Layout: dualStack}},
		{name: "other nodes", stored: dualStack, options: upOptions{Layout: plain}, refusal: "other --nodes"},
		{name: "other ranges", stored: dualStack, options: upOptions{Layout: Layout{SameCIDRs: true}}, refusal: "other --nodes"},
		{name: "another release", stored: plain, options: upOptions{Layout: Layout{Kubernetes: "/a"}}, refusal: "another --kubernetes"},
		{name: "other flags", stored: plain, options: upOptions{apiFlags: []string{"--v=2"}}, refusal: "another --api-server-flag"},
		{name: "another profile", stored: dualStack, options: upOptions{Layout: Layout{Profile: "k3s"}}, refusal: "other --profile"},
		{name: "an unknown profile", stored: dualStack, options: upOptions{Layout: Layout{Profile: "eks"}}, refusal: "eks is not known"},
		{name: "other routers", stored: dualStack, options: upOptions{Layout: Layout{KeepPorts: true}}, refusal: "--keep-ports"},
		{name: "k3s with its own ranges", stored: k3s, options: upOptions{Layout: Layout{Profile: "k3s"}}},
		{name: "an image for process nodes", stored: plain, options: upOptions{load: []string{"a.tar"}}, refusal: "need --nodes real"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			l := &Lab{Layout: test.stored, Clusters: []*Cluster{{Name: hubName}}}
			err := l.setLayout(test.options)
			if test.refusal == "" && err != nil {
				t.Errorf("refused: %v", err)
			}
			if test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal)) {
				t.Errorf("got %v, want %q", err, test.refusal)
			}
			if l.Layout != test.stored {
				t.Errorf("the layout became %+v", l.Layout)
			}
		})
	}
}

func TestK3sBringsWhatNoFlagDeclines(t *testing.T) {
	k3s := Layout{Nodes: realNodes, Profile: "k3s"}
	whole := upOptions{Layout: k3s}.newLayout()
	if !whole.SameCIDRs || !whole.NetworkPolicies {
		t.Errorf("with no flags, the layout is %+v", whole)
	}
	declined := upOptions{Layout: k3s, distinctCIDRs: true, noNetworkPolicies: true}.newLayout()
	if declined != k3s {
		t.Errorf("with both declined, the layout is %+v", declined)
	}
}
