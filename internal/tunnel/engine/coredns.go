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
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/tunnel/clusterset"
	"skerry.dev/skerry/internal/tunnel/corefile"
)

const (
	// customKey is what k3s and AKS import from the ConfigMap coredns-custom. They overwrite their Corefile.
	customKey   = "skerry-clusterset.server"
	corefileKey = "Corefile"
)

var (
	ownBlock      = regexp.MustCompile(`(?s)# skerry: begin\r?\n.*?# skerry: end(\r?\n)?`)
	importsCustom = regexp.MustCompile(`(?m)^\s*import\s+\S*custom/\*\.server`)
	zone          = strings.TrimSuffix(clusterset.Zone, ".")
)

// Forward has CoreDNS ask the gateways for the set's names. It is false, with the cure, if Skerry cannot do so without harm.
func (i *Installation) Forward(ctx context.Context, resource *operatorv1.Submariner) (status.Condition, error) {
	address, err := i.resolverAddress(ctx)
	if err != nil {
		return status.Condition{}, err
	}
	if address == "" {
		return status.False(fleetv1.ReasonNoResolver, "waiting for the Service %s", resolverName), nil
	}
	dns, err := i.loadCoreDNS(ctx, resource)
	if err != nil {
		return status.Condition{}, err
	}
	plan, err := i.planForwarding(ctx, dns, address)
	if err != nil || plan.leaveAlone {
		return plan.outcome, err
	}
	return plan.outcome, i.writeBlock(ctx, dns, plan.block)
}

// resolverAddress is empty until the engine is installed.
func (i *Installation) resolverAddress(ctx context.Context) (string, error) {
	service := &corev1.Service{}
	if err := i.Get(ctx, i.key(resolverName), service); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading the Service %s: %w", resolverName, err)
	}
	return service.Spec.ClusterIP, nil
}

// forwardingPlan is what is to be done to CoreDNS.
type forwardingPlan struct {
	outcome    status.Condition
	leaveAlone bool
	// block is empty to take Skerry's out.
	block string
}

func (i *Installation) planForwarding(ctx context.Context, dns *coreDNS, address string) (forwardingPlan, error) {
	if dns.main.Data[corefileKey] == "" && !dns.customIsNamed {
		outcome := status.False(fleetv1.ReasonNoCoreDNS,
			"kube-system has no ConfigMap coredns, so have the cluster's DNS forward %s to %s", zone, address)
		return forwardingPlan{outcome: outcome, leaveAlone: true}, nil
	}
	if err := i.loadCoreDNSPod(ctx, dns); err != nil {
		return forwardingPlan{}, err
	}
	// The blocks that could be read count, even if an import could not.
	blocks, parseErr := i.parseCoreDNS(ctx, dns)
	if _, failed := errors.AsType[*readError](parseErr); failed {
		return forwardingPlan{}, parseErr
	}

	if other, found := corefile.Server(blocks, clusterset.Zone); found {
		// One that came after Skerry's block would stop CoreDNS at its next start.
		return forwardingPlan{outcome: otherServerCondition(blocks, other, address)}, nil
	}
	if parseErr != nil && !dns.hasOwnBlock() {
		outcome := status.False(fleetv1.ReasonUnreadableImport,
			"CoreDNS is left as it is, as Skerry cannot tell whether it serves %s already: %v; have it forward the zone to %s yourself",
			zone, parseErr, address)
		return forwardingPlan{outcome: outcome, leaveAlone: true}, nil
	}
	return forwardingPlan{
		outcome: status.True(fleetv1.ReasonForwarded, "CoreDNS forwards %s to %s", zone, address),
		block:   dns.serverBlock(corefile.RootListener(blocks), address),
	}, nil
}

// otherServerCondition is true if the user's own configuration leads to the gateways.
func otherServerCondition(blocks []corefile.Block, other corefile.Line, address string) status.Condition {
	for _, block := range blocks {
		for _, line := range block.Body {
			leadsHere := slices.Contains(line.Words, address) || slices.Contains(line.Words, address+":53")
			if leadsHere && line.Words[0] == "forward" {
				return status.True(fleetv1.ReasonForwarded, "CoreDNS forwards %s to %s, by %s", zone, address, other)
			}
		}
	}
	return status.False(fleetv1.ReasonZoneTaken,
		"CoreDNS is left as it is, as %s serves %s already: "+
			"to resolve the names of Skerry's clusters, remove that, or have it forward to %s",
		other, zone, address)
}

func (dns *coreDNS) serverBlock(root corefile.Listener, address string) string {
	bind := ""
	if len(root.Bind) > 0 {
		bind = "    bind " + strings.Join(root.Bind, " ") + "\n"
	}
	port := cmp.Or(root.Port, dns.flag("dns.port"), dns.flag("p"), "53")
	return fmt.Sprintf("# skerry: begin\n%s:%s {\n%s    errors\n    forward . %s\n}\n# skerry: end\n", zone, port, bind, address)
}

