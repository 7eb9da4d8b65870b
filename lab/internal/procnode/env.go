package procnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/kubernetes/pkg/fieldpath"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/lab/internal/controlplane"
)

// tokenLife is long because nothing renews the token. It ends with its pod anyway.
const tokenLife = 365 * 24 * time.Hour

// environment returns all of a container's variables. Nothing is inherited from the lab.
func (p *podRunner) environment(ctx context.Context, container *corev1.Container, image Image) (map[string]string, error) {
	env := map[string]string{"HOSTNAME": p.pod.Name, "POD_IP": p.ip.String()}
	for _, from := range container.EnvFrom {
		var values map[string]string
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			values, err = p.configMap(ctx, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			values, err = p.secret(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range values {
			env[from.Prefix+key] = value
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expansion.Expand(variable.Value, expansion.MappingFuncFor(env))
		} else if value, found, err := p.resolve(ctx, variable.ValueFrom); err != nil {
			return nil, fmt.Errorf("the variable %s: %w", variable.Name, err)
		} else if found {
			env[variable.Name] = value
		}
	}
	env[image.HostVariable] = p.ip.String()
	if !ptr.Deref(p.pod.Spec.AutomountServiceAccountToken, true) {
		return env, nil
	}
	env["KUBECONFIG"] = p.path("kubeconfig")
	return env, p.writeKubeconfig(ctx, env["KUBECONFIG"])
}

func (p *podRunner) resolve(ctx context.Context, source *corev1.EnvVarSource) (value string, found bool, err error) {
	var values map[string]string
	var key string
	var optional *bool
	switch {
	case source.FieldRef != nil:
		value, err = p.field(source.FieldRef.FieldPath)
		return value, true, err
	case source.ConfigMapKeyRef != nil:
		key, optional = source.ConfigMapKeyRef.Key, source.ConfigMapKeyRef.Optional
		values, err = p.configMap(ctx, source.ConfigMapKeyRef.Name, optional)
	case source.SecretKeyRef != nil:
		key, optional = source.SecretKeyRef.Key, source.SecretKeyRef.Optional
		values, err = p.secret(ctx, source.SecretKeyRef.Name, optional)
	default:
		return "", false, errors.New("the lab's process nodes know only fieldRef, configMapKeyRef and secretKeyRef")
	}
	if value, found = values[key]; err == nil && !found && !ptr.Deref(optional, false) {
		err = fmt.Errorf("there is no key %q", key)
	}
	return value, found, err
}

func (p *podRunner) field(path string) (string, error) {
	switch path {
	case "status.podIP", "status.podIPs":
		return p.ip.String(), nil
	case "status.hostIP", "status.hostIPs":
		return p.node.address().String(), nil
	case "spec.nodeName":
		return p.node.Name, nil
	case "spec.serviceAccountName":
		return p.pod.Spec.ServiceAccountName, nil
	default:
		return fieldpath.ExtractFieldPathAsString(p.pod, path)
	}
}

func (p *podRunner) configMap(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	configMap, err := p.node.client.CoreV1().ConfigMaps(p.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return configMap.Data, nil
}

func (p *podRunner) secret(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	secret, err := p.node.client.CoreV1().Secrets(p.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values, nil
}

func unlessOptional(err error, optional *bool) error {
	if ptr.Deref(optional, false) {
		return client.IgnoreNotFound(err)
	}
	return err
}

// writeKubeconfig gives the pod the rights of its own service account, and no more.
func (p *podRunner) writeKubeconfig(ctx context.Context, path string) error {
	token, err := p.node.client.CoreV1().ServiceAccounts(p.pod.Namespace).CreateToken(ctx, p.pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: ptr.To(int64(tokenLife.Seconds())),
			BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: p.pod.Name, UID: p.pod.UID},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return controlplane.WriteKubeconfig(path, p.pod.Name, p.node.Config.Host, p.node.Config.CAData, &clientcmdapi.AuthInfo{Token: token.Status.Token})
}
