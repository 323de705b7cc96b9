package swarm

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"consolas/deploy/platform/docker"
	"consolas/deploy/platform/wait"
	"consolas/deploy/system"
)

const (
	networkKind = "network"
	mtuOption   = "com.docker.network.driver.mtu"
)

// networks returns the ids of the deployment's networks.
func (c *cluster) networks(ctx context.Context, engine *client.Client) ([]string, error) {
	list, err := docker.ListNetworks(ctx, engine, c.engines.Filter(networkKind))
	var ids []string
	for _, n := range list.Items {
		if n.Name == c.engines.Network() {
			ids = append(ids, n.ID)
		}
	}
	return ids, err
}

func (c *cluster) removeNetwork(ctx context.Context, engine *client.Client) error {
	return wait.For(ctx, swarmTime, "the network "+c.engines.Network()+" to be unused", func(ctx context.Context) error {
		ids, err := c.networks(ctx, engine)
		if err != nil {
			return err
		}
		return wait.Each(ids, func(id string) error {
			_, err := engine.NetworkRemove(ctx, id, client.NetworkRemoveOptions{})
			return ignoreMissing(err)
		})
	})
}

// makeNetworks makes the deployment's overlay, after those that containers wait to be attached to again.
func (c *cluster) makeNetworks(ctx context.Context, s *view) error {
	release, err := c.overlay.alone(ctx)
	if err != nil {
		return err
	}
	defer release()
	var wanted []attachment
	for _, v := range c.known(ctx) {
		wanted = append(wanted, attachments(v)...)
	}
	if now := c.see(ctx, s.Member, time.Time{}); len(wanted) == 0 && now.overlaid {
		return nil
	}
	slices.SortStableFunc(wanted, func(a, b attachment) int { return b.Address.Addr().Compare(a.Address.Addr()) })
	made := map[string]bool{}
	for _, a := range append(wanted, attachment{Network: c.engines.Network(), Labels: c.engines.Labels(networkKind)}) {
		if made[a.Network] {
			continue
		}
		made[a.Network] = true
		if err := wait.For(ctx, swarmTime, "Swarm to make the network "+a.Network, func(ctx context.Context) error { return makeOverlay(ctx, s.engine, a) }); err != nil {
			return err
		}
	}
	c.lookAtSwarm(ctx, s.Member)
	return nil
}

// makeOverlay makes the network of an attachment, whose address, if it has one, is the network's highest.
func makeOverlay(ctx context.Context, engine *client.Client, a attachment) error {
	found, err := engine.NetworkInspect(ctx, a.Network, client.NetworkInspectOptions{Scope: "swarm"})
	switch {
	case err == nil && found.Network.Labels[docker.IDLabel] != a.Labels[docker.IDLabel]:
		return wait.Final(fmt.Errorf("the network %s exists, and is not the deployment's", a.Network))
	case !cerrdefs.IsNotFound(err):
		return err
	}
	// Docker takes the overlay's own headers off this size.
	options := client.NetworkCreateOptions{
		Driver: "overlay", Attachable: true, Labels: a.Labels, Options: map[string]string{mtuOption: strconv.Itoa(system.TunnelMTU)},
	}
	if a.Address.IsValid() {
		// New addresses come from the other half, so that the containers find their old ones free.
		other := a.Address.Addr().As4()
		other[a.Address.Bits()/8] ^= 0x80 >> (a.Address.Bits() % 8)
		half := netip.PrefixFrom(netip.AddrFrom4(other), a.Address.Bits()+1).Masked()
		options.IPAM = &network.IPAM{Config: []network.IPAMConfig{{Subnet: a.Address.Masked(), IPRange: half}}}
	}
	_, err = engine.NetworkCreate(ctx, a.Network, options)
	return err
}

