package gamepod

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"skerry.dev/skerry/internal/minecraft/worldsync"
)

const movedSpec = `
version: "1.21.4"
type: PAPER
eula: true
configurationMode: PAPER_VELOCITY
template:
  spec:
    containers:
      - name: minecraft
        resources: {requests: {cpu: "2", memory: 3Gi}, limits: {memory: 4Gi}}
        env:
          - {name: GOMEMLIMIT, valueFrom: {secretKeyRef: {name: own, key: limit}}}
        envFrom:
          - configMapRef: {name: settings}
        volumeMounts:
          - {name: maps, mountPath: /srv/maps/, subPath: s}
          - {name: maps, mountPath: /srv/a-part, subPath: s/tiles}
          - {name: maps, mountPath: /srv/statistics, subPath: statistics}
          - {name: plugins, mountPath: /plugins, readOnly: true}
    volumes:
      - {name: maps, persistentVolumeClaim: {claimName: maps}}
      - {name: plugins, persistentVolumeClaim: {claimName: plugins}}
      - name: mixed
        projected: {sources: [{serviceAccountToken: {path: token}}, {secret: {name: certificate}}]}
`

func movePodOf(t *testing.T, spec string, sends bool) (*corev1.Pod, worldsync.Job) {
	t.Helper()
	plan, _ := mustBuild(t, spec)
	pod, err := MovePod(plan.Pod, "skerry", worldsync.Job{Sends: sends, ID: "1"}, map[string]int64{"data-s": 5, "maps": 7})
	if err != nil {
		t.Fatal(err)
	}
	var job worldsync.Job
	if err := json.Unmarshal([]byte(pod.Spec.Containers[0].Args[3]), &job); err != nil {
		t.Fatal(err)
	}
	return pod, job
}

func TestASenderReadsEachFileThatTheGameCanWriteOnce(t *testing.T) {
	plan, _ := mustBuild(t, movedSpec)
	same(t, WorldClaims(plan.Pod), []string{"data-s", "maps"})

	pod, job := movePodOf(t, movedSpec, true)
	same(t, job.Volumes, []worldsync.Volume{
		{Name: "/data", Dir: "/skerry-volumes/0", Capacity: 5},
		{Name: "/srv/maps", Dir: "/skerry-volumes/1", Capacity: 7},
		{Name: "/srv/statistics", Dir: "/skerry-volumes/2", Capacity: 7},
	})
	same(t, pod.Spec.Volumes, []corev1.Volume{claimVolume("world-0", "data-s"), claimVolume("world-1", "maps")})
	same(t, pod.Spec.Containers[0].VolumeMounts, []corev1.VolumeMount{
		{Name: "world-0", MountPath: "/skerry-volumes/0", ReadOnly: true},
		{Name: "world-1", MountPath: "/skerry-volumes/1", SubPath: "s", ReadOnly: true},
		{Name: "world-1", MountPath: "/skerry-volumes/2", SubPath: "statistics", ReadOnly: true},
	})
	same(t, pod.Spec.Containers[0].Resources.Requests.Memory().String(), "64Mi")
	server, isHelper := ServerOfHelper(pod)
	same(t, server, "s")
	same(t, isHelper, true)
}

func TestAReceiverNeedsWhatItsGameWill(t *testing.T) {
	pod, _ := movePodOf(t, movedSpec, false)
	worker := pod.Spec.Containers[0]
	same(t, worker.VolumeMounts[0].ReadOnly, false)
	same(t, worker.Resources.Requests, corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("3Gi")})
	same(t, worker.Resources.Limits, corev1.ResourceList{"memory": resource.MustParse("4Gi")})

	encoded, err := json.Marshal(pod.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		`"own"`: true, `"settings"`: true, `"certificate"`: true, `"s-move"`: true,
		"s-rcon": false, ForwardingSecret: false, "serviceAccountToken": false, "GOMEMLIMIT": false,
	} {
		if strings.Contains(string(encoded), text) != want {
			t.Errorf("whether the pod names %s is not %v: %s", text, want, encoded)
		}
	}
	same(t, len(worker.VolumeMounts), 4)
}

func TestAGameWithNoUsableClaimHasNoMovePod(t *testing.T) {
	for spec, cause := range map[string]string{
		`template: {spec: {containers: [{name: game, image: own}]}}`:       "writes to no volume claim",
		strings.Replace(movedSpec, "subPath: s}", "subPathExpr: $(A)}", 1): "subPathExpr",
	} {
		plan, _ := mustBuild(t, spec)
		_, err := MovePod(plan.Pod, "skerry", worldsync.Job{}, nil)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
