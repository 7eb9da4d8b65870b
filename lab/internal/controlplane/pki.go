package controlplane

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in a cluster's folder.
const (
	CACert          = "pki/ca.crt"
	ServingCert     = "pki/serving.crt"
	ServingKey      = "pki/serving.key"
	AdminKubeconfig = "pki/admin.kubeconfig"

	caKeyFile  = "pki/ca.key"
	adminCert  = "pki/admin.crt"
	adminKey   = "pki/admin.key"
	accountKey = "pki/service-account.key"
)

// EnsurePKI gives a new cluster its certificates and its administrator's kubeconfig.
func (c Config) EnsurePKI(dir, name string) error {
	// The kubeconfig is written last, so it stands for all.
	if _, err := os.Stat(filepath.Join(dir, AdminKubeconfig)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	ca, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "skerry-lab-" + name, NotBefore: time.Now().Add(-time.Hour)}, caKey)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	if files[CACert], err = certutil.EncodeCertificates(ca); err != nil {
		return err
	}
	if files[caKeyFile], err = keyutil.MarshalPrivateKeyToPEM(caKey); err != nil {
		return err
	}
	addresses := []net.IP{c.Address.Addr().AsSlice(), c.ServiceRanges[0].Addr().Next().AsSlice()}
	for _, address := range c.NodeAddresses {
		addresses = append(addresses, address.AsSlice())
	}
	if files[accountKey], err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return err
	}
	if files[ServingCert], files[ServingKey], err = issue(ca, caKey, &x509.Certificate{
		Subject: pkix.Name{CommonName: APIServer}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{"localhost", "kubernetes.default.svc"}, IPAddresses: addresses,
	}); err != nil {
		return err
	}
	if files[adminCert], files[adminKey], err = issue(ca, caKey, clientCert("admin", "system:masters")); err != nil {
		return err
	}
	for path, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, "pki"), 0o700), os.WriteFile(filepath.Join(dir, path), content, 0o600)); err != nil {
			return err
		}
	}
	admin := &clientcmdapi.AuthInfo{ClientCertificateData: files[adminCert], ClientKeyData: files[adminKey]}
	return WriteKubeconfig(filepath.Join(dir, AdminKubeconfig), name, "https://"+c.Address.String(), files[CACert], admin)
}

// IssueKubeconfig writes a kubeconfig for a user of the cluster in dir.
func IssueKubeconfig(dir, path, server, user string, groups ...string) error {
	ca, err := tls.LoadX509KeyPair(filepath.Join(dir, CACert), filepath.Join(dir, caKeyFile))
	if err != nil {
		return err
	}
	cert, key, err := issue(ca.Leaf, ca.PrivateKey, clientCert(user, groups...))
	if err != nil {
		return err
	}
	caPEM, err := certutil.EncodeCertificates(ca.Leaf)
	if err != nil {
		return err
	}
	return WriteKubeconfig(path, "lab", server, caPEM, &clientcmdapi.AuthInfo{ClientCertificateData: cert, ClientKeyData: key})
}

func clientCert(user string, groups ...string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: groups}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

func issue(ca *x509.Certificate, caKey crypto.PrivateKey, template *x509.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter, template.KeyUsage = ca.NotBefore, ca.NotAfter, x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), keyPEM, err
}

// WriteKubeconfig writes a kubeconfig whose cluster, user and context all have the given name.
func WriteKubeconfig(path, name, server string, ca []byte, user *clientcmdapi.AuthInfo) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
