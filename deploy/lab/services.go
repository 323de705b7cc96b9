//go:build e2e

package lab

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"
)

const servicesAddress = "198.18.0.2"

// The registries speak TLS, with a certificate that the hosts trust, and the test and its children too.
const (
	Registry         = servicesAddress + ":5000" // open to all
	PrivateRegistry  = servicesAddress + ":5001" // wants RegistryUser and RegistryPassword
	RegistryUser     = "operator"
	RegistryPassword = "lab-registry-password"
)

// startServices starts the package repository and the open registry, which all labs of a run share.
var startServices = sync.OnceValue(func() error {
	p, err := cachedParts()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", servicesAddress+":80")
	if err != nil {
		return err
	}
	go http.Serve(listener, http.FileServer(http.Dir(cmp.Or(offered, p.repository)))) //nolint:errcheck // it serves until the run ends
	return startRegistry(Registry, "")
})

var startPrivateRegistry = sync.OnceValue(func() error {
	hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(os.Getenv(runVariable), "htpasswd"), fmt.Appendf(nil, "%s:%s\n", RegistryUser, hash), 0o600); err != nil {
		return err
	}
	return startRegistry(PrivateRegistry, "auth: {htpasswd: {realm: lab, path: htpasswd}}")
})

func startRegistry(address, auth string) error {
	p, err := cachedParts()
	if err != nil {
		return err
	}
	cmd := exec.Command(p.images+"/docker-registry", "serve", "/dev/stdin")
	cmd.Dir = os.Getenv(runVariable)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}}
http: {addr: %q, tls: {certificate: lab.pem, key: lab.key}}
%s`, filepath.Join(cmd.Dir, address), address, auth))
	if err := cmd.Start(); err != nil {
		return err
	}
	return await(func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("starting the registry: %w", err)
		}
		return conn.Close()
	})
}

// writeCertificate writes lab.pem and lab.key, for the registries.
func writeCertificate(run string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab"}, IPAddresses: []net.IP{net.ParseIP(servicesAddress)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(err,
		os.WriteFile(filepath.Join(run, "lab.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o644),
		os.WriteFile(filepath.Join(run, "lab.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
}
