// Command trimcrd removes the descriptions inside embedded pod specs from the CRD files that it is given.
// They make up most of each file, and would put it past what "kubectl apply" can store. It also makes their
// containers optional, as the short form of a server supplies one.
package main

import (
	"log"
	"os"

	"sigs.k8s.io/yaml"
)

func main() {
	for _, path := range os.Args[1:] {
		if err := trimFile(path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func trimFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd any
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return err
	}
	trim(crd, false)
	if content, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func trim(node any, inPodSpec bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			trim(item, inPodSpec)
		}
	case map[string]any:
		if _, isText := node["description"].(string); isText && inPodSpec {
			delete(node, "description")
		}
		_, isPodSpec := node["ephemeralContainers"]
		if required, _ := node["required"].([]any); len(required) == 1 && required[0] == "containers" {
			delete(node, "required")
		}
		for _, value := range node {
			trim(value, inPodSpec || isPodSpec)
		}
	}
}
