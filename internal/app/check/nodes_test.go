package check

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/tunnel/contract"
)

func TestOnlyARunningGatewayThatInspectsSpeaksForItsNode(t *testing.T) {
	nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "windows", Labels: map[string]string{corev1.LabelOSStable: "windows"}}}}
	for _, name := range strings.Fields("active worker stopped old old-worker new-node") {
		nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	reports := []subv1.Gateway{{ObjectMeta: metav1.ObjectMeta{Name: "old"}}}
	for _, name := range []string{"active", "stopped"} {
		report := subv1.Gateway{ObjectMeta: metav1.ObjectMeta{Name: name}}
		contract.SetObstacles(&report, nil)
		reports = append(reports, report)
	}
	images := map[string]string{"active": "v2", "worker": "v2", "old": "v1", "old-worker": "v1"}
	if got := strings.Join(silentNodes(nodes, reports, images), " "); got != "stopped old old-worker new-node" {
		t.Errorf("got %s", got)
	}
}
