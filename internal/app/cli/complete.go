package cli

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/metadata"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

// completeTimeout keeps a cluster that is away from hanging the shell.
const completeTimeout = 3 * time.Second

// addCompletions teaches the shell's completion the values that only a kubeconfig or a cluster knows.
func (g *globals) addCompletions(root *cobra.Command) {
	namespaces := g.namesOf(corev1.SchemeGroupVersion.WithResource("namespaces"), false)
	formats := cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)
	utilruntime.Must(root.RegisterFlagCompletionFunc("context", g.contextNames))
	utilruntime.Must(root.RegisterFlagCompletionFunc("namespace", namespaces))
	utilruntime.Must(root.RegisterFlagCompletionFunc("output", formats))

	edges := g.namesOf(fleetv1.GroupVersion.WithResource("physicalinstances"), false)
	servers := g.namesOf(minecraftv1.GroupVersion.WithResource("minecraftservers"), true)
	deployments := g.namesOf(minecraftv1.GroupVersion.WithResource("minecraftdeployments"), true)
	completeFirstArgument(root, "kubeconfig", edges)
	completeFirstArgument(root, "invite", edges)
	for _, name := range []string{"rcon", "console", "players", "logs", "wake", "stop", "start", "backup", "archives", "restore"} {
		completeFirstArgument(root, "mc "+name, servers)
	}
	for _, name := range []string{"move", "recover", "volumes"} {
		completeFirstArgument(root, "mc "+name, g.namesOf(kubefed.GroupVersion.WithResource("federatedminecraftservers"), true))
	}
	completeFirstArgumentThenFile(root, "mc import", servers)
	completeFirstArgumentThenFile(root, "mc export", servers)
	completeFirstArgument(root, "mc history", deployments)
	completeFirstArgument(root, "mc rollback", deployments)
}

func completeFirstArgument(root *cobra.Command, path string, complete cobra.CompletionFunc) {
	cmd, _, err := root.Find(strings.Fields(path))
	utilruntime.Must(err)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, begun)
	}
}

func completeFirstArgumentThenFile(root *cobra.Command, path string, complete cobra.CompletionFunc) {
	cmd, _, err := root.Find(strings.Fields(path))
	utilruntime.Must(err)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return complete(cmd, args, begun)
	}
}

func (g *globals) contextNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := g.loader().RawConfig() // There is nobody to tell.
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (g *globals) namesOf(resource schema.GroupVersionResource, namespaced bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		config, err := g.config()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		config.Timeout = completeTimeout
		objects, err := metadata.NewForConfig(config)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		namespace := ""
		if namespaced {
			namespace, _, _ = g.loader().Namespace() // The kubeconfig has been read by now.
		}
		list, err := objects.Resource(resource).Namespace(namespace).List(cmd.Context(), metav1.ListOptions{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var names []string
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
