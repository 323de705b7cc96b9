//go:build e2e

package lab

import (
	"cmp"
	"compress/gzip"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	imagePath  = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/postgresql/15/bin"
	entrypoint = "docker-entrypoint.sh"
)

// Busybox pushes an image with a shell and the usual tools, on which all the others stand, and gives its reference.
func (l *Lab) Busybox() string {
	l.t.Helper()
	return l.push(Registry+"/busybox:1", v1.Config{Cmd: []string{"sh"}})
}

// HAProxy pushes Debian's HAProxy 2.6, laid out like the official image.
func (l *Lab) HAProxy() string {
	l.t.Helper()
	return l.push(Registry+"/haproxy:2.6", v1.Config{
		Entrypoint: []string{entrypoint}, Cmd: []string{"haproxy", "-f", "/usr/local/etc/haproxy/haproxy.cfg"},
		User: "haproxy", WorkingDir: "/var/lib/haproxy", StopSignal: "SIGUSR1",
	}, l.parts.images+"/haproxy")
}

// Caddy pushes Debian's Caddy 2.6, laid out like the official image.
func (l *Lab) Caddy() string {
	l.t.Helper()
	return l.push(Registry+"/caddy:2.6", v1.Config{
		Cmd: []string{"caddy", "run", "--config", "/etc/caddy/Caddyfile", "--adapter", "caddyfile"},
		Env: []string{"XDG_CONFIG_HOME=/config", "XDG_DATA_HOME=/data"}, WorkingDir: "/srv", ExposedPorts: set("80/tcp", "443/tcp"),
	}, l.parts.images+"/caddy")
}

// Redis pushes Debian's Redis 7, with redis-cli and the VOLUME /data.
func (l *Lab) Redis() string {
	l.t.Helper()
	return l.push(Registry+"/redis:7", v1.Config{
		Entrypoint: []string{entrypoint}, Cmd: []string{"redis-server"},
		WorkingDir: "/data", Volumes: set("/data"), ExposedPorts: set("6379/tcp"),
	}, l.parts.images+"/redis")
}

// Postgres pushes Debian's PostgreSQL 15, with psql, pg_isready and the VOLUME /var/lib/postgresql/data.
// It makes its database from POSTGRES_PASSWORD or POSTGRES_PASSWORD_FILE, POSTGRES_USER and POSTGRES_DB.
func (l *Lab) Postgres() string {
	l.t.Helper()
	const data = "/var/lib/postgresql/data"
	return l.push(Registry+"/postgres:15", v1.Config{
		Entrypoint: []string{entrypoint}, Cmd: []string{"postgres"}, Env: []string{"PGDATA=" + data},
		Volumes: set(data), ExposedPorts: set("5432/tcp"), StopSignal: "SIGINT",
	}, l.parts.images+"/postgres")
}

// StandinOptions describes an image of the stand-in service, whose package says what it does.
type StandinOptions struct {
	Name    string   // the repository and tag, such as "shop:latest", which a later push may move; by default standin:VERSION
	Version string   // that it reports; by default 1
	Volume  string   // a path to declare as a VOLUME
	Env     []string // such as STANDIN_UNHEALTHY=1, for a version that is broken
	Private bool     // in PrivateRegistry
}

// Standin pushes an image of the stand-in service. All labs of a run share the registries, so images that
// differ in more than their version need a Name.
func (l *Lab) Standin(o StandinOptions) string {
	l.t.Helper()
	version, registry := cmp.Or(o.Version, "1"), Registry
	if o.Private {
		l.must(startPrivateRegistry())
		registry = PrivateRegistry
	}
	config := v1.Config{Cmd: []string{"standin"}, Env: slices.Concat(o.Env, []string{"STANDIN_VERSION=" + version}), ExposedPorts: set("8080/tcp")}
	repository := "standin"
	if o.Volume != "" {
		config.Volumes, repository = set(o.Volume), "standin-volume"
	}
	return l.push(registry+"/"+cmp.Or(o.Name, repository+":"+version), config, l.parts.standin+"/standin")
}

// push puts an image of Busybox and further layers in a registry, and gives its reference.
func (l *Lab) push(reference string, config v1.Config, layers ...string) string {
	l.t.Helper()
	config.Env = append(config.Env, imagePath)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	l.must(err)
	for _, path := range append([]string{l.parts.images + "/busybox"}, layers...) {
		layer, err := readLayer(path)
		l.must(err)
		image, err = mutate.AppendLayers(image, layer)
		l.must(err)
	}
	tag, err := name.NewTag(reference)
	l.must(err)
	l.must(remote.Write(tag, image, remote.WithAuth(&authn.Basic{Username: RegistryUser, Password: RegistryPassword})))
	return reference
}

// layerFiles remembers layers by their paths, since finding their digests takes a while.
var layerFiles sync.Map

// readLayer reads PATH.tar.gz, or a path that ends in .tar, which is served as it is to spare the hosts' time.
func readLayer(path string) (v1.Layer, error) {
	if !strings.HasSuffix(path, ".tar") {
		path += ".tar.gz"
	}
	read, _ := layerFiles.LoadOrStore(path, sync.OnceValues(func() (v1.Layer, error) {
		return tarball.LayerFromFile(path, tarball.WithCompressionLevel(gzip.NoCompression))
	}))
	return read.(func() (v1.Layer, error))()
}

func set(members ...string) map[string]struct{} {
	s := map[string]struct{}{}
	for _, member := range members {
		s[member] = struct{}{}
	}
	return s
}
