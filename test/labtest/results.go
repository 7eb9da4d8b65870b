package labtest

import (
	"encoding/json"
	"fmt"

	"skerry.dev/skerry/internal/app/check"
)

// Results are what "skerry check" has printed.
type Results []check.Result

// DecodeResults takes the outcome of "skerry check -o json", which has to fail exactly if it has found a fault.
func DecodeResults(stdout, stderr string, exitErr error) (Results, error) {
	var results Results
	if err := json.Unmarshal([]byte(stdout), &results); err != nil {
		return nil, fmt.Errorf("decoding %s%s: %w", stdout, stderr, err)
	}
	if faults := check.CountFaults(results); (faults > 0) != (exitErr != nil) {
		return nil, fmt.Errorf("with %d faults, the command ended with %s", faults, fmt.Sprint(exitErr))
	}
	for _, result := range results {
		needsCure := result.Status != check.OK && result.Status != check.NotNeeded
		if needsCure && result.Cure == "" {
			return nil, fmt.Errorf("no cure in %+v", result)
		}
	}
	return results, nil
}

// Check runs "skerry check".
func (c *Cluster) Check(args ...string) Results {
	c.t.Helper()
	results, err := DecodeResults(c.TrySkerry(append([]string{"check", "-o", "json"}, args...)...))
	Must(c.t, err)
	return results
}

// Has fails unless a result of the check has the status, and every part. An OK has to be the check's only result.
func (r Results) Has(name string, status check.Status, parts ...string) error {
	var all []check.Result
	found := false
	for _, result := range r {
		if result.Check != name {
			continue
		}
		all = append(all, result)
		if result.Status == status && Contains(result.Describe()+" "+result.Cure, parts...) == nil {
			found = true
		}
	}
	if !found || status == check.OK && len(all) > 1 {
		return fmt.Errorf("want %s %s with %q, got %+v", status, name, parts, all)
	}
	return nil
}
