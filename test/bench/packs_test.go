//go:build bench

package bench

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
	. "skerry.dev/skerry/test/internal/labtest"
)

const (
	repairs = 30
	// restTime spans the long wait, after which every instance has had another pass.
	restTime = 70 * time.Second
)

func instanceCount() int { return 500 * *scale }

// packChildren has NAME and VALUE where each engine puts its own expression.
var packChildren = []string{
	`{apiVersion: v1, kind: ServiceAccount, metadata: {name: "NAME"} }`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: "NAME"}, data: {key: "VALUE"} }`,
	`{apiVersion: v1, kind: Service, metadata: {name: "NAME"}, spec: {clusterIP: None, selector: {app: "NAME"}, ports: [{port: 80}]} }`,
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: "NAME"}, spec: {replicas: 0, selector: {matchLabels: {app: "NAME"} },
    template: {metadata: {labels: {app: "NAME"} }, spec: {containers: [{name: app, image: none}]} } } }`,
}

var benchKind = packsv1.Kind{Group: "test.example.com", Name: "App"}

// A contender serves benchKind on a cluster, and returns the ID of its process.
type contender func(*testing.B, *Lab, *Cluster) (pid string, stop func())

func skerryPacks(b *testing.B, lab *Lab, c *Cluster) (pid string, stop func()) {
	template := strings.NewReplacer("NAME", "{{ .Release.Name }}", "VALUE", "{{ .Values.value }}").Replace(strings.Join(packChildren, "\n---\n"))
	files := Chart(Files{"templates/all.yaml": template, "skerry-pack.yaml": "kind: {schema: {properties: {value: {type: string}}}}"})
	c.ServePack(benchKind.Name, files, "--grant", "default")
	for _, pid := range lab.Processes() {
		if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(command), "\x00agent\x00") {
			return pid, func() {}
		}
	}
	b.Fatal("the agent is not running")
	return "", nil
}

func kro(b *testing.B, _ *Lab, c *Cluster) (pid string, stop func()) {
	crds, err := filepath.Glob(filepath.Join(ModuleDir(b, KroModule), "helm", "crds", "*.yaml"))
	Must(b, err)
	for _, file := range crds {
		text, err := os.ReadFile(file)
		Must(b, err)
		c.ApplyYAML("%s", text)
	}
	var resources []string
	for i, child := range packChildren {
		resources = append(resources, fmt.Sprintf("{id: child%d, template: %s}", i, strings.NewReplacer("NAME", "${schema.metadata.name}", "VALUE", "${schema.spec.value}").Replace(child)))
	}
	Eventually(b, func() error {
		return c.TryApplyYAML(`{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: app},
  spec: {schema: {group: %s, apiVersion: v1alpha1, kind: %s, spec: {value: string}}, resources: [%s]}}`, benchKind.Group, benchKind.Name, strings.Join(resources, ", "))
	})
	cmd := Command("tools/kro/controller", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--pprof-bind-address=127.0.0.1:0",
		"--zap-log-level=info", "--zap-devel=false", "--zap-encoder=console", "--dynamic-controller-concurrent-reconciles=16", "--client-qps=1000", "--client-burst=2000",
		"--dynamic-controller-rate-limiter-rate-limit=1000", "--dynamic-controller-rate-limiter-burst-limit=2000")
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig}
	Must(b, cmd.Start())
	graph := Named[unstructured.Unstructured]("app")
	graph.SetGroupVersionKind(schema.GroupVersionKind{Group: "kro.run", Version: "v1alpha1", Kind: "ResourceGraphDefinition"})
	c.AwaitInstance(graph, true)
	return strconv.Itoa(cmd.Process.Pid), func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
}

// packWrites counts the writes to instances, children and events, failed ones too. Those of Kubernetes'
// own controllers, to ReplicaSets and to the Deployments' status and revision, are left out.
func packWrites(c *Cluster) (total int) {
	quietWrites(c)
	for request, count := range c.Writes() {
		_, resource, _ := strings.Cut(request, " ")
		if slices.Contains([]string{"apps", "apps/status", "serviceaccounts", "configmaps", "services", "secrets", "events"}, resource) || resource == "deployments" && request != "PUT deployments" {
			total += count
		}
	}
	return total
}

// peakMiB adds to a process's peak what its workers hold of their own. They share the program's pages with it.
func peakMiB(pid string) float64 {
	memory := func(pid string) procfs.ProcStatus {
		id, _ := strconv.Atoi(pid)
		process, _ := procfs.NewProc(id)
		status, _ := process.NewStatus() // A worker may have just ended.
		return status
	}
	total := memory(pid).VmHWM
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			status := memory(child)
			total += status.VmHWM - status.RssFile
		}
	}
	return float64(total) / (1 << 20)
}

