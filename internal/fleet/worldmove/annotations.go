package worldmove

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

// maxRateLength keeps a quantity such as 1e999999999 from being worked out.
const maxRateLength = 10

// ReadAnnotations fills in the pins, the rate and the recoveries of the workload with this name.
// After an error the request is frozen: no move begins, and those under way keep their destination.
func (r *Request) ReadAnnotations(annotations map[string]string, name string) error {
	for _, step := range []struct {
		annotation string
		read       func(text string) error
	}{
		{fleetv1.RecoverAnnotation, func(text string) error { return json.Unmarshal([]byte(text), &r.Recoveries) }},
		{fleetv1.MoveRateAnnotation, r.readRate},
		{fleetv1.MembersAnnotation, func(text string) error { return r.readPins(text, name) }},
	} {
		text := strings.TrimSpace(annotations[step.annotation])
		if text == "" {
			continue
		}
		if err := step.read(text); err != nil {
			r.frozen = true
			return fmt.Errorf("the annotation %s cannot be read, so no move begins: %s", step.annotation, status.Clip(err.Error(), maxMessage))
		}
	}
	return nil
}

func (r *Request) readRate(text string) error {
	wrong := fmt.Errorf("%q is no number of bytes a second, such as 5M or 500Ki", text)
	if len(text) > maxRateLength || strings.ContainsAny(text, "eE") {
		return wrong
	}
	rate, err := resource.ParseQuantity(text)
	if err != nil || rate.Sign() < 0 || strings.HasSuffix(text, "m") {
		return wrong
	}
	r.BytesPerSecond = rate.Value()
	return nil
}

func (r *Request) readPins(text, name string) error {
	if strings.EqualFold(text, "spread") {
		return nil
	}
	pins := map[string]string{}
	for entry := range strings.SplitSeq(text, ",") {
		number, cluster, _ := strings.Cut(entry, "=")
		ordinal, err := strconv.Atoi(strings.TrimSpace(number))
		cluster = strings.TrimSpace(cluster)
		if err != nil || ordinal < 1 || cluster == "" {
			return fmt.Errorf(`%q is not a member's number and a cluster, as in "2=shop"`, entry)
		}
		server, _ := minecraftv1.StatefulSetMember(name, ordinal, "")
		if pins[server] != "" {
			return fmt.Errorf("member %d is named twice", ordinal)
		}
		pins[server] = cluster
	}
	r.Pins = pins
	return nil
}
