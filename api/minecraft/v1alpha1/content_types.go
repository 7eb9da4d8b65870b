package v1alpha1

// Content is what a short-form server has besides its program. An edit restarts the server, after a drain.
//
// Each rule below holds for an object that has none of these fields, as those of earlier releases do.
//
// +kubebuilder:validation:XValidation:rule="has(self.version) || !(has(self.plugins) || has(self.mods) || has(self.datapacks) || has(self.modpack) || has(self.world) || has(self.files))",message="plugins, mods, datapacks, modpack, world and files belong to the short form, which needs version"
// +kubebuilder:validation:XValidation:rule="!has(self.plugins) || has(self.type) && !(self.type.upperAscii() in ['VANILLA', 'FABRIC', 'QUILT', 'FORGE', 'NEOFORGE', 'SPONGEVANILLA', 'MODRINTH', 'AUTO_CURSEFORGE', 'CURSEFORGE', 'FTBA', 'GTNH'])",message="this type loads no plugins: set type: PAPER, or use mods on a mod loader"
// +kubebuilder:validation:XValidation:rule="!has(self.mods) || has(self.modpack) || has(self.type) && !(self.type.upperAscii() in ['VANILLA', 'PAPER', 'FOLIA', 'PURPUR', 'PUFFERFISH', 'LEAF', 'SPIGOT', 'BUKKIT', 'VELOCITY', 'BUNGEECORD', 'WATERFALL'])",message="this type loads no mods: set type to FABRIC, QUILT, FORGE or NEOFORGE, or use plugins on PAPER or a proxy"
// +kubebuilder:validation:XValidation:rule="!has(self.modpack) || !has(self.type)",message="a modpack brings its own mod loader: leave type out"
// +kubebuilder:validation:XValidation:rule="!(has(self.world) || has(self.datapacks) || has(self.modpack)) || !(has(self.type) && self.type.upperAscii() in ['VELOCITY', 'BUNGEECORD', 'WATERFALL'] || has(self.serverType) && self.serverType == 'PROXY')",message="a proxy has no world: give world, datapacks and modpack to the servers behind it"
// +kubebuilder:validation:XValidation:rule="!has(self.datapacks) || !has(self.version) || !self.version.matches('^1[.]([0-9]|1[0-2])([.]|$)')",message="datapacks need version 1.13 or later: raise version, or leave them out"
// +kubebuilder:validation:XValidation:rule="!has(self.world) || !has(self.files) || has(self.properties) && 'level-name' in self.properties || self.files.all(file, !file.path.startsWith('world/'))",message="a file in the world's folder would keep world from being unpacked: put it into the archive"
type Content struct {
	// Plugins are kept as plugins/NAME.jar. One that is dropped from the list is deleted, and its data stays.
	// +kubebuilder:validation:MaxItems=128
	// +listType=map
	// +listMapKey=name
	// +optional
	Plugins []Download `json:"plugins,omitempty"`
	// Mods are kept as mods/NAME.jar. One that is dropped from the list is deleted.
	// +kubebuilder:validation:MaxItems=256
	// +listType=map
	// +listMapKey=name
	// +optional
	Mods []Download `json:"mods,omitempty"`
	// Datapacks are kept as datapacks/NAME.zip in the world. One that is dropped from the list is deleted.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Datapacks []Download `json:"datapacks,omitempty"`
	// Modpack is installed by the image, with its mod loader.
	// +optional
	Modpack *Modpack `json:"modpack,omitempty"`
	// FormerModpack names a pack that a lasting world has been played with, and lets it start without that.
	// The pack's files are deleted, and the world loses the blocks and items of its mods.
	// +optional
	FormerModpack ProjectName `json:"formerModpack,omitempty"`
	// World is unpacked while the server has no world. It never replaces one.
	// +optional
	World *WorldDownload `json:"world,omitempty"`
	// Files are written before each pod starts, with Skerry's settings on top. One that is dropped from the list is deleted.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.map(file, size(file.text)).sum() <= 65536",message="files can hold 65536 characters in all: mount larger ones under /config"
	// +listType=map
	// +listMapKey=path
	// +optional
	Files []ConfigFile `json:"files,omitempty"`
}

