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
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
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
	kubeconfig := filepath.Join(dir, AdminKubeconfig)
	if _, err := os.Stat(kubeconfig); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := c.generatePKI(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "pki"), 0o700); err != nil {
		return err
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.Join(dir, path), content, 0o600); err != nil {
			return err
		}
	}
	admin := &clientcmdapi.AuthInfo{ClientCertificateData: files[adminCert], ClientKeyData: files[adminKey]}
	return WriteKubeconfig(kubeconfig, name, "https://"+c.Address.String(), files[CACert], admin)
}

// generatePKI returns a cluster's certificates and keys, by their path in its folder.
func (c Config) generatePKI(name string) (map[string][]byte, error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating the CA's key: %w", err)
	}
	caConfig := certutil.Config{CommonName: "skerry-lab-" + name, NotBefore: time.Now().Add(-time.Hour)}
	ca, err := certutil.NewSelfSignedCACert(caConfig, caKey)
	if err != nil {
		return nil, fmt.Errorf("signing the CA's certificate: %w", err)
	}
	caPEM, err := certutil.EncodeCertificates(ca)
	if err != nil {
		return nil, fmt.Errorf("encoding the CA's certificate: %w", err)
	}
	caKeyPEM, err := keyutil.MarshalPrivateKeyToPEM(caKey)
	if err != nil {
		return nil, fmt.Errorf("encoding the CA's key: %w", err)
	}
	accountKeyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, fmt.Errorf("generating the service accounts' key: %w", err)
	}
	serving, err := issue(ca, caKey, c.servingTemplate())
	if err != nil {
		return nil, fmt.Errorf("issuing the API server's certificate: %w", err)
	}
	admin, err := issue(ca, caKey, clientTemplate("admin", "system:masters"))
	if err != nil {
		return nil, fmt.Errorf("issuing the administrator's certificate: %w", err)
	}
	return map[string][]byte{
		CACert:      caPEM,
		caKeyFile:   caKeyPEM,
		accountKey:  accountKeyPEM,
		ServingCert: serving.cert,
		ServingKey:  serving.key,
		adminCert:   admin.cert,
		adminKey:    admin.key,
	}, nil
}

// IssueKubeconfig writes a kubeconfig for a user of the cluster in dir.
func IssueKubeconfig(dir, path, server, user string, groups ...string) error {
	ca, err := tls.LoadX509KeyPair(filepath.Join(dir, CACert), filepath.Join(dir, caKeyFile))
	if err != nil {
		return fmt.Errorf("loading the CA: %w", err)
	}
	pair, err := issue(ca.Leaf, ca.PrivateKey, clientTemplate(user, groups...))
	if err != nil {
		return fmt.Errorf("issuing a certificate for %s: %w", user, err)
	}
	caPEM, err := certutil.EncodeCertificates(ca.Leaf)
	if err != nil {
		return fmt.Errorf("encoding the CA's certificate: %w", err)
	}
	credentials := &clientcmdapi.AuthInfo{ClientCertificateData: pair.cert, ClientKeyData: pair.key}
	return WriteKubeconfig(path, "lab", server, caPEM, credentials)
}

func (c Config) servingTemplate() *x509.Certificate {
	kubernetesService := c.ServiceRanges[0].Addr().Next()
	addresses := []net.IP{c.Address.Addr().AsSlice(), kubernetesService.AsSlice()}
	for _, address := range slices.Concat(c.NodeAddresses, c.PublicAddresses) {
		addresses = append(addresses, address.AsSlice())
	}
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: APIServer},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost", "kubernetes.default.svc"},
		IPAddresses: addresses,
	}
}

func clientTemplate(user string, groups ...string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// keyPair is a certificate and its key, as PEM.
type keyPair struct {
	cert []byte
	key  []byte
}

func issue(ca *x509.Certificate, caKey crypto.PrivateKey, template *x509.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, fmt.Errorf("generating the key: %w", err)
	}
	template.NotBefore = ca.NotBefore
	template.NotAfter = ca.NotAfter
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
	if err != nil {
		return keyPair{}, fmt.Errorf("signing: %w", err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return keyPair{}, fmt.Errorf("encoding the key: %w", err)
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der})
	return keyPair{cert: certPEM, key: keyPEM}, nil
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
