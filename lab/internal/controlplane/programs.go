// Package controlplane is a Kubernetes control plane inside the lab's own binary.
package controlplane

import (
	"fmt"
	"net/url"
	"os"
	_ "time/tzdata" // CronJobs have time zones.

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/component-base/cli"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
)

// The names of the programs.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// etcdSocket is relative to the cluster's folder, which keeps it short, and closed to other users.
// etcd wants a port even here.
const etcdSocket = "etcd.sock:0"

// Programs runs a program by name with its arguments, and returns its exit code. Each needs a
// process of its own, started in the cluster's folder.
var Programs = map[string]func(args []string) int{
	APIServer:         runAPIServer,
	ControllerManager: func(args []string) int { return run(controllermanager.NewControllerManagerCommand(), args) },
	Scheduler:         func(args []string) int { return run(scheduler.NewSchedulerCommand(), args) },
}

func run(cmd *cobra.Command, args []string) int {
	cmd.SetArgs(args)
	return cli.Run(cmd)
}

// runAPIServer runs etcd in the same process.
func runAPIServer(args []string) int {
	config := embed.NewConfig()
	config.Dir, config.LogLevel = "etcd", "error"
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Host: etcdSocket}}
	config.ListenPeerUrls = []url.URL{{Scheme: "unix", Host: "etcd-peer.sock:0"}}
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting etcd:", err)
		return 1
	}
	defer etcd.Close()
	<-etcd.Server.ReadyNotify()
	return run(apiserver.NewAPIServerCommand(), args)
}