// DownloadURL is an http or https address. No status or log shows more of it than its host.
//
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:Pattern=`^https?://[^\s/]\S*$`
type DownloadURL string

// SHA256 is a file's checksum, as sha256sum prints it.
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
type SHA256 string

// ProjectName is the last part of the address of a project's page, such as "luckperms".
//
// +kubebuilder:validation:MaxLength=96
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-+._A-Za-z0-9]*$`
type ProjectName string

// ProjectVersion names one release.
//
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-+._A-Za-z0-9]*$`
// +kubebuilder:validation:XValidation:rule="!(self.lowerAscii() in ['latest', 'release', 'beta', 'alpha'])",message="a restart must change nothing: give the number or the ID of one version"
type ProjectVersion string

// Download is one pinned file: a url with its sha256, or a Modrinth project with its version.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.modrinth)",message="give either url or modrinth"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || has(self.sha256) && !has(self.version)",message="pin a url with sha256, as sha256sum prints it, and not with version"
// +kubebuilder:validation:XValidation:rule="!has(self.modrinth) || has(self.version) && !has(self.sha256)",message="pin a Modrinth project with version, and not with sha256"
type Download struct {
	// Name is the file's, without its ending.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-+._A-Za-z0-9]*$`
	Name string `json:"name"`
	// +optional
	URL DownloadURL `json:"url,omitempty"`
	// +optional
	SHA256 SHA256 `json:"sha256,omitempty"`
	// Modrinth is a project on modrinth.com. What it depends on needs entries of its own.
	// +optional
	Modrinth ProjectName `json:"modrinth,omitempty"`
	// Version is the number or the ID of one of that project's versions.
	// +optional
	Version ProjectVersion `json:"version,omitempty"`
}

// Modpack is one release of a modpack.
//
// +kubebuilder:validation:XValidation:rule="has(self.modrinth) != has(self.curseForge)",message="give either modrinth or curseForge"
// +kubebuilder:validation:XValidation:rule="has(self.version)",message="pin the modpack with version, or a restart could upgrade the world"
// +kubebuilder:validation:XValidation:rule="!has(self.curseForge) || !has(self.version) || self.version.matches('^[0-9]+$')",message="the version of a CurseForge pack is its file's ID: the number at the end of the file's address"
type Modpack struct {
	// Modrinth is a pack on modrinth.com.
	// +optional
	Modrinth ProjectName `json:"modrinth,omitempty"`
	// CurseForge is a pack on curseforge.com.
	// +optional
	CurseForge ProjectName `json:"curseForge,omitempty"`
	// Version is a version's number or ID on Modrinth, or a file's ID on CurseForge, in quotes.
	// +optional
	Version ProjectVersion `json:"version,omitempty"`
}

// WorldDownload is a zip or tar archive that holds a level.dat.
//
// +kubebuilder:validation:XValidation:rule="has(self.sha256)",message="pin the world with sha256, as sha256sum prints it"
type WorldDownload struct {
	URL DownloadURL `json:"url"`
	// +optional
	SHA256 SHA256 `json:"sha256,omitempty"`
}

// ConfigFile is a text file in the game's working folder.
type ConfigFile struct {
	// Path is from that folder, such as "plugins/LuckPerms/config.yml". No part of it begins with a dot.
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^\w[-+.\w]*(/\w[-+.\w]*)*$`
	// +kubebuilder:validation:XValidation:rule="self != 'server.properties'",message="set the keys of server.properties in properties"
	// +kubebuilder:validation:XValidation:rule="!(self in ['eula.txt', 'forwarding.secret', 'whitelist.json', 'ops.json'])",message="this file has a field of its own: use eula, configurationMode, whitelist or ops"
	Path string `json:"path"`
	// Text is the file's content. ${CFG_NAME} in it stands for that variable of the game's container.
	// +kubebuilder:validation:MaxLength=65536
	Text string `json:"text"`
}
