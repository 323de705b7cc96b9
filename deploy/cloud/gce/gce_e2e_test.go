//go:build e2e

package gce_test

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/cloud/gce"
	"consolas/deploy/cloud/gce/gcetest"
	"consolas/deploy/host"
	"consolas/deploy/lab"
	"consolas/deploy/system"
)

func TestMain(m *testing.M) { lab.Main(m) }

func TestE2ECloudsGCE(t *testing.T) {
	s := gcetest.Start(t, &cloudtest.Pretend{})
	cloudtest.Conform(t, s,
		cloudtest.OwnFault{Fault: gcetest.BackendError}, cloudtest.OwnFault{Fault: gcetest.NotReady}, cloudtest.OwnFault{Fault: gcetest.SlowOperation},
		cloudtest.OwnFault{Fault: gcetest.InternalError}, cloudtest.OwnFault{Fault: gcetest.OperationRate},
		cloudtest.OwnFault{Fault: gcetest.Denied, Fails: true}, cloudtest.OwnFault{Fault: gcetest.FailedOperation, Fails: true})
	t.Run("permissions", func(t *testing.T) { permissions(t, s.Proxy().Calls()) })
}

// permissions checks that the manual lists the permission of each method that was called.
func permissions(t *testing.T, calls []cloudtest.Call) {
	listed := regexp.MustCompile(`compute\.\w+\.\w+`).FindAllString(string(get(os.ReadFile("../../../docs/clouds-gce.md"))), -1)
	missing := map[string]bool{}
	for _, call := range calls {
		if permission := "compute." + strings.NewReplacer(".insert", ".create", ".wait", ".get").Replace(call.Name); !slices.Contains(listed, permission) {
			missing[permission] = true
		}
	}
	same(t, "permissions that the manual lacks", slices.Sorted(maps.Keys(missing)), nil)
}

func TestE2ECloudsGCEMachineIsReached(t *testing.T) {
	l := lab.New(t)
	s := gcetest.Start(t, l.Backing(lab.BackingOptions{NoDocker: true}))
	setenv(t, s)
	a := openOn(t, s)
	a.Cloud = get(gce.Open(a.ctx, s.District(), a.owner))
	must(t, a.Prepare(a.ctx, get(cloud.NewFirewall([]netip.Prefix{netip.PrefixFrom(lab.Operator, 32)}, nil, system.TunnelPort, nil))))
	login := func(m cloud.Machine, at netip.Addr) host.Host {
		remote := get(host.SSH(host.Endpoint{Address: m.User + "@" + at.String(), HostKey: m.HostKey, ConfigFile: l.ConfigFile}))
		t.Cleanup(func() { remote.Close() })
		return remote
	}
	var lasting netip.Addr
	for _, name := range []string{"web-1", "web-2"} {
		m, err := a.Create(a.ctx, cloud.Request{Name: name, Offer: s.Offer(), Keys: []string{l.PublicKey}})
		must(t, err)
		get(a.CreateDisk(a.ctx, cloud.Disk{Name: "data", GiB: 1}, name))
		disk := get(a.Attach(a.ctx, "data", name))
		must(t, system.Claim(a.ctx, login(m, m.Public), a.owner.ID, get(a.Spare(a.ctx, name))))
		lasting = get(a.Point(a.ctx, name))
		for _, at := range []netip.Addr{lasting, m.Public} {
			said, err := host.Output(a.ctx, login(m, at), `uname -n; sudo -n id -u; test -b "$1" && echo disk`, disk.Devices[0])
			must(t, err)
			same(t, "what answers at "+at.String(), said, m.ID+"\n0\ndisk")
		}
	}
	brief, cancel := context.WithTimeout(a.ctx, time.Second)
	defer cancel()
	if conn, err := lab.DialOutside(brief, "tcp", net.JoinHostPort(lasting.String(), "22")); err == nil {
		conn.Close()
		t.Error("the lasting address admits SSH from outside")
	}
	a.destroy(cloudtest.Census{})
}
