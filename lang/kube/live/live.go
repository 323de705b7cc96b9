// Package live reads from a Kubernetes API server what decides where pods can run. It only ever lists
// nodes, pods, namespaces, claims and volumes, and keeps no variable, command or annotation of theirs.
package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	pageSize = "500"
	pageTime = 2 * time.Minute
)

// Read gives a cluster's objects as YAML documents. An empty kubeconfig or context is the one that kubectl would use.
func Read(ctx context.Context, kubeconfig, contextName string) (string, error) {
	s, err := connect(kubeconfig, contextName)
	if err != nil {
		return "", err
	}
	defer s.client.CloseIdleConnections()
	kinds := []struct{ kind, resource, fields string }{
		{"Node", "nodes", ""}, {"Namespace", "namespaces", ""}, {"PersistentVolume", "persistentvolumes", ""},
		{"PersistentVolumeClaim", "persistentvolumeclaims", ""}, {"Pod", "pods", "status.phase!=Succeeded,status.phase!=Failed"},
	}
	texts := make([]string, len(kinds))
	all, ctx := errgroup.WithContext(ctx)
	for i, k := range kinds {
		all.Go(func() (err error) {
			if texts[i], err = s.list(ctx, k.kind, k.resource, k.fields); err != nil {
				return fmt.Errorf("listing its %s: %w", k.resource, err)
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return "", err
	} else if texts[0] == "" {
		return "", errors.New("it has no nodes")
	}
	return strings.Join(texts, ""), nil
}

type server struct {
	client *http.Client
	base   *url.URL
}

func connect(kubeconfig, contextName string) (*server, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil // migrating would write a file
	file, err := rules.Load()
	if err != nil {
		return nil, err
	} else if cmp.Or(contextName, file.CurrentContext) == "" {
		return nil, errors.New("no context is chosen; give --kubeconfig FILE, or name one as in kube://CONTEXT")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.Timeout = "consolas", pageTime
	s := &server{}
	if s.base, _, err = rest.DefaultServerUrlFor(config); err == nil {
		s.client, err = rest.HTTPClientFor(config)
	}
	return s, err
}

func (s *server) list(ctx context.Context, kind, resource, fields string) (string, error) {
	var text strings.Builder
	for next := ""; ; {
		address := s.base.JoinPath("api", "v1", resource)
		address.RawQuery = url.Values{"limit": {pageSize}, "fieldSelector": {fields}, "continue": {next}}.Encode()
		p, err := s.get(ctx, address)
		if err != nil {
			return "", err
		} else if p.Kind != kind+"List" {
			return "", errors.New("the answer is not that of a Kubernetes API server")
		}
		for i := range p.Items {
			p.Items[i].APIVersion, p.Items[i].Kind = "v1", kind
			line, err := json.Marshal(&p.Items[i])
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&text, "--- %s\n", line)
		}
		if next = p.Metadata.Continue; next == "" {
			return text.String(), nil
		}
	}
}

type page struct {
	Kind     string
	Metadata struct{ Continue string }
	Items    []object
}

func (s *server) get(ctx context.Context, address *url.URL) (p page, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return p, err
	}
	reply, err := s.client.Do(request)
	if failed, is := errors.AsType[*url.Error](err); is {
		return p, failed.Err
	} else if err != nil {
		return p, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		const longest = 64 << 10
		var status struct{ Message string }
		_ = json.NewDecoder(io.LimitReader(reply.Body, longest)).Decode(&status) // a proxy's refusal has none
		return p, errors.New(cmp.Or(status.Message, reply.Status))
	}
	return p, json.NewDecoder(reply.Body).Decode(&p)
}
