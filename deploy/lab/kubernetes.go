//go:build e2e

package lab

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"consolas/model"
)

// PrepareKubernetes builds what the cache lacks for clusters, from the programs that lie beside kubeadm on PATH.
// A TestMain calls it before Main.
func PrepareKubernetes() {
	if os.Getenv(runVariable) != "" {
		return
	}
	if _, err := cachedKubernetes(); err != nil {
		fmt.Fprintln(os.Stderr, "lab: cannot build Kubernetes (see docs/testing.md):", err)
		os.Exit(1)
	}
}

var kubernetesVersion = sync.OnceValues(func() (string, error) {
	version, err := output(exec.Command("kubeadm", "version", "--output", "short"))
	return strings.TrimPrefix(version, "v"), err
})

var cachedKubernetes = sync.OnceValues(func() (string, error) {
	kubeadm, err := exec.LookPath("kubeadm")
	if err != nil {
		return "", err
	}
	version, err := kubernetesVersion()
	if err != nil {
		return "", err
	}
	p, err := cachedParts()
	if err != nil {
		return "", err
	}
	plugins, err := Cached("packages", source("scripts/packages.sh"), p.base, "containernetworking-plugins")
	if err != nil {
		return "", err
	}
	return Cached("kubernetes", source("scripts/kubernetes.sh"), p.base, p.repository, plugins, filepath.Dir(kubeadm), version,
		source("scripts/kubelet.sh"), source("scripts/containerd.sh"))
})

var servePackages = sync.OnceValue(func() error {
	folder, err := cachedKubernetes()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", servicesAddress+":443")
	if err != nil {
		return err
	}
	run := os.Getenv(runVariable)
	go http.ServeTLS(listener, http.FileServer(http.Dir(folder+"/apt")), run+"/lab.pem", run+"/lab.key") //nolint:errcheck // it serves until the run ends
	return nil
})

// Kubernetes serves the packages and the images that kubeadm asks for, and gives the settings that lead to them.
func (l *Lab) Kubernetes() model.Kubernetes {
	l.t.Helper()
	l.must(servePackages())
	folder, _ := cachedKubernetes() // they have been served
	version, _ := kubernetesVersion()
	k := model.Kubernetes{Version: version, Packages: "https://" + servicesAddress, Images: Registry + "/kubernetes"}
	images, err := output(exec.Command("kubeadm", "config", "images", "list", "--kubernetes-version", version, "--image-repository", k.Images))
	l.must(err)
	for image := range strings.FieldsSeq(images) {
		if name, _, _ := strings.Cut(path.Base(image), ":"); name == "pause" {
			l.push(image, v1.Config{Entrypoint: []string{"sh", "-c", "trap exit TERM INT; while :; do sleep 86400 & wait; done"}})
		} else {
			l.push(image, v1.Config{Entrypoint: []string{name}}, filepath.Join(folder, name+".tar"))
		}
	}
	return k
}
