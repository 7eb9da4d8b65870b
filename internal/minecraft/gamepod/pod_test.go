package gamepod

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/world"
)

// serverWith returns the server "s", with a spec written in YAML.
func serverWith(t *testing.T, spec string) *minecraftv1.MinecraftServer {
	t.Helper()
	server := &minecraftv1.MinecraftServer{}
	server.Name = "s"
	if err := yaml.UnmarshalStrict([]byte(spec), &server.Spec); err != nil {
		t.Fatal(err)
	}
	return server
}

func build(t *testing.T, spec string) (Plan, error) {
	t.Helper()
	return For(serverWith(t, spec), "skerry")
}

// mustBuild also returns the game's container.
func mustBuild(t *testing.T, spec string) (Plan, *corev1.Container) {
	t.Helper()
	plan, err := build(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return plan, &plan.Pod.Spec.Containers[0]
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func variables(container *corev1.Container) map[string]string {
	all := map[string]string{}
	for _, variable := range container.Env {
		all[variable.Name] = variable.Value
		if variable.ValueFrom != nil {
			all[variable.Name] = "from " + variable.ValueFrom.SecretKeyRef.Name
		}
	}
	return all
}

func TestTheShortForm(t *testing.T) {
	plan, game := mustBuild(t, `{
		version: "1.21.4", type: paper, memory: 4Gi, eula: true, maxPlayers: 7,
		properties: {pvp: "false", motd: "$(RCON_PASSWORD)"}}`)
	same(t, variables(game), map[string]string{
		"EULA":                     "TRUE",
		"TYPE":                     "PAPER",
		"VERSION":                  "1.21.4",
		"MEMORY":                   "4096M",
		"MAX_PLAYERS":              "7",
		"STOP_DURATION":            "120",
		"JVM_XX_OPTS":              "-XX:+UseG1GC",
		"BASH_ENV":                 "/run/skerry/start/installed.sh",
		"RCON_PASSWORD":            "from s-rcon",
		"CUSTOM_SERVER_PROPERTIES": "motd=$$(RCON_PASSWORD)\npvp=false",
	})
	same(t, game.Resources.Limits.Memory().String(), "5Gi")
	same(t, game.StartupProbe.PeriodSeconds*game.StartupProbe.FailureThreshold, 20*60)
	same(t, game.VolumeMounts, []corev1.VolumeMount{
		{Name: "data", MountPath: "/data"},
		{Name: startVolume, MountPath: startDir, ReadOnly: true},
	})
	same(t, plan.Claim, "data-s")
	same(t, *plan.Pod.Spec.TerminationGracePeriodSeconds, 150)
	same(t, *plan.Pod.Spec.SecurityContext.FSGroup, 1000)
	same(t, plan.Pod.Spec.InitContainers[0].Args[3], `{"software":"PAPER","version":"1.21.4","dir":"/data","port":25565,`+
		`"maxPlayers":7,"properties":["max-players","motd","pvp"],"lasting":true,`+
		`"program":{"software":"PAPER","version":"1.21.4","script":"/run/skerry/start/installed.sh"}}`)
}

func TestAFleetsServerHasNoClaimAndSharesItsPassword(t *testing.T) {
	server := serverWith(t, `{version: "1.21.4"}`)
	server.Labels = map[string]string{minecraftv1.ServerSetLabel: "set"}
	plan, err := For(server, "skerry")
	if err != nil {
		t.Fatal(err)
	}
	same(t, plan.Claim, "")
	same(t, plan.RCONSecret, "set-rcon")
	same(t, plan.Pod.Spec.Containers[0].Resources.Limits.Memory().String(), "1536Mi")
}

func TestTheJavaOfEachVersion(t *testing.T) {
	for version, java := range map[string]string{
		"1.7.10":          "8",
		"1.16.5":          "8",
		"1.17":            "17",
		"1.20.4":          "17",
		"1.20.5":          "21",
		"1.21.11":         "21",
		"26.1":            "25",
		"26.2-snapshot-1": "25",
	} {
		_, game := mustBuild(t, `{version: "`+version+`"}`)
		same(t, game.Image, "itzg/minecraft-server:java"+java)
	}
}

func TestTheTemplateWinsButGraceCoversTheStop(t *testing.T) {
	plan, game := mustBuild(t, `{version: "1.21", template: {spec: {
		terminationGracePeriodSeconds: 10,
		volumes: [{name: own, emptyDir: {}}],
		containers: [{
			name: a, image: mine, volumeMounts: [{name: own, mountPath: /data/}], resources: {limits: {memory: 3Gi}},
			env: [
				{name: STOP_SERVER_ANNOUNCE_DELAY, value: "60"},
				{name: STOP_DURATION, value: "300"},
				{name: RCON_PASSWORD, value: own}]}]}}}`)
	same(t, game.Image, "mine")
	same(t, game.Resources.Limits.Memory().String(), "3Gi")
	same(t, plan.Claim, "")
	same(t, plan.RCONSecret, "")
	same(t, *plan.Pod.Spec.TerminationGracePeriodSeconds, 390)
}

func TestBadShortFormsNameTheirFault(t *testing.T) {
	const tightLimit = `template: {spec: {containers: [{name: a, resources: {limits: {memory: 1Gi}}}]}}`
	for spec, cause := range map[string]string{
		`{version: latest}`:                                 "upgrade the world",
		`{version: "1.21", proxyProtocol: true}`:            "no PROXY header",
		`{version: "1.21", memory: 2048m}`:                  "2048Mi",
		`{version: "1.21", container: x}`:                   `"minecraft"`,
		`{version: "1.21", properties: {"a=b": c}}`:         "no name",
		`{version: "1.21", properties: {rcon.password: c}}`: "from a Secret",
		`{version: "1.21", ` + tightLimit + `}`:             "no room",
	} {
		if _, err := build(t, spec); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v", spec, err)
		}
	}
}

func TestForwardingSharesTheGamesFolderAndOneSecret(t *testing.T) {
	secret := map[string]string{"VELOCITY_FORWARDING_SECRET": "from minecraft-forwarding"}

	proxy, velocity := mustBuild(t, `{version: 3.4.0-SNAPSHOT, type: VELOCITY, template: {spec: {
		containers: [{name: a, volumeMounts: [{name: c, mountPath: /config}, {name: p, mountPath: /plugins}]}]}}}`)
	configurer := &proxy.Pod.Spec.InitContainers[0]
	same(t, velocity.Image, "itzg/mc-proxy")
	same(t, velocity.ImagePullPolicy, corev1.PullIfNotPresent)
	same(t, proxy.Claim, "")
	same(t, proxy.RCONSecret, "")
	same(t, variables(configurer), secret)
	same(t, configurer.Args[3], `{"mode":"VELOCITY","software":"VELOCITY","dir":"/server","port":25565,`+
		`"seed":"/config","seedDest":"/server","staged":"/run/skerry/config"}`)
	same(t, configurer.VolumeMounts, []corev1.VolumeMount{
		{Name: "c", MountPath: "/config"},
		{Name: "p", MountPath: "/plugins"},
		{Name: "data", MountPath: "/server"},
		{Name: stagedVolume, MountPath: stagedDir},
	})

	backend, paper := mustBuild(t, `{configurationMode: PAPER_VELOCITY, configDir: /srv, template: {spec: {
		initContainers: [{name: mine}], containers: [{name: a}]}}}`)
	configurer = &backend.Pod.Spec.InitContainers[1]
	same(t, variables(configurer), secret)
	same(t, configurer.VolumeMounts, paper.VolumeMounts)
	same(t, len(paper.VolumeMounts), 1)
	same(t, variables(paper)["ONLINE_MODE"], "false")
}

func TestAPasswordFileLeadsToItsSecret(t *testing.T) {
	plan, _ := mustBuild(t, `{template: {spec: {
		volumes: [{name: v, secret: {secretName: mine, items: [{key: k, path: pw}]}}],
		containers: [{
			name: a, volumeMounts: [{name: v, mountPath: /run/s}],
			env: [{name: RCON_PASSWORD_FILE, value: /run/s/pw}, {name: RCON_PORT, value: "7"}]}]}}}`)
	console, err := ConsoleOf(plan.Pod)
	if err != nil {
		t.Fatal(err)
	}
	same(t, console.Port, 7)
	same(t, console.Password, fromSecret(PasswordVariable, "mine", "k"))
}

func TestAPasswordFileUnderConfigStillLeadsToItsSecret(t *testing.T) {
	plan, _ := mustBuild(t, `{`+paperBackend+`, template: {spec: {
		volumes: [{name: v, secret: {secretName: mine}}],
		containers: [{
			name: a, volumeMounts: [{name: v, mountPath: /config/rcon}],
			env: [{name: RCON_PASSWORD_FILE, value: /config/rcon/pw}]}]}}}`)
	console, err := ConsoleOf(plan.Pod)
	if err != nil {
		t.Fatal(err)
	}
	same(t, console.Password, fromSecret(PasswordVariable, "mine", "pw"))
}

func TestABackupThatWouldMissTheWorldIsRefused(t *testing.T) {
	for mount, cause := range map[string]string{
		`mountPath: /data/world`:              "second volume claim",
		`mountPath: /data, subPathExpr: $(A)`: "subPathExpr",
	} {
		plan, _ := mustBuild(t, `{version: "1.21", template: {spec: {
			volumes: [{name: w, persistentVolumeClaim: {claimName: w}}],
			containers: [{name: a, volumeMounts: [{name: w, `+mount+`}]}]}}}`)
		_, err := BackupPod(plan.Pod, "", minecraftv1.BackupStorage{S3: &minecraftv1.S3Storage{}}, world.Backup{})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v", mount, err)
		}
	}
}
