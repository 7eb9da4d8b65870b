package gamepod

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// env returns a container's variable, or nil.
func env(container *corev1.Container, name string) *corev1.EnvVar {
	// Of two variables with one name, the last counts.
	for i, variable := range slices.Backward(container.Env) {
		if variable.Name == name {
			return &container.Env[i]
		}
	}
	return nil
}

func hasEnv(container *corev1.Container, name string) bool { return env(container, name) != nil }

func envText(container *corev1.Container, name string) string {
	if variable := env(container, name); variable != nil {
		return variable.Value
	}
	return ""
}

// envNumber returns unset for a variable that is missing or no number.
func envNumber(container *corev1.Container, name string, unset int32) int32 {
	number, err := strconv.ParseUint(envText(container, name), 10, 16)
	if err != nil {
		return unset
	}
	return int32(number)
}

// envShown returns a variable's value, and whether the pod's spec shows it. It does for one that is surely not set.
func envShown(container *corev1.Container, name string) (value string, shown bool) {
	variable := env(container, name)
	if variable == nil {
		return "", len(container.EnvFrom) == 0
	}
	if variable.ValueFrom != nil || strings.Contains(variable.Value, "$(") {
		return "", false
	}
	return variable.Value, true
}

// setEnv sets a variable that the user has not.
func setEnv(container *corev1.Container, name, value string) {
	if !hasEnv(container, name) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: literal(value)})
	}
}

// replaceEnv sets a variable in place of the user's.
func replaceEnv(container *corev1.Container, name, value string) {
	container.Env = slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == name })
	container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
}

// appendToEnv adds an item to a variable that holds a list. One that comes from elsewhere stays as it is.
func appendToEnv(container *corev1.Container, name, separator, item string) {
	variable := env(container, name)
	switch {
	case variable == nil:
		setEnv(container, name, item)
	case variable.ValueFrom == nil:
		variable.Value = strings.TrimPrefix(variable.Value+separator+literal(item), separator)
	}
}

// literal keeps the kubelet from expanding $(NAME) in a user's text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func fromSecret(variable, secret, key string) corev1.EnvVar {
	selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}}
}
