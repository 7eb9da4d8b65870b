package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/clusterset"
	"skerry.dev/skerry/internal/status"
)

const (
	// customKey is what k3s and AKS import from the ConfigMap coredns-custom. They overwrite their Corefile.
	customKey   = "skerry-clusterset.server"
	corefileKey = "Corefile"
	// madeAnnotation is on a ConfigMap that was not there before.
	madeAnnotation   = "submariner.skerry.dev/made"
	reloadAnnotation = "submariner.skerry.dev/corefile"
)

var (
	ownBlock = regexp.MustCompile(`(?s)# skerry: begin\r?\n.*?# skerry: end(\r?\n)?`)
	rootZone = regexp.MustCompile(`(?m)^\s*(?:dns://)?\.:(\d+)`)
	imported = regexp.MustCompile(`(?m)^\s*import\s+\S*custom/\*\.server`)
)

// serverBlock is empty if address is.
func serverBlock(corefile, address string) string {
	if address == "" {
		return ""
	}
	port := "53"
	if match := rootZone.FindStringSubmatch(corefile); match != nil {
		port = match[1]
	}
	return fmt.Sprintf("# skerry: begin\n%s:%s {\n    errors\n    forward . %s\n}\n# skerry: end\n", strings.TrimSuffix(clusterset.Zone, "."), port, address)
}

// Forward has CoreDNS ask the gateways for the set's names. It is false, with the cure, on a cluster that has no CoreDNS.
func (i *Installation) Forward(ctx context.Context, resource *operatorv1.Submariner) (status.Verdict, error) {
	service := &corev1.Service{ObjectMeta: i.named(resolverName)}
	if err := i.load(ctx, service); err != nil {
		return status.Verdict{}, err
	}
	found, err := i.editCoreDNS(ctx, resource, service.Spec.ClusterIP)
	if !found {
		return status.False("NoCoreDNS", "kube-system has no ConfigMap coredns, so have the cluster's DNS forward clusterset.local to %s", service.Spec.ClusterIP), err
	}
	return status.Verdict{OK: true}, err
}

// editCoreDNS takes our part out again if address is empty.
func (i *Installation) editCoreDNS(ctx context.Context, resource *operatorv1.Submariner, address string) (found bool, err error) {
	main := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "coredns"}}
	if err := i.load(ctx, main); err != nil {
		return false, err
	}
	named := ptr.Deref(resource.Spec.CoreDNSCustomConfig, operatorv1.CoreDNSCustomConfig{})
	custom := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(named.Namespace, main.Namespace), Name: cmp.Or(named.ConfigMapName, "coredns-custom")}}
	corefile := ownBlock.ReplaceAllString(main.Data[corefileKey], "")
	inMain, inCustom := serverBlock(corefile, address), ""
	if named.ConfigMapName != "" || imported.MatchString(corefile) {
		inMain, inCustom = "", inMain
	} else if corefile == "" {
		return false, nil
	}
	if err := i.load(ctx, custom); err != nil || main.Data[corefileKey] == inMain+corefile && custom.Data[customKey] == inCustom {
		return true, err
	}
	// CoreDNS refuses a zone that it gets twice, so the old place is emptied first.
	steps := []func() error{func() error { return i.setKey(ctx, main, corefileKey, inMain+corefile) }, func() error { return i.setKey(ctx, custom, customKey, inCustom) }}
	if inMain != "" {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return true, err
		}
	}
	return true, i.hurryCoreDNS(ctx, address)
}

func (i *Installation) setKey(ctx context.Context, config *corev1.ConfigMap, key, value string) error {
	if config.Data[key] == value {
		return nil
	}
	if config.Data = labels.Merge(config.Data, labels.Set{key: value}); value == "" {
		delete(config.Data, key)
	}
	switch {
	case config.UID == "":
		config.Annotations = labels.Set{madeAnnotation: "true"}
		return i.Create(ctx, config)
	case len(config.Data)+len(config.BinaryData) == 0 && config.Annotations[madeAnnotation] != "":
		return i.Delete(ctx, config, client.Preconditions{ResourceVersion: &config.ResourceVersion})
	}
	return i.Update(ctx, config)
}

// hurryCoreDNS changes an annotation on its pods, which makes the kubelet refresh their files now, and not in a minute or two.
func (i *Installation) hurryCoreDNS(ctx context.Context, address string) error {
	var pods corev1.PodList
	err := i.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "kube-dns"})
	for _, pod := range pods.Items {
		before := pod.DeepCopy()
		if metav1.SetMetaDataAnnotation(&pod.ObjectMeta, reloadAnnotation, i.Now.UTC().Format(time.RFC3339)); address == "" {
			delete(pod.Annotations, reloadAnnotation)
		}
		err = errors.Join(err, client.IgnoreNotFound(i.Patch(ctx, &pod, client.MergeFrom(before))))
	}
	return err
}
