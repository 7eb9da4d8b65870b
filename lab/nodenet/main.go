// Command nodenet runs, on one of the lab's real nodes, the two network programs that k3s embeds:
// flannel, and kube-router's NetworkPolicy controller.
//
// It is apart from skerry-lab, so that a release of that holds neither.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// node is what both programs are told about where they run.
type node struct {
	name       string
	kubeconfig string
}

func main() {
	// Both programs rewrite the firewall of the network namespace that they are in.
	self := &node{name: os.Getenv("NODE_NAME")}
	if self.name == "" {
		fmt.Fprintln(os.Stderr, `nodenet is started only by "skerry-lab up", inside a node`)
		os.Exit(1)
	}
	root := &cobra.Command{Use: "nodenet", SilenceUsage: true}
	root.PersistentFlags().StringVar(&self.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig")
	root.AddCommand(flannelCommand(self), policiesCommand(self))
	if err := root.Execute(); err != nil {
		os.Exit(1)
	}
}
