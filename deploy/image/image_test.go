package image

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const password = "open sesame"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got the error %v, want one with %q and no password", err, part)
		}
	}
}

func configure(t *testing.T, config string) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	check(t, os.WriteFile(dir+"/config.json", []byte(config), 0o600))
	return dir
}

func logIn(t *testing.T, server, password string) {
	configure(t, fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, server, base64.StdEncoding.EncodeToString([]byte("me:"+password))))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func build(system, arch, volume string) v1.Image {
	return must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: system, Architecture: arch, Config: v1.Config{Volumes: map[string]struct{}{volume: {}}}}))
}

func TestPin(t *testing.T) {
	configure(t, "{}")
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var hiccup atomic.Bool
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "manifests") && hiccup.Swap(false) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		inner.ServeHTTP(w, r)
	})
	var index v1.ImageIndex = empty.Index
	for _, p := range []v1.Platform{{OS: "linux", Architecture: "arm64"}, {OS: "linux", Architecture: "amd64"}, {OS: "linux", Architecture: "s390x"},
		{OS: "windows", Architecture: "386"}, {OS: "unknown", Architecture: "unknown"}} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: build(p.OS, p.Architecture, "/"+p.Architecture), Descriptor: v1.Descriptor{Platform: &p}})
	}
	single := build("linux", "arm64", "/data")
	check(t, remote.WriteIndex(must(name.ParseReference(server+"/team/many:1")), index))
	check(t, remote.Write(must(name.ParseReference(server+"/one")), single))
	check(t, remote.Write(must(name.ParseReference(server+"/windows")), build("windows", "amd64", "/c")))

	one := Pinned{server + "/one@" + must(single.Digest()).String(), []string{"arm64"}, []string{"/data"}}
	want := map[string]Pinned{
		server + "/team/many:1":                    {server + "/team/many@" + must(index.Digest()).String(), []string{"amd64", "arm64", "s390x"}, []string{"/amd64", "/arm64"}},
		server + "/one":                            one,
		strings.Replace(one.Ref, "@", ":gone@", 1): one,
	}
	refs := []string{server + "/one", server + "/one:2", server + "/windows", "Bad\x1bName"}
	for ref := range want {
		refs = append(refs, ref)
	}
	hiccup.Store(true)
	got, err := Pin(t.Context(), refs)
	if !reflect.DeepEqual(got, want) || !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
	wantError(t, err, "/one:2 was not found", "push it", "not built for Linux", `"Bad\x1bName" is no image's name`)
}

func TestHubNames(t *testing.T) {
	for image, want := range map[string]string{"redis:7": "redis", "docker.io/library/redis": "redis", "index.docker.io/a/b": "a/b", "x": "x"} {
		if ref, got, err := parse(image); err != nil || got != want || ref.Context().RegistryStr() != name.DefaultRegistry {
			t.Errorf("%s gave %v, %s, %v", image, ref, got, err)
		}
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	for status, want := range map[int]string{401: "docker login 127.0.0.1:", 400: "400 Bad Request", 200: "no valid answer"} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			if _, given, ok := r.BasicAuth(); ok {
				w.WriteHeader(status)
				fmt.Fprintf(w, `{"errors": [{"message": %q}]}`, given)
				return
			}
			w.WriteHeader(http.StatusUnauthorized)
		})
		logIn(t, server, password)
		_, err := Pin(t.Context(), []string{server + "/app"})
		wantError(t, err, server+"/app", want)
	}
}

type passed struct{}

func (passed) RoundTrip(*http.Request) (*http.Response, error) { return nil, io.EOF }

func TestPlainHTTP(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://registry.test": true, "http://127.0.0.1:5000": true, "http://localhost": true, "http://[::1]": true, "http://10.1.2.3": true,
		"http://registry.test": false, "http://192.0.2.1": false, "http://10.1.2.3.test": false,
	} {
		_, err := guard{passed{}}.RoundTrip(must(http.NewRequest(http.MethodGet, address, nil))) //nolint:bodyclose // Nothing is sent.
		if errors.Is(err, errPlain) == allowed {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestLogin(t *testing.T) {
	login := func(image string) (fields map[string]string) {
		if header := must(Login(t.Context(), image)); header != "" {
			check(t, json.Unmarshal(must(base64.URLEncoding.DecodeString(header)), &fields))
		}
		return fields
	}
	const hub = "https://index.docker.io/v1/"
	logIn(t, hub, password)
	if got := login("team/app"); !reflect.DeepEqual(got, map[string]string{"username": "me", "password": password, "serveraddress": hub}) {
		t.Errorf("got %v", got)
	}
	if got := login("other.test/app"); got != nil {
		t.Errorf("another registry got %v", got)
	}

	dir := configure(t, `{"credHelpers": {"a.test": "good", "b.test": "bad", "c.test": "absent"}}`)
	t.Setenv("PATH", dir)
	check(t, os.WriteFile(dir+"/docker-credential-good", []byte("#!/bin/sh\necho >>\"$HOME/calls\"\necho '{\"Username\": \"<token>\", \"Secret\": \"t\"}'\n"), 0o700))
	check(t, os.WriteFile(dir+"/docker-credential-bad", []byte("#!/bin/sh\necho "+password+"; exit 1\n"), 0o700))
	if login("a.test/x")["identitytoken"] != "t" || login("a.test/y")["identitytoken"] != "t" || len(must(os.ReadFile(dir+"/calls"))) != 1 {
		t.Error("the helper's token was not read exactly once")
	}
	_, err := Login(t.Context(), "b.test/x")
	wantError(t, err, "b.test/x", "docker login b.test")
	_, err = Login(t.Context(), "c.test/x")
	wantError(t, err, "docker-credential-absent, which is not installed")
}
