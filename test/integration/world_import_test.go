package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestATenantExportsAndImportsAWorldFromTheHub(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	f.hub.AwaitFederated(federateWorld(f, "castle", onEdge1, ""), true, on{"edge-1": ""})
	server := Named[minecraftv1.MinecraftServer](f.ns + "/castle")
	tenant := f.hub.Tenant(f.ns)
	mc := func(args ...string) []string { return append([]string{"-n", f.ns, "mc"}, args...) }
	dir := t.TempDir()
	zip := filepath.Join(dir, "castle.zip")
	folder := filepath.Join(dir, "castle")

	f.build("castle", "gold_block")
	tenant.Skerry(mc("export", "castle", zip)...)
	f.build("castle", "diamond_block")
	tenant.Skerry(mc("export", "castle", folder)...)
	Must(t, Contains(tenant.Skerry(mc("rcon", "castle", "save-on")...), "already"))
	tenant.Refuses("--force", mc("export", "castle", zip)...)
	f.build("castle", "dirt")

	t.Log("a refused import does not even stop the server, also if the damage shows only during the upload")
	serving := f.edge1.Pin(Named[corev1.Pod](f.ns + "/castle"))
	content, err := os.ReadFile(zip)
	Must(t, err)
	// The last file's checksum is at this offset in its record of the zip's directory.
	content[bytes.LastIndex(content, []byte("PK\x01\x02"))+16]++
	damaged := filepath.Join(dir, "damaged.zip")
	Must(t, os.WriteFile(damaged, content, 0o600))
	tenant.Refuses("is damaged", mc("import", "castle", damaged, "--stop")...)
	tenant.Refuses("no level.dat", mc("import", "castle", Files{"notes.txt": "x"}.Write(t), "--stop")...)
	tenant.Refuses("give --stop", mc("import", "castle", zip)...)
	makeNamespace(f.hub, f.ns+"-b")
	stranger := f.hub.Tenant(f.ns + "-b")
	stranger.Refuses("forbidden", mc("import", "castle", zip, "--stop")...)
	stranger.Refuses("forbidden", mc("export", "castle", filepath.Join(dir, "taken.zip"))...)
	serving()
	Must(t, f.finds("castle", "dirt"))

	for source, block := range map[string]string{zip: "gold_block", folder: "diamond_block"} {
		tenant.Skerry(mc("import", "castle", source, "--stop")...)
		f.edge1.AwaitReady(server, true)
		Must(t, f.finds("castle", block))
	}
	f.hub.AwaitCommandEvent(f.ns, "import")
}
