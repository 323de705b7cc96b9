package image

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/moby/api/types/registry"
)

// Login gives the X-Registry-Auth with which an engine can pull an image, from the operator's Docker
// configuration and credential helpers. It is empty if they have nothing for the image's registry.
func Login(ctx context.Context, image string) (string, error) {
	ref, _, err := parse(image)
	if err != nil {
		return "", err
	}
	server := ref.Context().RegistryStr()
	auth, err := credentials(ctx, server)
	if err != nil {
		return "", fmt.Errorf("image %s: %w", image, err)
	}
	if auth == (authn.AuthConfig{}) {
		return "", nil
	}
	if server == name.DefaultRegistry {
		server = authn.DefaultAuthKey
	}
	text, err := json.Marshal(registry.AuthConfig{
		Username: auth.Username, Password: auth.Password, IdentityToken: auth.IdentityToken, RegistryToken: auth.RegistryToken,
		ServerAddress: server,
	})
	return base64.URLEncoding.EncodeToString(text), err
}

// lookup is one reading of the credentials for a registry.
type lookup struct {
	done chan struct{}
	auth authn.AuthConfig
	err  error
}

type lookupKey struct{ home, config, server string }

// lookups spares credential helpers, which are slow and may ask a person, from being run for each image.
var lookups sync.Map

// keepTime is well under the hour that the shortest-lived tokens of helpers last.
const keepTime = 10 * time.Minute

var errCredentials = errors.New("your Docker credentials cannot be read")

func credentials(ctx context.Context, server string) (authn.AuthConfig, error) {
	key := lookupKey{os.Getenv("HOME"), os.Getenv("DOCKER_CONFIG"), server}
	entry, begun := lookups.LoadOrStore(key, &lookup{done: make(chan struct{})})
	l := entry.(*lookup)
	if !begun {
		go func() {
			defer close(l.done)
			if l.auth, l.err = readCredentials(server); l.err != nil {
				lookups.Delete(key)
			} else {
				time.AfterFunc(keepTime, func() { lookups.Delete(key) })
			}
		}()
	}
	select {
	case <-l.done:
		return l.auth, l.err
	case <-ctx.Done():
		return authn.AuthConfig{}, context.Cause(ctx)
	case <-time.After(pinTime * 3 / 4):
		return authn.AuthConfig{}, fmt.Errorf("%w: the credential helper for %s does not answer", errCredentials, server)
	}
}

func readCredentials(server string) (authn.AuthConfig, error) {
	target, err := name.NewRegistry(server)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	authenticator, err := authn.DefaultKeychain.Resolve(target)
	if err != nil {
		// The error may quote the file or what a helper printed, so only a missing helper's name is taken from it.
		if missing := regexp.MustCompile(`"(docker-credential-[\w.-]+)": executable file not found`).FindStringSubmatch(err.Error()); missing != nil {
			return authn.AuthConfig{}, fmt.Errorf("%w: Docker's config.json names the helper %s, which is not installed", errCredentials, missing[1])
		}
		return authn.AuthConfig{}, fmt.Errorf("%w: check Docker's config.json and its credential helper, or run `%s`", errCredentials, loginCommand(server))
	}
	auth, err := authenticator.Authorization()
	if err != nil {
		return authn.AuthConfig{}, errCredentials
	}
	return *auth, nil
}

func loginCommand(server string) string {
	if server == name.DefaultRegistry {
		return "docker login"
	}
	return "docker login " + server
}

// keychain gives Pin the credentials that Login gives engines.
type keychain struct{}

func (k keychain) Resolve(r authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), r)
}

func (keychain) ResolveContext(ctx context.Context, r authn.Resource) (authn.Authenticator, error) {
	auth, err := credentials(ctx, r.RegistryStr())
	if auth == (authn.AuthConfig{}) {
		return authn.Anonymous, err
	}
	return authn.FromConfig(auth), nil
}
