package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
	"skerry.dev/skerry/controllers/resourcepack"
	"skerry.dev/skerry/internal/apply"
	"skerry.dev/skerry/internal/overview"
	"skerry.dev/skerry/internal/packfiles"
	"skerry.dev/skerry/internal/packfolder"
	"skerry.dev/skerry/internal/scheme"
)

func (g *globals) pack() *cobra.Command {
	cmd := &cobra.Command{Use: "pack", Short: "Turn a Helm chart or a kustomization into a kind"}
	cmd.AddCommand(g.packCreate(), g.packRender(), g.packDiff())
	return cmd
}

var (
	kindName  = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,49}$`)
	errNoKind = errors.New("give --group and --kind, or kind.group and kind.name in " + packfiles.SettingsFile)
)

func (g *globals) packCreate() *cobra.Command {
	var group, kind, name, scope, account string
	var namespaces []string
	cmd := &cobra.Command{Use: "create DIR", Short: "Print a ResourcePack that holds the chart or kustomization in DIR", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&group, "group", "", "API group of the new kind, such as apps.example.com")
	cmd.Flags().StringVar(&kind, "kind", "", "name of the new kind, such as WebApp")
	cmd.Flags().StringVar(&name, "name", "", "name of the ResourcePack; unset, the kind in lower case")
	cmd.Flags().StringVar(&scope, "scope", "", "Namespaced, which is the default, or Cluster")
	cmd.Flags().StringVar(&account, "service-account", "", "account that instances act as: NAME, or NAMESPACE/NAME for a cluster-scoped kind; unset, pack-<name>")
	cmd.Flags().StringSliceVar(&namespaces, "grant", nil, "namespaces in which that account is made, with the rights that the templates need")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder, err := packfolder.Open(args[0])
		if err != nil {
			return err
		}
		spec := &folder.Spec
		spec.Kind.Group, spec.Kind.Name = strings.ToLower(cmp.Or(group, spec.Kind.Group)), cmp.Or(kind, spec.Kind.Name)
		spec.Kind.Scope = cmp.Or(apiextensionsv1.ResourceScope(scope), spec.Kind.Scope, apiextensionsv1.NamespaceScoped)
		if account != "" {
			namespace, name := path.Split(account)
			spec.ServiceAccount = &packsv1.ServiceAccount{Namespace: strings.TrimSuffix(namespace, "/"), Name: name}
		}
		if len(namespaces) > 0 {
			spec.Grant = cmp.Or(spec.Grant, &packsv1.Grant{})
			spec.Grant.Namespaces = sets.List(sets.New(namespaces...))
		}
		if err := checkKind(spec); err != nil {
			return err
		}
		pack, err := folder.Pack(cmd.Context(), cmp.Or(name, strings.ToLower(spec.Kind.Name)))
		if err != nil {
			return err
		}
		if spec.Grant == nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "Instances will act as the service account %s, which has no rights until you give it some. --grant NAMESPACE does that.\n", pack.Account().Name)
		}
		g.output = cmp.Or(g.output, "yaml")
		return g.print(cmd.OutOrStdout(), pack, nil)
	}
	return cmd
}

func checkKind(spec *packsv1.ResourcePackSpec) error {
	kind, clusterAccount := spec.Kind, spec.ServiceAccount != nil && spec.ServiceAccount.Namespace != ""
	switch {
	case kind.Group == "" || kind.Name == "":
		return errNoKind
	case !strings.Contains(kind.Group, ".") || len(validation.IsDNS1123Subdomain(kind.Group)) > 0:
		return fmt.Errorf("the group %q is not a domain name such as apps.example.com", kind.Group)
	case !kindName.MatchString(kind.Name):
		return fmt.Errorf("the kind %q is not a capital letter followed by up to 49 letters and digits, such as WebApp", kind.Name)
	case kind.Scope != apiextensionsv1.NamespaceScoped && kind.Scope != apiextensionsv1.ClusterScoped:
		return fmt.Errorf("the scope %q is neither Namespaced nor Cluster", kind.Scope)
	case clusterAccount != (kind.Scope == apiextensionsv1.ClusterScoped):
		return errors.New("a cluster-scoped kind needs --service-account NAMESPACE/NAME, and a namespaced one takes no namespace there")
	}
	return nil
}

// preview is a pack's folder and some instances of it.
type preview struct {
	*packfolder.Folder
	engine    *resourcepack.PackEngine
	instances []*unstructured.Unstructured
}

func (g *globals) previewCommand(cmd *cobra.Command, run func(*cobra.Command, preview) error) *cobra.Command {
	file := cmd.Flags().StringP("filename", "f", "", "file with one or more instances, or - for standard input")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder, err := packfolder.Open(args[0])
		if err != nil {
			return err
		}
		instances, err := g.readInstances(cmd.InOrStdin(), *file, folder)
		if err != nil {
			return fmt.Errorf("%s: %w", *file, err)
		}
		return run(cmd, preview{Folder: folder, engine: resourcepack.NewEngine(folder.FS, folder.Spec.Kustomize), instances: instances})
	}
	return cmd
}

func (g *globals) readInstances(input io.Reader, file string, folder *packfolder.Folder) ([]*unstructured.Unstructured, error) {
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer opened.Close()
		input = opened
	}
	instances, err := apply.Decode(input)
	if runtime.IsMissingKind(errors.Unwrap(err)) || runtime.IsMissingKind(err) {
		// The library's error quotes the whole spec.
		return nil, errors.New("an instance needs apiVersion, kind and metadata.name")
	} else if err != nil || len(instances) == 0 {
		return nil, cmp.Or(err, errors.New("it holds no instance"))
	}
	namespace, _, _ := g.loader().Namespace() // A render needs no kubeconfig.
	for _, instance := range instances {
		if err := folder.Settle(instance, cmp.Or(namespace, g.namespace, metav1.NamespaceDefault)); err != nil {
			return nil, err
		}
	}
	return instances, nil
}

func (g *globals) packRender() *cobra.Command {
	cmd := &cobra.Command{Use: "render DIR -f INSTANCE", Short: "Print an instance's children, with no cluster"}
	version := cmd.Flags().String("kube-version", "", "Kubernetes version that a chart sees")
	apis := cmd.Flags().StringSlice("api-versions", nil, "API versions that a chart sees beside the built-in ones")
	return g.previewCommand(cmd, func(cmd *cobra.Command, p preview) error {
		p.engine.KubeVersion, p.engine.APIVersions = *version, *apis
		renderer := &resourcepack.ResourcePackReconciler{Engine: p.engine, Policy: p.Spec.Policy}
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
		for _, instance := range p.instances {
			objects, err := renderer.Render(cmd.Context(), instance)
			if err != nil {
				return fmt.Errorf("%s: %w", instance.GetName(), err)
			}
			for _, obj := range objects {
				list.Items = append(list.Items, *obj)
			}
		}
		if g.output == "json" {
			return g.print(cmd.OutOrStdout(), list, nil)
		}
		g.output = "yaml"
		return list.EachListItem(func(obj runtime.Object) error {
			fmt.Fprintln(cmd.OutOrStdout(), "---")
			return g.print(cmd.OutOrStdout(), obj, nil)
		})
	})
}

func (g *globals) packDiff() *cobra.Command {
	cmd := &cobra.Command{Use: "diff DIR -f INSTANCE", Short: "Show what the pack in DIR and an instance would change in the cluster"}
	exitCode := cmd.Flags().Bool("exit-code", false, "fail if anything would change")
	return g.previewCommand(cmd, func(cmd *cobra.Command, p preview) error {
		changes, err := g.changes(cmd.Context(), p)
		if err != nil {
			return err
		}
		err = g.print(cmd.OutOrStdout(), changes, func(w io.Writer) error {
			for _, change := range changes {
				fmt.Fprintf(w, "# %s %s\n%s", change.Action, change.Object, change.Diff)
			}
			return nil
		})
		if err == nil && *exitCode && len(changes) > 0 {
			return fmt.Errorf("%d objects would change", len(changes))
		}
		return err
	})
}

func (g *globals) changes(ctx context.Context, p preview) ([]resourcepack.Change, error) {
	config, err := g.config()
	if err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme.Scheme})
	if err != nil {
		return nil, err
	}
	// A pack's account and rules are often set by flags or in the cluster, and not in the folder. A tenant may not read them.
	var packs packsv1.ResourcePackList
	if err := overview.IgnoreAbsent(c.List(ctx, &packs)); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	changes := []resourcepack.Change{}
	for _, instance := range p.instances {
		differ := &resourcepack.ResourcePackReconciler{Client: c, RESTConfig: config, ParentKind: instance.GroupVersionKind(), Engine: p.engine, Policy: p.Spec.Policy}
		for _, pack := range packs.Items {
			if pack.Spec.Kind.GroupVersionKind() == differ.ParentKind && equality.Semantic.DeepEqual(p.Spec.Policy, packsv1.Policy{}) {
				differ.Policy = pack.Spec.Policy
			}
		}
		more, err := differ.Diff(ctx, instance)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", instance.GetName(), err)
		}
		changes = append(changes, more...)
	}
	return changes, nil
}
