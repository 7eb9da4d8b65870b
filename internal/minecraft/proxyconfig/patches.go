package proxyconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// PatchVariable names the patches that the itzg images apply last at each start.
	PatchVariable = "PATCH_DEFINITIONS"
	// PatchSetFile is in Setup.PatchDir.
	PatchSetFile = "patches.json"
	// FallbackDir is in Setup.PatchDir. It has the files that the image copies where it has downloaded none.
	FallbackDir = "fallback"
)

// patch is one definition in the images' format.
type patch struct {
	File   string      `json:"file"`
	Format string      `json:"file-format,omitempty"`
	Ops    []operation `json:"ops"`
}

// operation has one key: $set, opPut or opAdd.
type operation map[string]arguments

const (
	// opPut sets a key of the table at a path.
	opPut = "$put"
	// opAdd appends to the list at a path.
	opAdd = "$add"
)

type arguments struct {
	Path      string          `json:"path"`
	Key       string          `json:"key,omitempty"`
	Value     json.RawMessage `json:"value"`
	ValueType string          `json:"value-type,omitempty"`
}

type patchSet struct {
	Patches []patch `json:"patches"`
}

// readPatches reads the user's patches: a file with one or with a set, or a folder of such files.
func (s Setup) readPatches() ([]patch, error) {
	path := cmp.Or(s.Patches, os.Getenv(PatchVariable))
	if path == "" {
		return nil, nil
	}
	patches, err := readPatchFiles(s.seedOf(path))
	// Patches that the image reads by itself may arrive only during its start.
	if err != nil && s.PatchDir != "" {
		return nil, fmt.Errorf("%s: %w", PatchVariable, err)
	}
	return patches, nil
}

// seedOf returns the file in Seed that the image will copy to path, or else path.
func (s Setup) seedOf(path string) string {
	name, inDir := relativeTo(s.Dir, path)
	source, copied := s.seedName(name)
	if s.Seed == "" || !inDir || !copied {
		return path
	}
	seeded := filepath.Join(s.Seed, source)
	if !fileExists(seeded) {
		return path
	}
	return seeded
}

// readPatchFiles reads one file, or those in a folder.
func readPatchFiles(path string) ([]patch, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readPatchFile(path)
	}
	names, err := filepath.Glob(filepath.Join(path, "*.json"))
	if err != nil {
		return nil, err
	}
	var patches []patch
	for _, name := range names {
		inFile, err := readPatchFile(name)
		if err != nil {
			return nil, err
		}
		patches = append(patches, inFile...)
	}
	return patches, nil
}

func readPatchFile(path string) ([]patch, error) {
	content, _, err := readText(path)
	if err != nil {
		return nil, err
	}
	var either struct {
		patch
		patchSet
	}
	if err := json.Unmarshal(content, &either); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if either.File == "" {
		return either.Patches, nil
	}
	return append(either.Patches, either.patch), nil
}

// operationsOn returns what the patches do to one file of Dir.
func (s Setup) operationsOn(name string, patches []patch) []operation {
	var operations []operation
	for _, one := range patches {
		target, _, err := FillIn(one.File)
		if err != nil {
			continue
		}
		target = filepath.Clean(target)
		if target == name || target == filepath.Join(s.Dir, name) {
			operations = append(operations, one.Ops...)
		}
	}
	return operations
}

// pathStep matches .key, ['key'], ["key"] or [0].
var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]*()@? ]+)|\.?\['([^']+)'\]|\.?\["([^"]+)"\]|\[(0)\])`)

// plainPath reads a JSON path that names one place, with no wildcard or filter.
func plainPath(jsonPath string) (path keyPath, isPlain bool) {
	rest, hasRoot := strings.CutPrefix(jsonPath, "$")
	if !hasRoot {
		rest = "." + rest
	}
	for rest != "" {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil {
			return nil, false
		}
		path = append(path, cmp.Or(step[1:]...))
		rest = rest[len(step[0]):]
	}
	return path, true
}

// value returns nil for an operation that the image skips, as a variable is missing.
func (a arguments) value() any {
	value := decodeValue(a.Value)
	text, isText := value.(string)
	if !isText {
		return value
	}
	filled, complete, err := FillIn(text)
	if err != nil || !complete {
		return nil
	}
	return filled
}

// addPatchedPaths makes the places that the user's patches need.
// The image stops at one that is missing, and Skerry's own files have few.
func addPatchedPaths(doc document, operations []operation) {
	for _, op := range operations {
		for kind, args := range op {
			path, isPlain := plainPath(args.Path)
			if !isPlain || len(path) == 0 {
				continue
			}
			value := args.value()
			if value == nil || doc.get(path) != nil {
				continue
			}
			switch kind {
			case opPut:
				value = map[string]any{}
			case opAdd:
				value = []any{}
			}
			_ = doc.set(path, value) // The image reports a patch that does not fit the file.
		}
	}
}

// surroundPatches picks the settings that the image has to make around the user's patches. It leaves doc as those would.
func (s Setup) surroundPatches(f *file, doc document, settings []setting) {
	if len(f.operations) == 0 {
		return
	}
	for _, one := range settings {
		// Velocity rewrites its older form of this setting, so a patch of it would not fit at the next start.
		if one.path == "ping-passthrough" {
			continue
		}
		inForce := sameValue(doc.get(parsePath(one.path)), one.value)
		switch {
		case one.precedence == required:
			f.afterPatches = append(f.afterPatches, one)
		case one.precedence == preferred && inForce:
			f.beforePatches = append(f.beforePatches, one)
		}
	}
	simulatePatches(doc, f.operations)
	f.afterPatches = append(f.afterPatches, s.ownCountSettings(f.name, doc)...)
}

// simulatePatches applies the operations that set one value at a plain path.
func simulatePatches(doc document, operations []operation) {
	for _, op := range operations {
		for kind, args := range op {
			path, isPlain := plainPath(args.Path)
			if !isPlain || kind == opAdd {
				continue
			}
			if kind == opPut {
				path = append(path, args.Key)
			}
			if value := args.value(); value != nil && len(path) > 0 {
				_ = doc.set(path, value) // As in addPatchedPaths.
			}
		}
	}
}

// encodePatchSet returns the user's patches with Skerry's around them.
func (s Setup) encodePatchSet(result rendering) ([]byte, error) {
	patches := []patch{} // Even none are a list in the file.
	for _, f := range result.files {
		patches = append(patches, s.patchesFor(f.name, f.beforePatches)...)
	}
	patches = append(patches, result.patches...)
	for _, f := range result.files {
		patches = append(patches, s.patchesFor(f.name, f.afterPatches)...)
	}
	return json.Marshal(patchSet{Patches: patches})
}

func (s Setup) patchesFor(name string, settings []setting) []patch {
	if len(settings) == 0 {
		return nil
	}
	own := patch{File: filepath.Join(s.Dir, name)}
	for _, one := range settings {
		parent, key := parsePath(one.path).split()
		value := one.value
		if name == propertiesFile {
			value = fmt.Sprint(value)
		}
		put := arguments{Path: jsonPathOf(parent), Key: key, Value: encodeValue(value)}
		own.Ops = append(own.Ops, operation{opPut: put})
	}
	return []patch{own}
}

func jsonPathOf(path keyPath) string {
	rooted := slices.Concat(keyPath{"$"}, path)
	return strings.ReplaceAll(rooted.String(), ".0", "[0]")
}