// floorTime is how long the cluster takes when a plain client writes each instance and its children once, until Kubernetes has seen every Deployment.
func floorTime(b *testing.B, c *Cluster) (seconds float64) {
	c.ApplyYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: apps.test.example.com}, spec: {group: test.example.com, scope: Namespaced,
  names: {plural: apps, kind: App}, versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	const instance = `{apiVersion: test.example.com/v1alpha1, kind: App, metadata: {name: "NAME"} }`
	write := func(name string, objects ...string) error {
		return c.TryApplyYAML("%s", strings.ReplaceAll(strings.Join(objects, "\n---\n"), `name: "NAME"}`, "namespace: default, name: "+name+"}"))
	}
	Eventually(b, func() error { return write("first", instance) })
	changes, err := kubernetes.NewForConfigOrDie(c.Config).AppsV1().Deployments("default").Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
	Must(b, err)
	defer changes.Stop()
	start, writers := time.Now(), errgroup.Group{}
	for worker := range 16 {
		writers.Go(func() (err error) {
			for i := worker; i < instanceCount() && err == nil; i += 16 {
				err = write(fmt.Sprint("app-", i), strings.ReplaceAll(instance+"\n---\n"+strings.Join(packChildren, "\n---\n"), `app: "NAME"`, fmt.Sprint("app: app-", i)))
			}
			return err
		})
	}
	for seen := sets.New[string](); seen.Len() < instanceCount(); {
		if deployment := (<-changes.ResultChan()).Object.(*appsv1.Deployment); deployment.Status.ObservedGeneration > 0 {
			seen.Insert(deployment.Name)
		}
	}
	Must(b, writers.Wait())
	return time.Since(start).Seconds()
}

func createAll(b *testing.B, c *Cluster) (seconds float64) {
	resource := dynamic.NewForConfigOrDie(c.Config).Resource(benchKind.GroupVersionResource()).Namespace("default")
	changes, err := resource.Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
	Must(b, err)
	defer changes.Stop()
	start := time.Now()
	var creators errgroup.Group
	for worker := range 16 {
		creators.Go(func() error {
			for i := worker; i < instanceCount(); i += 16 {
				instance := Named[unstructured.Unstructured](fmt.Sprint("app-", i))
				instance.SetGroupVersionKind(benchKind.GroupVersionKind())
				instance.Object["spec"] = map[string]any{"value": "a"}
				if _, err := resource.Create(b.Context(), instance, metav1.CreateOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for ready := sets.New[string](); ready.Len() < instanceCount(); {
		instance, open := (<-changes.ResultChan()).Object.(*unstructured.Unstructured)
		if !open {
			b.Fatal("the watch ended")
		}
		if meta.IsStatusConditionTrue(Conditions(instance), "Ready") {
			ready.Insert(instance.GetName())
		}
	}
	Must(b, creators.Wait())
	return time.Since(start).Seconds()
}

func repairTime(b *testing.B, c *Cluster) (milliseconds float64) {
	resource := dynamic.NewForConfigOrDie(c.Config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace("default")
	list, err := resource.List(b.Context(), metav1.ListOptions{Limit: 1})
	Must(b, err)
	changes, err := resource.Watch(b.Context(), metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	Must(b, err)
	defer changes.Stop()
	var times []float64
	for i := range repairs {
		start := time.Now()
		Must(b, resource.Delete(b.Context(), fmt.Sprint("app-", i), metav1.DeleteOptions{}))
		for change := range changes.ResultChan() {
			if change.Type == watch.Added {
				break
			}
		}
		times = append(times, time.Since(start).Seconds()*1000)
		time.Sleep(200 * time.Millisecond)
	}
	return median(times)
}

// BenchmarkPacks has Skerry and kro each bring up 500 instances of four children, in turn and on fresh clusters.
func BenchmarkPacks(b *testing.B) {
	figures := map[string][]float64{}
	for round := range longRounds() {
		for i, serve := range []contender{skerryPacks, kro} {
			name := []string{"skerry", "kro"}[i]
			note := func(unit string, value float64) { figures[name+"-"+unit] = append(figures[name+"-"+unit], value) }
			lab := Start(b, "--edges", "", "--no-example")
			c := lab.Cluster(b, "hub")
			pid, stop := serve(b, lab, c)
			before := packWrites(c)
			note("s", createAll(b, c))
			peak, settled := peakMiB(pid), packWrites(c)
			note("writes", float64(settled-before-instanceCount())/float64(instanceCount()))
			if round == 0 {
				time.Sleep(restTime)
				note("writes-at-rest", float64(packWrites(c)-settled))
			}
			note("repair-ms", repairTime(b, c))
			note("MiB", max(peak, peakMiB(pid)))
			stop()
			Must(b, lab.Interrupt())
		}
		bare := Start(b, "--edges", "", "--bare")
		figures["floor-s"] = append(figures["floor-s"], floorTime(b, bare.Cluster(b, "hub")))
		Must(b, bare.Interrupt())
	}
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		b.Logf("%s: %.1f", unit, figures[unit])
		b.ReportMetric(median(figures[unit]), unit)
	}
	b.ReportMetric(median(figures["kro-s"])/median(figures["skerry-s"]), "times-sooner")
	b.ReportMetric(0, "ns/op")
}
