package docker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"consolas/deploy/work"
)

const (
	defaultInterval = 20 * time.Second
	defaultRetries  = 3
	portTimeout     = 5 * time.Second
	commandTimeout  = 30 * time.Second // Docker's
	// moment is how long a container with no check must last.
	moment = time.Second
)

// check is what a container's HEALTHCHECK does not say. If the container has one, it counts in place of the ports.
type check struct {
	Ports    []int         `json:"ports,omitempty"` // any one of which must answer
	Path     string        `json:"path,omitempty"`
	TLS      bool          `json:"tls,omitempty"`
	Interval time.Duration `json:"interval,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Grace    time.Duration `json:"grace,omitempty"`
	Retries  int           `json:"retries,omitempty"`
}

func checkOf(u *work.Unit, c *work.Container, r role) check {
	h := cmp.Or(c.Health, &work.Health{})
	if h.Off || c.Init || u.Job {
		return check{}
	}
	k := check{Path: h.Path, TLS: h.TLS, Interval: h.Interval, Timeout: h.Timeout, Grace: h.Grace, Retries: h.Retries}
	if h.Port != 0 {
		k.Ports = []int{h.Port}
	} else if r == mainRole && len(h.Command) == 0 {
		for _, p := range u.Ports {
			if isTCP(p) && !slices.Contains(k.Ports, p.Target) {
				k.Ports = append(k.Ports, p.Target)
			}
		}
	}
	return k
}

// probe is one way to ask whether a container works.
type probe struct {
	ask      func(context.Context) error
	timeout  time.Duration
	patience time.Duration // of a container that has just started
}

func (p *probe) once(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	err := p.ask(bounded)
	if err != nil && bounded.Err() != nil {
		return fmt.Errorf("its check gave no answer in %s", p.timeout)
	}
	return err
}

// commandProbe runs a container's HEALTHCHECK now. It is nil if there is none.
func (g *engine) commandProbe(c container.InspectResponse) *probe {
	h := c.Config.Healthcheck
	if h == nil || len(h.Test) < 2 {
		return nil
	}
	argv := h.Test[1:]
	if h.Test[0] == "CMD-SHELL" {
		shell := c.Config.Shell
		if len(shell) == 0 {
			shell = []string{"/bin/sh", "-c"}
		}
		argv = slices.Concat(shell, argv)
	}
	return &probe{
		timeout:  cmp.Or(h.Timeout, commandTimeout),
		patience: h.StartPeriod + time.Duration(cmp.Or(h.Retries, defaultRetries))*cmp.Or(h.Interval, defaultInterval),
		ask: func(ctx context.Context) error {
			if _, err := g.exec(ctx, c.ID, nil, argv); err != nil {
				return fmt.Errorf("its check failed: %w", err)
			}
			return nil
		},
	}
}

// way leads from a machine to the ports of one copy.
type way struct {
	address   netip.Addr
	published map[int]uint16 // on loopback, where the machine cannot dial the address
}

// gateways gives each container on an overlay the address at which its own machine reaches it.
func (g *engine) gateways(ctx context.Context) (map[string]network.EndpointResource, error) {
	found, err := g.NetworkInspect(ctx, "docker_gwbridge", client.NetworkInspectOptions{})
	return found.Network.Containers, err
}

// wayTo finds the way to a copy, given its front as it is listed while it runs.
func (e *Engines) wayTo(ctx context.Context, g *engine, p *group, gateways func() (map[string]network.EndpointResource, error)) (way, error) {
	front := p.front()
	if p.find(mainRole).Host {
		return way{address: loopback()}, nil
	}
	if e.detached(front) {
		return way{}, errors.New("it is not on the network")
	}
	on := front.NetworkSettings.Networks[e.Network()]
	if !on.Gateway.IsValid() { // an overlay, which the machine itself is not on
		all, err := gateways()
		if err == nil && !all[front.ID].IPv4Address.IsValid() {
			err = errors.New("it has no address on docker_gwbridge")
		}
		return way{address: all[front.ID].IPv4Address.Addr()}, err
	}
	traits, err := g.traits(ctx)
	if err != nil || !traits.apart {
		return way{address: on.IPAddress}, err
	}
	w := way{address: loopback(), published: map[int]uint16{}}
	for _, port := range front.Ports {
		if port.Type == "tcp" && port.PublicPort != 0 {
			w.published[int(port.PrivatePort)] = port.PublicPort
		}
	}
	return w, nil
}

// portProbe checks ports from the machine, so that the image needs no tools.
func (g *engine) portProbe(k check, w way) *probe {
	return &probe{
		timeout:  cmp.Or(k.Timeout, portTimeout),
		patience: k.Grace + time.Duration(cmp.Or(k.Retries, defaultRetries))*cmp.Or(k.Interval, defaultInterval),
		ask: func(ctx context.Context) (err error) {
			for _, port := range k.Ports {
				if err = g.askPort(ctx, k, w, port); err == nil {
					return nil
				}
				err = fmt.Errorf("port %d: %w", port, err)
			}
			return err
		},
	}
}

func (g *engine) askPort(ctx context.Context, k check, w way, port int) error {
	number := uint16(port)
	if w.published != nil {
		number = w.published[port]
	}
	address := netip.AddrPortFrom(w.address, number).String()
	conn, err := g.Host.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Containers have no certificate for their address, and the check sends nothing secret.
	unverified := &tls.Config{InsecureSkipVerify: true}
	switch {
	case k.Path != "":
		return askPath(ctx, k, conn, address, unverified)
	case k.TLS:
		return tls.Client(conn, unverified).HandshakeContext(ctx)
	case w.published != nil:
		// Docker's proxy accepts for a container that does not, and then hangs up.
		_ = conn.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
		if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.New("connection refused")
		}
	}
	return nil
}

func askPath(ctx context.Context, k check, conn net.Conn, address string, config *tls.Config) error {
	target, err := url.ParseRequestURI("/" + strings.TrimPrefix(k.Path, "/"))
	if err != nil {
		target = &url.URL{Path: k.Path}
	}
	target.Scheme, target.Host, target.RawQuery = "http", address, strings.ReplaceAll(target.RawQuery, " ", "%20")
	if k.TLS {
		target.Scheme = "https"
	}
	transport := &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig: config, DisableKeepAlives: true,
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"User-Agent": {"consolas"}}}
	response, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%q answers with status %d", k.Path, response.StatusCode)
	}
	return nil
}

// errEnded means that a main container has ended well, and may.
var errEnded = errors.New("it has ended")

// alive inspects a container that should have run without a break since it was raised.
func (s *starter) alive(ctx context.Context, b *box) (container.InspectResponse, error) {
	c, err := s.g.inspect(ctx, b.ID)
	switch {
	case err != nil:
		return c, err
	case !c.State.Running && c.State.ExitCode == 0 && b.Role == mainRole && b.MayEnd:
		return c, errEnded
	case !c.State.Running || c.State.Restarting:
		return c, &failure{box: b, what: ending(c.State.ExitCode, c.State.OOMKilled)}
	case c.RestartCount > s.restarts[b]:
		return c, &failure{box: b, what: s.g.lastEnding(ctx, c)}
	}
	return c, nil
}

func ending(code int, outOfMemory bool) string {
	if outOfMemory {
		return fmt.Sprintf("ran out of memory, and ended with exit code %d", code)
	}
	return fmt.Sprintf("ended with exit code %d", code)
}

// lastEnding tells how a container ended that Docker has since started again, which wiped its state.
func (g *engine) lastEnding(ctx context.Context, c container.InspectResponse) string {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	past := g.Events(ctx, client.EventsListOptions{
		Since: c.Created, Until: c.State.StartedAt, Filters: client.Filters{}.Add("container", c.ID).Add("event", "die", "oom"),
	})
	said, outOfMemory := "ended, and was started again", false
	for {
		select {
		case <-past.Err: //nolint:errcheck // it is how the past ends, and what was read of it stands
			return said
		case event := <-past.Messages:
			if code, err := strconv.Atoi(event.Actor.Attributes["exitCode"]); err == nil {
				said = ending(code, outOfMemory)
			}
			outOfMemory = event.Action == "oom"
		}
	}
}

// probeOf chooses how a container is checked. With no way to, it has only to last a moment.
func (s *starter) probeOf(ctx context.Context, b *box, c container.InspectResponse) (*probe, error) {
	if p := s.g.commandProbe(c); p != nil {
		return p, nil
	}
	if len(b.Check.Ports) == 0 {
		return nil, nil
	}
	now, err := s.look(ctx, s.g, s.Copy)
	if err != nil {
		return nil, err
	} else if !now.whole() {
		return nil, errors.New("some of its containers are gone")
	}
	w, err := s.wayTo(ctx, s.g, now, func() (map[string]network.EndpointResource, error) { return s.g.gateways(ctx) })
	return s.g.portProbe(b.Check, w), err
}

func (s *starter) awaitHealth(ctx context.Context, b *box) error {
	pace := newPace()
	c, err := s.alive(ctx, b)
	if err != nil {
		return err
	}
	p, err := s.probeOf(ctx, b, c)
	if err != nil {
		_, crash := s.alive(ctx, b) // which takes the address away
		return cmp.Or(crash, err)
	}
	if p == nil {
		if !s.fresh || b.Role == holderRole {
			return nil
		}
		p = &probe{timeout: moment, patience: s.setup.Deploy.Patience, ask: func(context.Context) error {
			if time.Since(pace.began) < moment {
				return errors.New("it has only just started")
			}
			return nil
		}}
	}
	for last := errors.New("its check has not answered"); ; {
		late := time.Since(pace.began) >= p.patience
		verdict := p.once(ctx)
		if ctx.Err() == nil {
			last = verdict
		}
		_, err := s.alive(ctx, b)
		switch {
		case ctx.Err() != nil && last != nil, err == nil && last != nil && late:
			return &failure{box: b, what: fmt.Sprintf("is not healthy after %s: %v", time.Since(pace.began).Round(time.Second), last)}
		case err != nil || last == nil:
			return err
		}
		_ = pace.wait(ctx) // the next round reports the end of the context
	}
}
