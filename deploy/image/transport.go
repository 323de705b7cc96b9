package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// ErrNotFound means that the registry has no such image, or does not show it to the operator.
var ErrNotFound = errors.New("not found")

var errPlain = errors.New("plain HTTP is used only with loopback and private addresses")

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.URL.Scheme != "https" {
				return nil, nil // A proxy could read the credentials.
			}
			return http.ProxyFromEnvironment(r)
		},
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 15 * time.Second,
		ForceAttemptHTTP2:     true,
		MaxIdleConnsPerHost:   2 * atOnce,
	}
}

// guard refuses plain HTTP beyond the operator's networks, wherever a redirect or a token service
// leads. A name is not trusted to be private, since whoever answers for DNS could make it so.
type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	addr, _ := netip.ParseAddr(r.URL.Hostname())
	if r.URL.Scheme == "https" || r.URL.Hostname() == "localhost" || addr.IsLoopback() || addr.IsPrivate() {
		return g.next.RoundTrip(r)
	}
	if r.Body != nil {
		r.Body.Close()
	}
	return nil, errPlain
}

// explain never quotes what a registry said, which may repeat the credentials.
func explain(image string, ref name.Reference, err error) error {
	server := ref.Context().RegistryStr()
	if reply, ok := errors.AsType[*transport.Error](err); ok {
		switch reply.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("image %s is private or %w: run `%s`, or check its name and push it", image, ErrNotFound, loginCommand(server))
		case http.StatusNotFound:
			return fmt.Errorf("image %s was %w on %s: check its name and tag, or push it", image, ErrNotFound, server)
		case http.StatusTooManyRequests:
			return fmt.Errorf("image %s: %s limits your requests: try later, or run `%s`", image, server, loginCommand(server))
		}
		return fmt.Errorf("image %s: %s answers %d %s", image, server, reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	if errors.Is(err, errCredentials) {
		return fmt.Errorf("image %s: %w", image, err)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("image %s: the certificate of %s is not trusted (%w): add its authority to this machine's", image, server, bad.Err)
	}
	if errors.Is(err, errPlain) || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("image %s: %s must use HTTPS: %w", image, server, errPlain)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("image %s: %s cannot be reached: %w", image, server, failed)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("image %s: %s did not answer in time", image, server)
	}
	return fmt.Errorf("image %s: %s gives no valid answer: check that it is a registry, and that the name is a container image's", image, server)
}
