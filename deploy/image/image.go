// Package image asks registries what an image's name stands for.
package image

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"
)

// Pinned is an image that cannot change.
type Pinned struct {
	Ref     string   // repository@sha256:…, of the index if there is one
	Arches  []string // for Linux, as Go names them, sorted
	Volumes []string // the paths that it declares as VOLUME on amd64 or arm64, sorted
}

const (
	atOnce  = 8
	pinTime = time.Minute
)

// Pin looks up images, by the names given. If some fail, it gives the others, and an error for each.
func Pin(ctx context.Context, refs []string) (map[string]Pinned, error) {
	transport := newTransport()
	defer transport.CloseIdleConnections()
	puller, err := remote.NewPuller(remote.WithTransport(guard{transport}), remote.WithAuthFromKeychain(keychain{}),
		remote.WithUserAgent("consolas"), remote.WithJobs(2*atOnce),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.2, Steps: 3}))
	if err != nil {
		return nil, err
	}
	refs = slices.Compact(slices.Sorted(slices.Values(refs)))
	pins, errs := map[string]Pinned{}, make([]error, len(refs))
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, ref := range refs {
		group.Go(func() error {
			var pinned Pinned
			if pinned, errs[i] = pin(ctx, puller, ref); errs[i] == nil {
				mu.Lock()
				defer mu.Unlock()
				pins[ref] = pinned
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	if ctx.Err() != nil {
		return pins, context.Cause(ctx)
	}
	return pins, errors.Join(errs...)
}

// parse reads a name as Docker does, and also gives its repository as Docker writes it.
func parse(image string) (name.Reference, string, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return nil, "", fmt.Errorf("%q is no image's name: write [registry/]repository[:tag][@digest], with the repository in lower case", image)
	}
	ref, err := name.ParseReference(named.String())
	if err != nil {
		return nil, "", fmt.Errorf("image %q: %w", image, err)
	}
	return ref, reference.FamiliarName(named), nil
}

func pin(ctx context.Context, puller *remote.Puller, image string) (Pinned, error) {
	ref, repository, err := parse(image)
	if err != nil {
		return Pinned{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, pinTime)
	defer cancel()
	top, err := puller.Get(ctx, ref)
	if err != nil {
		return Pinned{}, explain(image, ref, err)
	}
	pinned := Pinned{Ref: repository + "@" + top.Digest.String()}
	configs, err := configsByArch(top)
	if err != nil {
		return Pinned{}, explain(image, ref, err)
	}
	if len(configs) == 0 {
		return Pinned{}, fmt.Errorf("image %s is not built for Linux", image)
	}
	volumes := map[string]struct{}{}
	for _, config := range configs {
		maps.Copy(volumes, config.Volumes)
	}
	pinned.Arches, pinned.Volumes = slices.Sorted(maps.Keys(configs)), slices.Sorted(maps.Keys(volumes))
	return pinned, nil
}

// configsByArch has an entry for each Linux image. Of an index, it reads only those for amd64 and arm64.
func configsByArch(top *remote.Descriptor) (map[string]*v1.Config, error) {
	if !top.MediaType.IsIndex() {
		config, err := readConfig(top.Image())
		if err != nil || config.OS != "linux" {
			return nil, err
		}
		return map[string]*v1.Config{config.Architecture: &config.Config}, nil
	}
	index, err := top.ImageIndex()
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	configs := map[string]*v1.Config{}
	var group errgroup.Group
	for _, entry := range list.Manifests {
		p := entry.Platform
		if p == nil || p.OS != "linux" || configs[p.Architecture] != nil {
			continue
		}
		config := &v1.Config{}
		configs[p.Architecture] = config
		if p.Architecture == "amd64" || p.Architecture == "arm64" {
			group.Go(func() error {
				file, err := readConfig(index.Image(entry.Digest))
				if err == nil {
					*config = file.Config
				}
				return err
			})
		}
	}
	return configs, group.Wait()
}

func readConfig(image v1.Image, err error) (*v1.ConfigFile, error) {
	if err != nil {
		return nil, err
	}
	return image.ConfigFile()
}
