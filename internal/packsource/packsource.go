// Package packsource fetches a pack's files from an OCI registry or a Helm repository.
package packsource

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	packsv1 "skerry.dev/skerry/api/packs/v1alpha1"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/packfiles"
)

const timeout = time.Minute

type fetcher struct {
	transport *http.Transport
	secret    map[string][]byte
	// digest, if set, is what the content has to be.
	digest string
}

// Fetch returns a source's files. For a remote one it says what it found, and it keeps to what
// an earlier call found for the same source. secret and earlier may be nil.
func Fetch(ctx context.Context, source packsv1.Source, secret map[string][]byte, earlier *packsv1.SourceStatus) (packfiles.Files, *packsv1.SourceStatus, error) {
	if source.OCI == nil && source.Helm == nil {
		files, err := packfiles.Inline(source)
		return files, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f := &fetcher{secret: secret, digest: source.Digest, transport: &http.Transport{Proxy: http.ProxyFromEnvironment}}
	defer f.transport.CloseIdleConnections()
	if authority := secret[corev1.ServiceAccountRootCAKey]; authority != nil {
		roots, err := x509.SystemCertPool()
		if err != nil || !roots.AppendCertsFromPEM(authority) {
			return nil, nil, errors.Join(errors.New("the Secret's ca.crt holds no PEM certificate"), err)
		}
		f.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}

	found := &packsv1.SourceStatus{Of: names.Hash(16, source.OCI, source.Helm, source.Digest)}
	if earlier != nil && earlier.Of == found.Of {
		f.digest, found.Version = earlier.Digest, earlier.Version
	}
	var files packfiles.Files
	var err error
	if source.OCI != nil {
		files, err = f.pull(ctx, *source.OCI, found)
	} else {
		files, err = f.download(ctx, *source.Helm, found)
	}
	return files, found, err
}

func (f *fetcher) login() (username, password string) {
	return strings.TrimSpace(string(f.secret[corev1.BasicAuthUsernameKey])), strings.TrimRight(string(f.secret[corev1.BasicAuthPasswordKey]), "\r\n")
}

func readAll(content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, packfiles.MaxBytes+1))
	if len(data) > packfiles.MaxBytes {
		return nil, fmt.Errorf("the download is larger than the limit of %d MiB", packfiles.MaxBytes>>20)
	}
	return data, err
}
