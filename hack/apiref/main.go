// Command apiref prints a reference page for the CRD files that it is given.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	fmt.Print("# API reference\n\n`make generate` writes this page from the CRDs. `kubectl explain` has the same. A field in **bold** is required.\n" +
		"Every status also has `conditions`, with `Ready`, and `observedGeneration`.\n")
	for _, path := range os.Args[1:] {
		var crd apiextensionsv1.CustomResourceDefinition
		content, err := os.ReadFile(path)
		if err := errors.Join(err, yaml.Unmarshal(content, &crd)); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
		version := crd.Spec.Versions[0]
		root := version.Schema.OpenAPIV3Schema
		fmt.Printf("\n## %s (%s/%s)\n\n%s Its scope is %s.\n\n| Field | Type | Meaning |\n|---|---|---|\n", crd.Spec.Names.Kind, crd.Spec.Group, version.Name, oneLine(root.Description), crd.Spec.Scope)
		for _, part := range []string{"spec", "status"} {
			describe(part, root.Properties[part])
		}
	}
}

func describe(path string, schema apiextensionsv1.JSONSchemaProps) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if path == "status" && (name == "conditions" || name == "observedGeneration") {
			continue
		}
		field := schema.Properties[name]
		inner, suffix := unwrap(field)
		kind, whole := typeOf(inner)
		label := "`" + path + "." + name + suffix + "`"
		if slices.Contains(schema.Required, name) {
			label = "**" + label + "**"
		}
		meaning := field.Description
		if field.Default != nil {
			meaning += " Default: `" + string(field.Default.Raw) + "`."
		}
		if fmt.Printf("| %s | %s | %s |\n", label, kind, oneLine(meaning)); !whole {
			describe(path+"."+name+suffix, inner)
		}
	}
}

// unwrap returns what a list or a map holds.
func unwrap(field apiextensionsv1.JSONSchemaProps) (inner apiextensionsv1.JSONSchemaProps, suffix string) {
	switch {
	case field.Items != nil:
		return *field.Items.Schema, "[]"
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return *field.AdditionalProperties.Schema, ".*"
	}
	return field, ""
}

// describedElsewhere knows such a type by one of its fields.
var describedElsewhere = map[string]string{
	"containers": "PodSpec", "accessModes": "PersistentVolumeClaimSpec", "matchExpressions": "LabelSelector",
	"nonResourceURLs": "PolicyRule", "finalizers": "ObjectMeta", "drainTimeout": "The spec of a MinecraftServer",
}

// typeOf names a type, and says whether that is all there is to say.
func typeOf(schema apiextensionsv1.JSONSchemaProps) (name string, whole bool) {
	for field := range schema.Properties {
		if known := describedElsewhere[field]; known != "" {
			return known, true
		}
	}
	var values []string
	for _, value := range schema.Enum {
		values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
	}
	if schema.XIntOrString {
		return "integer or string", true
	}
	return cmp.Or(strings.Join(values, ", "), schema.Type, "any"), false
}

func oneLine(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}
