package openstack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"consolas/model"
)

const (
	// novaVersion, of the Rocky release, names a server's flavour and lists flavours with their extra specs.
	novaVersion = "2.61"
	callLimit   = 2 * time.Minute
	connections = 16 // to one service at once
)

// session is one project in one region. Its clients may be used only once ready has succeeded.
type session struct {
	auth  gophercloud.AuthOptions
	where gophercloud.EndpointOpts
	http  http.Client

	mu                    sync.Mutex
	project               string
	nova, neutron, glance *gophercloud.ServiceClient
	cinder                *gophercloud.ServiceClient // nil in a cloud without volumes
}

func newSession(d model.District) (*session, error) {
	auth, where, trust, err := credentials(d)
	if err != nil {
		return nil, fmt.Errorf("reading the OpenStack credentials of district %q: %w", d.Name, err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = connections, connections
	return &session{auth: tidied(auth), where: where, http: http.Client{Transport: transport, Timeout: callLimit}}, nil
}

func credentials(d model.District) (auth gophercloud.AuthOptions, where gophercloud.EndpointOpts, trust *tls.Config, err error) {
	var options []clouds.ParseOption
	if secure := os.Getenv("OS_CLIENT_SECURE_FILE"); secure != "" {
		options = append(options, clouds.WithSecureLocations(secure))
	}
	// What a shell happens to hold must not move a named account to another region.
	if d.Account != "" || d.Region != "" {
		options = append(options, clouds.WithRegion(d.Region))
	}
	name := cmp.Or(d.Account, os.Getenv("OS_CLOUD"))
	if name == "" {
		if os.Getenv("OS_AUTH_URL") == "" {
			return auth, where, nil, errors.New("name an entry of clouds.yaml as its account or in OS_CLOUD, or set OS_AUTH_URL and the other OS_* variables")
		}
		name = "environment"
		text, err := json.Marshal(clouds.Clouds{Clouds: map[string]clouds.Cloud{name: fromEnvironment()}})
		if err != nil {
			return auth, where, nil, err
		}
		options = append(options, clouds.WithCloudsYAML(bytes.NewReader(text)))
	}
	// The library follows a nil pointer for an entry without auth.
	defer func() {
		if recover() != nil || err == nil && auth.IdentityEndpoint == "" {
			err = fmt.Errorf("the entry %q of clouds.yaml has no auth with an auth_url", name)
		}
	}()
	return clouds.Parse(append(options, clouds.WithCloudName(name))...)
}

// fromEnvironment reads an openrc file's variables. The library's own reader knows no domain of a user or of
// a project, which every such file has.
func fromEnvironment() clouds.Cloud {
	get := func(name string) string { return os.Getenv("OS_" + name) }
	return clouds.Cloud{AuthInfo: &clouds.AuthInfo{
		AuthURL: get("AUTH_URL"), Token: get("TOKEN"),
		Username: get("USERNAME"), UserID: get("USER_ID"), Password: get("PASSWORD"),
		ProjectID: cmp.Or(get("PROJECT_ID"), get("TENANT_ID")), ProjectName: cmp.Or(get("PROJECT_NAME"), get("TENANT_NAME")),
		UserDomainID: get("USER_DOMAIN_ID"), UserDomainName: get("USER_DOMAIN_NAME"),
		ProjectDomainID: get("PROJECT_DOMAIN_ID"), ProjectDomainName: get("PROJECT_DOMAIN_NAME"),
		DomainID: get("DOMAIN_ID"), DomainName: get("DOMAIN_NAME"),
		ApplicationCredentialID:     get("APPLICATION_CREDENTIAL_ID"),
		ApplicationCredentialName:   get("APPLICATION_CREDENTIAL_NAME"),
		ApplicationCredentialSecret: get("APPLICATION_CREDENTIAL_SECRET"),
	}}
}

// tidied drops what is said twice, as by both an id and a name. OpenStack's own tools take that, and the
// library does not.
func tidied(auth gophercloud.AuthOptions) gophercloud.AuthOptions {
	if auth.DomainID != "" {
		auth.DomainName = ""
	}
	if scope := auth.Scope; scope != nil && scope.ProjectName != "" && scope.DomainID == "" && scope.DomainName == "" {
		scope.DomainID, scope.DomainName = auth.DomainID, auth.DomainName
	}
	if auth.UserID != "" {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	}
	if auth.ApplicationCredentialSecret != "" {
		auth.Password, auth.Scope = "", &gophercloud.AuthScope{} // it has its project, and Keystone refuses another
	}
	auth.AllowReauth = auth.TokenID == ""
	return auth
}

// ready is where each of a driver's methods starts.
func (s *session) ready(ctx context.Context) error {
	return try(ctx, func() error { return s.login(ctx) })
}

// login gets a token and finds the services, unless that is done. The library renews the token.
func (s *session) login(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.project != "" {
		return nil
	}
	provider, err := config.NewProviderClient(ctx, s.auth, config.WithHTTPClient(s.http))
	if err != nil {
		return failed("logging in to OpenStack", plain(err))
	}
	provider.UserAgent.Prepend("consolas")
	token, ok := provider.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
	})
	if !ok {
		return errors.New("the auth_url must be that of version 3 of the identity service")
	}
	project, err := token.ExtractProject()
	if err != nil || project == nil {
		return cmp.Or(err, errors.New("the OpenStack credentials name no project"))
	}
	catalog, err := token.ExtractServiceCatalog()
	if err != nil {
		return err
	}
	if err := s.locate(provider, catalog); err != nil {
		return err
	}
	s.project = project.ID
	return nil
}

// locate reads the catalogue. The library would also ask each service for its versions, with no context.
func (s *session) locate(provider *gophercloud.ProviderClient, catalog *tokens.ServiceCatalog) error {
	var regions []string
	for _, entry := range catalog.Entries {
		for _, endpoint := range entry.Endpoints {
			if entry.Type == "compute" && !slices.Contains(regions, endpoint.Region) {
				regions = append(regions, endpoint.Region)
			}
		}
	}
	if s.where.Region == "" && len(regions) == 1 {
		s.where.Region = regions[0]
	}
	if !slices.Contains(regions, s.where.Region) {
		return fmt.Errorf("the district's region must be one of %q, and is %q", regions, s.where.Region)
	}
	client := func(kind, version string) *gophercloud.ServiceClient {
		where := s.where
		where.Type = kind
		address, err := provider.EndpointLocator(where)
		if err != nil {
			return nil
		}
		return &gophercloud.ServiceClient{ProviderClient: provider, Type: kind, Endpoint: strings.TrimSuffix(address, version) + version}
	}
	s.nova, s.neutron, s.glance = client("compute", ""), client("network", "v2.0/"), client("image", "v2/")
	s.cinder = cmp.Or(client("volumev3", ""), client("block-storage", ""))
	if s.nova == nil || s.neutron == nil || s.glance == nil {
		return fmt.Errorf("region %q lacks a %s endpoint for compute, network or image", s.where.Region, s.where.Availability)
	}
	s.nova.Microversion = novaVersion
	return nil
}