// stopForwarding takes Skerry's block out of CoreDNS.
func (i *Installation) stopForwarding(ctx context.Context, resource *operatorv1.Submariner) error {
	dns, err := i.loadCoreDNS(ctx, resource)
	if err != nil {
		return err
	}
	return i.writeBlock(ctx, dns, "")
}

func (i *Installation) loadCoreDNS(ctx context.Context, resource *operatorv1.Submariner) (*coreDNS, error) {
	named := ptr.Deref(resource.Spec.CoreDNSCustomConfig, operatorv1.CoreDNSCustomConfig{})
	dns := &coreDNS{
		main: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem,
			Name:      "coredns",
		}},
		custom: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(named.Namespace, metav1.NamespaceSystem),
			Name:      cmp.Or(named.ConfigMapName, "coredns-custom"),
		}},
		customIsNamed: named.ConfigMapName != "",
	}
	for _, config := range []*corev1.ConfigMap{dns.main, dns.custom} {
		key := client.ObjectKeyFromObject(config)
		if err := i.Get(ctx, key, config); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the ConfigMap %s: %w", key, err)
		}
	}
	return dns, nil
}

func (dns *coreDNS) hasOwnBlock() bool {
	return dns.custom.Data[customKey] != "" || ownBlock.MatchString(dns.main.Data[corefileKey])
}

// takesCustom is true if Skerry's block goes into the ConfigMap for additions, and not into the Corefile.
func (dns *coreDNS) takesCustom() bool {
	return dns.customIsNamed || importsCustom.MatchString(dns.main.Data[corefileKey])
}

// writeBlock makes block the only one of Skerry's. If it is empty, there is none afterwards.
func (i *Installation) writeBlock(ctx context.Context, dns *coreDNS, block string) error {
	theirs := ownBlock.ReplaceAllString(dns.main.Data[corefileKey], "")
	inCustom := dns.takesCustom()
	mainText := theirs
	customText := block
	if !inCustom {
		mainText = prepend(block, theirs)
		customText = ""
	}
	if dns.main.Data[corefileKey] == mainText && dns.custom.Data[customKey] == customText {
		return nil
	}
	// CoreDNS refuses a zone that it gets twice, so the old place is emptied first.
	steps := []func() error{
		func() error { return i.setKey(ctx, dns.main, corefileKey, mainText) },
		func() error { return i.setKey(ctx, dns.custom, customKey, customText) },
	}
	if !inCustom {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	log.FromContext(ctx).Info("Changed the configuration of CoreDNS", "forwarding", block != "", "inCustomConfigMap", inCustom)
	return i.refreshCoreDNSPods(ctx, block != "")
}

// prepend leaves a byte order mark at the start. Anywhere else, CoreDNS would take it for part of a zone's name.
func prepend(block, text string) string {
	if rest, hasMark := strings.CutPrefix(text, corefile.ByteOrderMark); hasMark {
		return corefile.ByteOrderMark + block + rest
	}
	return block + text
}

// setKey removes the key if value is empty. It makes the ConfigMap if need be, and deletes one that it made once that is empty.
func (i *Installation) setKey(ctx context.Context, config *corev1.ConfigMap, key, value string) error {
	if config.Data[key] == value {
		return nil
	}
	if value == "" {
		delete(config.Data, key)
	} else {
		config.Data = labels.Merge(config.Data, labels.Set{key: value})
	}

	isEmpty := len(config.Data) == 0 && len(config.BinaryData) == 0
	var err error
	switch {
	case config.UID == "":
		config.Annotations = map[string]string{fleetv1.CoreDNSMadeAnnotation: "true"}
		err = i.Create(ctx, config)
	case isEmpty && config.Annotations[fleetv1.CoreDNSMadeAnnotation] != "":
		err = i.Delete(ctx, config, client.Preconditions{ResourceVersion: &config.ResourceVersion})
	default:
		err = i.Update(ctx, config)
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap %s: %w", client.ObjectKeyFromObject(config), err)
	}
	return nil
}

// refreshCoreDNSPods changes an annotation on them, which makes the kubelet refresh their files now, and not in a minute or two.
// One failure does not stop the rest.
func (i *Installation) refreshCoreDNSPods(ctx context.Context, forwarding bool) error {
	var pods corev1.PodList
	if err := i.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), coreDNSPods); err != nil {
		return fmt.Errorf("listing the pods of CoreDNS: %w", err)
	}
	var errs []error
	for _, pod := range pods.Items {
		err := patch.Merge(ctx, i.Client, &pod, func() {
			if forwarding {
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, fleetv1.CoreDNSReloadAnnotation, i.Now.UTC().Format(time.RFC3339))
			} else {
				delete(pod.Annotations, fleetv1.CoreDNSReloadAnnotation)
			}
		})
		if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("annotating the pod %s: %w", pod.Name, err))
		}
	}
	return errors.Join(errs...)
}