// makeGateway makes the containers' way out fit a network with small packets. Docker's own assumes 1,500
// bytes, and then large answers from outside may be lost.
func makeGateway(ctx context.Context, v *view) error {
	if v.MTU == 0 || v.MTU >= 1500 {
		return nil
	}
	if _, err := v.engine.NetworkInspect(ctx, gatewayBridge, client.NetworkInspectOptions{}); !cerrdefs.IsNotFound(err) {
		return err
	}
	_, err := v.engine.NetworkCreate(ctx, gatewayBridge, client.NetworkCreateOptions{Driver: "bridge", Options: map[string]string{
		"com.docker.network.bridge.name":                 gatewayBridge,
		"com.docker.network.bridge.enable_icc":           "false",
		"com.docker.network.bridge.enable_ip_masquerade": "true",
		mtuOption: strconv.Itoa(v.MTU),
	}})
	return err
}

// attachment is a container's place on a deployment's network, which it loses when its node leaves the swarm.
type attachment struct {
	Container string            `json:"container"`
	Network   string            `json:"network"`
	Labels    map[string]string `json:"labels"` // the network's
	Aliases   []string          `json:"aliases,omitempty"`
	Address   netip.Prefix      `json:"address,omitzero"`
}

// attachments reads a machine's record. Only a hand could have damaged it, and then it counts as empty.
func attachments(v *view) []attachment {
	var all []attachment
	_ = json.Unmarshal([]byte(v.Notes[attachedNote]), &all)
	return all
}

// recordAttached notes the places of a machine's containers, those of other deployments too, unless an
// earlier record still waits to be used.
func (c *cluster) recordAttached(ctx context.Context, v *view) error {
	if c.see(ctx, v.Member, time.Time{}).Notes[attachedNote] != "" {
		return nil
	}
	list, err := v.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", docker.IDLabel)})
	if err != nil {
		return err
	}
	var all []attachment
	for _, item := range list.Items {
		found, err := v.engine.ContainerInspect(ctx, item.ID, client.ContainerInspectOptions{})
		if err != nil {
			return err
		}
		name := strings.Replace(c.engines.Network(), c.id, item.Labels[docker.IDLabel], 1)
		e := found.Container.NetworkSettings.Networks[name]
		if e == nil {
			continue
		}
		labels := c.engines.Labels(networkKind)
		for _, label := range []string{docker.AppLabel, docker.NameLabel, docker.IDLabel} {
			labels[label] = item.Labels[label]
		}
		all = append(all, attachment{item.ID, name, labels, e.Aliases, netip.PrefixFrom(e.IPAddress, e.IPPrefixLen)})
	}
	if len(all) == 0 {
		return nil
	}
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return c.note(ctx, v.Member, attachedNote, string(text))
}

// abandon takes a node out of a swarm that it has lost, so that it can join another.
func (c *cluster) abandon(ctx context.Context, v *view) error {
	if err := c.recordAttached(ctx, v); err != nil {
		return err
	}
	return leaveSwarm(ctx, v)
}

// reattach puts the recorded containers back on their networks, at their old addresses where those are free.
func (c *cluster) reattach(ctx context.Context, v *view) error {
	err := wait.Each(attachments(v), func(a attachment) error {
		address := a.Address.Addr()
		return wait.For(ctx, swarmTime, "a container to be attached again", func(ctx context.Context) error {
			if _, err := v.engine.ContainerInspect(ctx, a.Container, client.ContainerInspectOptions{}); err != nil {
				return ignoreMissing(err)
			}
			// A container that did not run still names the old network. One that did is on none, and this fails.
			_, _ = v.engine.NetworkDisconnect(ctx, a.Network, client.NetworkDisconnectOptions{Container: a.Container, Force: true})
			settings := &network.EndpointSettings{Aliases: a.Aliases}
			if address.IsValid() {
				settings.IPAMConfig = &network.EndpointIPAMConfig{IPv4Address: address}
			}
			address = netip.Addr{}
			_, err := v.engine.NetworkConnect(ctx, a.Network, client.NetworkConnectOptions{Container: a.Container, EndpointConfig: settings})
			return err
		})
	})
	if err != nil {
		return err
	}
	return c.note(ctx, v.Member, attachedNote, "")
}
